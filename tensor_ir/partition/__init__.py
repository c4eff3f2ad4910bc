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

A sharding analysis finds the loops to split, which are *sharded loops*. Each stage starts as a
*stage builder*, to which the part of the function that leads to it is then added. The files, in
reading order:

plan.py         what comes out, with printer.py; refusals.py says why nothing may
rows.py         first, on Core: keeps the combining step of a reduction of rows in sight

indices.py      what is known of each integer, with reach.py: how far it ranges as arrays grow
accesses.py     the reads of chunked arrays
x
repairs.py      the rewrites that the sharding analysis asks for

stages.py       the pass itself: a step of the plan for each thing that the sharding analysis found
windows.py      the rows that a stage is given, and their addresses
traversals.py   the stages of one sharded loop; combining.py finds those that need not run in order
repetitions.py  the stages of a loop around sharded loops
cargo.py        the state that either kind of loop hands from stage to stage
drafts.py       one stage's own statements, inputs and outputs
assembly.py     makes a function of a stage builder, with slices.py and copying.py

chunks.py       last, once the sizes are known: each task's iterations and rows, by ranges.py
"""
