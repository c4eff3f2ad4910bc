"""What a generated program means, in NumPy and plain Python. It shares no code with Arr's library.

run.py        the state of one evaluation: its fuel, its failures and how exact it is
values.py     arrays of tuples, loops over rows, and the table of meanings
scalars.py    arithmetic, order, bits and conversions
lists.py      Haskell's list functions
searches.py   those that stop at the element that decides
tensors.py    sums, axes, gathers and linear algebra
places.py     tuples as indices and sizes
layers.py     `NN` and `Random`
ragged.py     the functions that take rows of several lengths
evaluator.py  the forms of the language
"""

from . import layers, lists, places, scalars, searches, tensors  # noqa: F401
