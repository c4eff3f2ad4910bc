"""What every stage shares.

grammar.lark    the grammar
source.py       source texts, and spans in them
diagnostics.py  errors as data, and their renderer
faults.py       any other exception, as one of those errors
dtypes.py       the machine's element types
numbers.py      constants of those types, and their conversions
primitives.py   the table of scalar operations
poly.py         polynomials, which sizes and indices are
operands.py     the variables and constants of Tensor IR and Loop IR
origin.py       which of the user's operations an array came from
remarks.py      what a pass did to such an operation, or why it did not
signature.py    how compiled code is called, and how it fails
host.py         the interpreters and processors that Arr runs on
locks.py        the locks of the process, in the order in which they are taken
threads.py      another thread, for a caller whose stack is small
stack.py        a thread with room for the passes' recursion
cache.py        the cache on disk
"""
