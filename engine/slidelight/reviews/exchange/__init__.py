"""Carry reviews and outlines to another computer in one file, and merge such a file."""
