"""The constructors of Core's nodes, which simplify what they make. Start at `build.py`."""
