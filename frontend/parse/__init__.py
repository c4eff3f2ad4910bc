"""Text to the syntax tree of `syntax.py`. Start at `parser.py`."""
