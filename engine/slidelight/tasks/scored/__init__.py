"""What the tasks that answer from one score share: survival, numbers and grades."""
