"""The pipeline, and the objects through which Python uses it.

request.py          what is asked for; pipeline.py lists the passes, and compilation.py runs them
machine_code.py     from there to loaded code, by way of the disk cache
origins.py          where a function's code comes from: a definition, or an expression
caller.py           a call, with arguments.py and results.py; outputs.py for `out=`
importing.py        other libraries' arrays; records.py for named tuples
function.py         a function, and module.py a module, as Python sees them
entry points.py            `compile`, `load` and the other public functions; devices.py picks the device
report.py           what the compiler did; probing.py measures it, and report_views.py shows it
pickling.py         the stored form, which unpickling.py reads
workspace.py        a REPL's growing scope
library_build.py    shared libraries, which library_module.py loads
numba_types.py      calls from Numba, which finds them through numba_hook.py
gpu/, dask/         calls on a GPU, and on Dask arrays
"""

from ..lang.host import check_host

check_host()  # before any of these asks ctypes for the functions of CPython
