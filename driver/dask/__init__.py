"""Calls on Dask arrays, which give lazy Dask arrays. `tensor_ir.partition` finds the stages.

calls.py        a call, from its arguments to its results
arguments.py    Dask collections, as arrays in chunks of rows
arrays.py       those arrays and their graphs, with or without Dask's query planning
planning.py     the passes from Core to a plan, and from a stage to LLVM
program.py      what travels to the workers, and how each of them compiles it
steps.py        a plan's steps as tasks; shares.py gives each task its iterations and rows
blocks.py       the graph that they go into, and the chunks of each array in it
tasks.py        what those tasks run
report.py       the stages, for people

Dask does all the scheduling, transport and retrying. Only a call that is given one of its arrays
imports this package.
"""
