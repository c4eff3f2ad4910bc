"""The Python entry point: calls of compiled code with no Python in between.

call.ll, arguments.ll, results.ll   the native entry, with python.ll for what it imports
arrays.py       NumPy's dtypes and strides, as flattened parameters and layouts
dlpack.py       other libraries' capsules; records.py for tuples whose fields are in another order
interpreter.py  a check that Python's objects lie as the entry reads them
vectorcall.py   the kind of object that Python calls the entry for
tables.py       the guards and recipes that steer it
process.py      the one copy of the runtime and the entry in this process
executable.py   a loaded function, which ties these together
from_numba.py   a call of one from Numba's code, which goes around the entry
"""
