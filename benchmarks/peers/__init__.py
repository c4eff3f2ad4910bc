"""The kernels in each library.

A module turns a kernel's name and its NumPy arguments into calls to time. Where the best way to
write a kernel depends on the machine it offers several: all are checked, and the fastest races.
Every call starts from the same arguments as Arr's, and gives a newly allocated result.
"""

from collections.abc import Callable
from typing import Any

Call = Callable[[], Any]
Kernels = dict[str, list[Callable[..., Any]]]

EPSILON = 1e-5  # of the layer norm and the batch norm
SOFTENING = 1e-3  # of the n-body forces
BINS = 256
