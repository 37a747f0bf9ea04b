"""Make a new version of a model from signed slides and marks, and say what would teach it the most."""
