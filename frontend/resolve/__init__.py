"""Name resolution: the syntax tree to the tree of `resolved.py`. Start at `expressions.py`."""
