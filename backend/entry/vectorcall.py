"""Objects that Python calls through a native function of their own (PEP 590).

A Python `__call__` alone costs more than the whole of a small compiled call. So `with_entry`
gives each object of a class the fields of `Entry` in `call.ll`. While they are null, Python uses
`__call__` as it always does, and LLVM need not even be imported.
"""

import ctypes
from ctypes import Structure, c_char_p, c_int, c_ssize_t, c_uint, c_void_p, py_object
from typing import TypeVar, cast

T = TypeVar("T")

_TP_MEMBERS = 72
_T_PYSSIZET = 19
_READONLY = 1
_BASETYPE = 1 << 10
_HAVE_VECTORCALL = 1 << 11
_ENTRY_BYTES = 2 * ctypes.sizeof(c_void_p)


class _MemberDef(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("offset", c_ssize_t),
        ("flags", c_int),
        ("doc", c_char_p),
    )


class _TypeSlot(Structure):
    _fields_ = (("slot", c_int), ("value", c_void_p))


class _TypeSpec(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("basicsize", c_int),
        ("itemsize", c_int),
        ("flags", c_uint),
        ("slots", ctypes.POINTER(_TypeSlot)),
    )


_type_from_spec = ctypes.PYFUNCTYPE(py_object, ctypes.POINTER(_TypeSpec), py_object)(
    ("PyType_FromSpecWithBases", ctypes.pythonapi)
)


def with_entry(base: type[T]) -> type[T]:
    """A subclass of the same name, whose objects end in an `Entry`."""
    offset = base.__basicsize__
    members = (_MemberDef * 2)(_MemberDef(b"__vectorcalloffset__", _T_PYSSIZET, offset, _READONLY))
    slots = (_TypeSlot * 2)(_TypeSlot(_TP_MEMBERS, ctypes.addressof(members)))
    name = f"{base.__module__}.{base.__name__}".encode()
    spec = _TypeSpec(name, offset + _ENTRY_BYTES, 0, _BASETYPE | _HAVE_VECTORCALL, slots)
    subclass = _type_from_spec(spec, base)
    subclass.__doc__ = base.__doc__
    return cast(type[T], subclass)


def entry_address(owner: object) -> int:
    return id(owner) + type(owner).__basicsize__ - _ENTRY_BYTES
