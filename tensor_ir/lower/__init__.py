"""Core to Tensor IR, one block at a time. Start at `entry.py` and `placement.py`."""
