"""Core, the first-order lazy graph of `nodes.py`: how it is made from HIR, and its passes."""
