"""Targets that are numbers: measurements, and the ranks of ordered grades."""
