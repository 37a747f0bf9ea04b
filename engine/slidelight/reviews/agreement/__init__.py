"""How well reviewers agree with one another and with each model, and where they do not."""
