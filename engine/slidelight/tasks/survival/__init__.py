"""The time to an event, with censoring."""
