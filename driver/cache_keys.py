"""The names of the cache's entries. Each is a digest of all that its value depends on.

That is the meaning of the definition, the types, the layouts, the options, perhaps the CPU, and the
compiler itself. The text is not among them, so an entry has numbers in the place of source spans.
"""

from dataclasses import replace
from functools import cache
from hashlib import sha256

from ..backend.abi import Interface
from ..frontend.fingerprint import Fingerprint
from ..lang.cache import ROOT, fingerprint
from ..lang.source import Span
from .request import Request

# For each failure, its span and then its calls. A number is one of the fingerprint's spans.
Places = tuple[tuple[int | Span | None, ...], ...]
_FOLDERS = "lang", "frontend", "core_ir", "tensor_ir", "loop_ir", "backend", "stdlib", "driver"
_SUFFIXES = ".py", ".arr", ".lark", ".ll"


@cache
def compiler_fingerprint() -> str:
    files = (file for folder in _FOLDERS for file in (ROOT / folder).rglob("*"))
    return fingerprint(file for file in files if file.suffix in _SUFFIXES)


def fingerprint_of(request: Request) -> Fingerprint:
    return Fingerprint(request.program, request.binding, request.types)


def key_of(request: Request, meaning: Fingerprint, *machine: object) -> str:
    choices = request.layouts, request.options, sorted(request.numbers), request.donations
    whole = meaning.digest, choices, request.assumes, machine, compiler_fingerprint()
    return sha256(ascii(whole).encode()).hexdigest()[:32]


def without_places(interface: Interface, meaning: Fingerprint) -> tuple[Interface, Places]:
    """Only the library's spans stay."""
    places = tuple(
        tuple(meaning.spans[s] if s and not s.source.is_library else s for s in (f.span, *f.calls))
        for f in interface.failures
    )
    bare = tuple(replace(failure, span=None, calls=()) for failure in interface.failures)
    return replace(interface, failures=bare), places


def with_places(interface: Interface, places: Places, meaning: Fingerprint) -> Interface:
    spans, failures = list(meaning.spans), []
    for failure, own in zip(interface.failures, places, strict=True):
        span, *calls = (spans[place] if isinstance(place, int) else place for place in own)
        failures.append(replace(failure, span=span, calls=tuple(filter(None, calls))))
    return replace(interface, failures=tuple(failures))
