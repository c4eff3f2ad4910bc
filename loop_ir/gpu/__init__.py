"""Loops onto the grid of a GPU. Start at `mapping.py`."""
