"""From a caller's arguments to a call of compiled code, and back. Start at `caller.py`."""
