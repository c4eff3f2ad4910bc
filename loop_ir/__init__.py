"""Loop IR, the loop nests of `nodes.py`: addresses, tiles, threads and vectors.

A right answer needs only `lower.py`, `arrays.py` and `vectorise/loops.py`, so read those first.
"""
