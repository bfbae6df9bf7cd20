"""From files to tasks, folds and submissions."""
