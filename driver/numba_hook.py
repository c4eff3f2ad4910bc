"""`_numba_type_`, which Numba asks of any object that it does not know."""

import sys

from ..lang.threads import with_room


@with_room
def numba_type(value: object) -> object:
    # A debugger, or completion, reads every attribute. That must not be what imports Numba.
    if "numba" not in sys.modules:
        raise AttributeError("_numba_type_")
    from .numba_types import type_of

    return type_of(value)
