"""An array that the library makes with `room` is not filled, since no element is read as it is.

Its loop stays, with no iterations, so that the array still has a kernel that its readers follow.
"""

from ..lang.operands import as_size
from ..lang.origin import Role
from .nodes import Each, Function, Store, every


def leave_room_unfilled(function: Function) -> Function:
    for loop in every(Each, function.body):
        is_fill = all(isinstance(s, Store) for s in loop.body.statements)
        if is_fill and {origin.role for origin in loop.origins} == {Role.Room}:
            loop.size = as_size(0)
    return function
