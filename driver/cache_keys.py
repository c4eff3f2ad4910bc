"""The names of the cache's entries. Each is a digest of all that its value depends on.

That is the meaning of the definition, the types, the layouts, the options, perhaps the CPU, and the
compiler itself. The text is not among them, so an entry has numbers in the place of source spans.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from hashlib import sha256

from ..backend.abi import Interface
from ..frontend.fingerprint import Fingerprint
from ..lang.cache import ROOT, fingerprint
from ..lang.source import Span
from .request import Request

Places = tuple[int | None, ...]  # for each failure, which of the fingerprint's spans it has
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
    whole = meaning.digest, choices, machine, compiler_fingerprint()
    return sha256(ascii(whole).encode()).hexdigest()[:32]


def without_places(interface: Interface, meaning: Fingerprint) -> tuple[Interface, Places]:
    """Only the library's spans stay."""
    spans = (failure.span for failure in interface.failures)
    places = tuple(meaning.spans[s] if s and not s.source.is_library else None for s in spans)
    return _placed(interface, places, [None] * len(meaning.spans)), places


def with_places(interface: Interface, places: Places, meaning: Fingerprint) -> Interface:
    return _placed(interface, places, list(meaning.spans))


def _placed(interface: Interface, places: Places, spans: Sequence[Span | None]) -> Interface:
    pairs = zip(interface.failures, places, strict=True)
    failures = tuple(f if k is None else replace(f, span=spans[k]) for f, k in pairs)
    return replace(interface, failures=failures)
