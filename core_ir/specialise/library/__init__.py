"""The library's built-in functions: lists, folds, scans, methods and derivatives."""
