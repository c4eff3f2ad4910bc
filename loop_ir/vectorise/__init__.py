"""SIMD: `plan.py` chooses the vector loops, and `loops.py` writes them."""
