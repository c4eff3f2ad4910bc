"""HIR to Core, by partial evaluation. Start at `entry.py` and `evaluator.py`."""
