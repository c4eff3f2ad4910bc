"""The interpreters and processors that Arr runs on."""

import os
import sys

from .diagnostics import ArrError, Diagnostic

_MACHINES = "x86_64", "aarch64", "arm64"


def check_host() -> None:
    bits, machine = sys.maxsize.bit_length() + 1, os.uname().machine
    if sys.implementation.name != "cpython":
        raise unsupported(f"it is {sys.implementation.name}")
    if bits != 64 or machine not in _MACHINES:
        raise unsupported(f"it is a {bits}-bit build on {machine}")


def unsupported(reason: str) -> ArrError:
    message = f"Arr cannot run on this Python {sys.version.split()[0]}: {reason}"
    hint = "use a standard or free-threaded build of CPython, for a 64-bit x86 or Arm processor"
    return ArrError(Diagnostic("UnsupportedPython", message, None, hint))
