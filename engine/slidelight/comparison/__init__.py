"""Many models on the same folds: which to train, and their tables and pictures."""
