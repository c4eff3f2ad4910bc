"""Type inference: the resolved tree to HIR. Start at `expressions.py`."""
