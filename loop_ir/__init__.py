"""Kernels to loop nests: addresses, threads, reduction trees and vectors.

The IR, and what the passes share:

    nodes.py         the grammar, with printer.py and verify.py
    queries.py       which statements code holds, and which variables they read and define
    rewriting.py     copies with other variables, and replaced statements
    writer.py        new code
    variance.py      what differs from one iteration to the next, and by what stride
    loops.py        maps, perfect nests, and two loops as one
    reductions.py    a reduction in parts
    monotone.py      ceilings that keep a running sum in chunks from falling
    contractions.py  nests in which every row reduces over the same operand
    work.py          the cost model
    target.py        what the passes know of the machine

The passes, in the order of `driver/pipeline.py`. Only lower.py and vectorise.py are needed for a
right answer, so read those first.

    lower.py         Tensor IR to loops, one for each loop over data
    spares.py        sums that only a rare branch needs run only there
    hoisting.py      what all iterations do alike goes before the loop
    interchange.py   a nest follows its result's order in memory
    windows.py       small windows are written out
    stencils.py      several steps on a band of rows, while it is in the cache
    results.py       a loop's last state is made in the caller's memory
    filters.py       filters in chunks (chunks.py)
    ordered.py       the parallel work in folds and scans (chunks.py)
    stages.py        a row of several contractions, as a loop for each (steps.py)
    versions.py      a second copy of a nest, for short loops
    lanes.py         which loop of each nest runs in vectors
    repeats.py       shorter rounds for lanes that iterate together
    tiling.py        contractions in blocks (packing.py, jamming.py)
    columns.py       reductions down columns, in bands
    streaming.py     large stores go past the cache
    threads.py       outermost loops become tasks
    trees.py         floating-point reductions become trees
    borders.py       guards leave the interior of a loop (interiors.py)
    vectorise.py     loops become scalar and vector loops (widen.py, prefixes.py)
    buffers.py       a filter's buffer grows with what it keeps
    safepoints.py         long loops can be stopped

For a GPU, grid/ takes the place of most of these. probes.py instruments a function for a report.
"""
