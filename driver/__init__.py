"""The pipeline, and the objects through which Python uses it.

`pipeline.py` lists the passes, and `compilation.py` takes a `request.py` through them. `api.py` has
the public functions, which give the objects of `function.py` and `module.py`.

calls/    from a caller's arguments to a call of compiled code, and back
report/   what `explain` says
gpu/      calls on a GPU
dask/     calls on Dask arrays
"""

from ..lang.host import check_host

check_host()  # before any of these asks ctypes for the functions of CPython
