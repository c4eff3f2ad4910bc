"""Splits a function whose arguments lie in chunks of rows into stages that each see one chunk.

It takes fused Tensor IR, before the memory plan. Each loop that walks along a chunked array
becomes a stage, which runs a range of the loop's iterations on the rows that they read. Loops over
small arrays stay as they are, also around such a loop. Every stage is an ordinary function:

    each i < n: total = reduce xs[i]        1. each j < count: part = reduce xs[j]
    mean = total / n                        2. each k < parts: total = reduce part[k]
    each i < n: result[i] = xs[i] - mean    3. mean = total / n
                                               each j < count: result[j] = xs[j] - mean

No stage reads more of a chunked array than its own rows and a halo. A function that would need to
is refused. Nothing here knows who runs the stages, or where.

`sharding_analysis.py` finds the loops to split, which are *sharded loops*. `stages.py` then makes
the plan of `plan.py`, and once the sizes are known, `ranges.py` gives each task its rows.
"""
