"""What a library says about itself, so that Python can call it without its source.

Libraries outlive releases. Whatever changes here or in the interface below takes a new `FORMAT`,
and `read` goes on reading the old ones. A new key that a reader may ignore needs none.

Format 1 is `MARK`, a JSON object in ASCII, and a zero byte. It is found in the file, which need
not be loaded, and whose name need not be the one that it was built with. Format 2 adds sum types,
`Integer` and `Char`, which a reader of format 1 would take for records, and failures whose values
have `kinds`. A library without them has format 1.

`PREFIX_arr_entries` holds a pointer for each of the manifest's functions, to
`int32_t entry(entry point, arguments, results, int64_t failure[5])`:

- `entry_point` points at two functions: `void *(entry point, int64_t flattened parameter, const
int64_t *sizes)`, which gives
  an array result's memory or null, and `int32_t (entry point)`, which gives 3 to stop the call, or
  0.
- `arguments` and `results` are 8-byte slots. A scalar takes one, or two if it is complex. An
  array argument is row-major, and takes its address, its sizes and its strides in real items.
- It returns 0, 1 for a failure, 2 for lack of memory, or 3 if stopped. After 1 or 2, `failure` is
  a position in the manifest's failures and four values to show. After 2 the position may be -1.
"""

import json
from dataclasses import dataclass
from typing import Any

from ...core_ir.specialise.base.boundary import is_one_number, is_sum, records_in
from ...frontend.types import Type
from ...lang.signature import Failure
from ...lang.source import Source, Span
from ..entry.stored_types import read_type, write_type

FORMAT = 2
MARK = b"\xffArr library\xff"  # no UTF-8 text holds it


class NewerFormat(Exception):
    """The library comes from a later release."""


@dataclass(frozen=True, slots=True)
class Export:
    name: str
    type: Type
    signature: str
    parameters: tuple[str | None, ...]
    comment: str


@dataclass(frozen=True, slots=True)
class Manifest:
    module: str
    prefix: str
    triple: str
    functions: tuple[Export, ...]
    failures: tuple[Failure, ...]


def write(manifest: Manifest) -> bytes:
    functions = [
        {
            "name": function.name,
            "type": write_type(function.type),
            "signature": function.signature,
            "parameters": function.parameters,
            "comment": function.comment,
        }
        for function in manifest.functions
    ]
    data = {
        "format": _least_format(manifest),
        "module": manifest.module,
        "prefix": manifest.prefix,
        "triple": manifest.triple,
        "functions": functions,
        "failures": [*map(_write_failure, manifest.failures)],
    }
    return MARK + json.dumps(data, separators=(",", ":")).encode() + b"\0"


def _least_format(manifest: Manifest) -> int:
    records = (record for function in manifest.functions for record in records_in(function.type))
    has_new_types = any(is_sum(record) or is_one_number(record) for record in records)
    return 2 if has_new_types or any(failure.kinds for failure in manifest.failures) else 1


def read(image: bytes) -> Manifest:
    """The manifest in a library's bytes. Raises `ValueError` if there is none, or it is damaged."""
    start = image.index(MARK) + len(MARK)
    data = json.loads(image[start : image.index(b"\0", start)])
    try:
        if data["format"] > FORMAT:
            raise NewerFormat
        functions = tuple(
            Export(
                f["name"],
                read_type(f["type"]),
                f["signature"],
                tuple(f["parameters"]),
                f["comment"],
            )
            for f in data["functions"]
        )
        failures = tuple(map(_read_failure, data["failures"]))
        return Manifest(data["module"], data["prefix"], data["triple"], functions, failures)
    except (KeyError, TypeError) as error:
        raise ValueError(error) from None


def _write_failure(f: Failure) -> dict[str, Any]:
    places = {"place": f.span and _write_place(f.span), "calls": [*map(_write_place, f.calls)]}
    return {"code": f.code, "text": f.text, **places, "hint": f.hint, "kinds": f.kinds}


def _read_failure(f: dict[str, Any]) -> Failure:
    span, calls = f["place"] and _read_place(f["place"]), map(_read_place, f.get("calls", ()))
    return Failure(f["code"], (*f["text"],), span, f["hint"], (*calls,), (*f.get("kinds", ()),))


def _write_place(span: Span) -> dict[str, Any]:
    """Only the line that a message shows goes into the library."""
    text = span.source.text[span.start - span.column + 1 :].partition("\n")[0]
    position = {"line": span.line, "column": span.column, "length": span.end - span.start}
    return {"file": span.source.name, **position, "text": text}


def _read_place(place: dict[str, Any]) -> Span:
    above = "\n" * (place["line"] - 1)
    start = len(above) + place["column"] - 1
    return Span(Source(place["file"], above + place["text"]), start, start + place["length"])
