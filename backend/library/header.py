"""A library's header: valid C from C99 on, and valid C++.

Whatever the user wrote reaches it as an identifier from `names.py`, or inside a comment that
nothing in the text can end.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from ...frontend.printer import show_signature
from ...lang.dtypes import DType
from ...lang.signature import FlatType
from .enumerations import Enumeration
from .prototypes import Parameter, Prototype

_WIDTH = 100
_PLAIN_TYPES = {DType.Bool: "bool", DType.Float: "float", DType.Double: "double"}
_OWN_TYPES = {
    FlatType(DType.Half, 0): "half",
    FlatType(DType.BFloat16, 0): "bfloat16",
    FlatType(DType.Float, 0, is_complex=True): "complex64",
    FlatType(DType.Double, 0, is_complex=True): "complex128",
}

_INTRODUCTION = """\
The C interface of the Arr module {module}. `arr build` writes this file.

A function takes its sizes, then its arguments, then the places for its results. Arrays are
contiguous and row-major. A result may share memory with an argument, but not with another
result. A pointer may be null only if its array has no elements.

A function returns {macro}_OK, which is 0. After any other code, {prefix}_error() says what went
wrong, and the results hold nothing of use. Any thread may call at any time."""

_CODES = """\
enum {{
    {macro}_OK = 0,
    {macro}_RUN_ERROR = 1,       /* the program failed: an index out of range, say */
    {macro}_OUT_OF_MEMORY = 2,
    {macro}_INVALID_ARGUMENT = 3 /* a negative size, a null pointer, or an unknown tag */
}};"""

_NARROW_TYPES = """\
/* The bits of 16-bit floating-point numbers. */
typedef uint16_t {prefix}_half;
typedef uint16_t {prefix}_bfloat16;"""

_COMPLEX_TYPES = """\
/* The real part, then the imaginary. As in CBLAS, even a single number is passed by address. */
#ifdef __cplusplus
extern "C++" {{
#include <complex>
}}
typedef std::complex<float> {prefix}_complex64;
typedef std::complex<double> {prefix}_complex128;
#else
typedef float _Complex {prefix}_complex64;
typedef double _Complex {prefix}_complex128;
#endif"""

_SERVICES = """\
/** Frees a result that the library allocated. Takes null too. */
void {prefix}_free(void *result);

/** The message of this thread's last failed call, in UTF-8. It lasts until the next one. */
const char *{prefix}_error(void);

/**
 * Lets a call use up to n threads. Results do not depend on it. 0 restores the default:
 * ARR_THREADS, or else the CPUs that the process may use.
 */
void {prefix}_set_threads(int n);

/** The kind of CPU whose code was chosen when the library loaded. */
const char *{prefix}_arr_cpu(void);"""


def type_names(prefix: str) -> list[str]:
    return [f"{prefix}_{name}" for name in _OWN_TYPES.values()]


def header(
    module: str, prefix: str, prototypes: Sequence[Prototype], tags: Sequence[Enumeration]
) -> str:
    names = {"module": module, "prefix": prefix, "macro": prefix.upper()}
    flat_types = [p.flat_type for each in prototypes for p in each.arguments + each.results]
    guard = f"ARR_{prefix.upper()}_H"
    parts = [
        _comment(_INTRODUCTION.format_map(names).splitlines()),
        f"#ifndef {guard}\n#define {guard}",
        "#include <stdbool.h>\n#include <stdint.h>",
        *[_NARROW_TYPES.format_map(names)]
        * any(flat_type.dtype.is_narrow_float for flat_type in flat_types),
        *[_COMPLEX_TYPES.format_map(names)] * any(flat_type.is_complex for flat_type in flat_types),
        '#ifdef __cplusplus\nextern "C" {\n#endif',
        _CODES.format_map(names),
        *map(_enumeration, tags),
        *(f"{_comment(_description(p, prefix))}\n{_declaration(p, prefix)}" for p in prototypes),
        _SERVICES.format_map(names),
        "#ifdef __cplusplus\n}\n#endif",
        "#endif",
    ]
    return "\n\n".join(parts) + "\n"


def _enumeration(tags: Enumeration) -> str:
    members = ",\n".join(f"    {name} = {tag}" for tag, name in enumerate(tags.constants))
    return f"{_comment([f'The tags of {tags.name}.'])}\nenum {{\n{members}\n}};"


def _declaration(prototype: Prototype, prefix: str) -> str:
    parameters = list(_parameters(prototype, prefix))
    opening = f"int {prototype.symbol}("
    line = f"{opening}{', '.join(parameters)});"
    return line if len(line) <= _WIDTH else f"{opening}\n    " + ",\n    ".join(parameters) + ");"


def _parameters(prototype: Prototype, prefix: str) -> Iterator[str]:
    yield from (f"int64_t {name}" for name in prototype.sizes.values())
    for argument in prototype.arguments:
        element, flat_type = _element_type(argument, prefix), argument.flat_type
        by_address = flat_type.rank or flat_type.is_complex
        yield f"const {element} *{argument.name}" if by_address else f"{element} {argument.name}"
    for result in prototype.results:
        stars = "**" if result.reported_sizes else "*"
        yield f"{_element_type(result, prefix)} {stars}{result.name}"
        yield from (f"int64_t *{name}" for name in result.reported_sizes)


def _element_type(parameter: Parameter, prefix: str) -> str:
    flat_type = parameter.flat_type
    if parameter.coded and flat_type.dtype is DType.Bool:
        return "int8_t"
    if own := _OWN_TYPES.get(FlatType(flat_type.dtype, 0, flat_type.is_complex)):
        return f"{prefix}_{own}"
    return _PLAIN_TYPES.get(flat_type.dtype, f"{flat_type.dtype.numpy_name}_t")


def _description(prototype: Prototype, prefix: str) -> Iterator[str]:
    def describe(direction: str, parameter: Parameter) -> str:
        opening = f"@param[{direction}] {parameter.name}"
        if not parameter.reported_sizes:
            return f"{opening} {prototype.show_shape(parameter)}"
        shape = "".join(f"[*{name}]" for name in parameter.reported_sizes)
        return f"{opening} {shape}, for the caller to free with {prefix}_free"

    yield f"{prototype.name} :: {' '.join(show_signature(prototype.binding).split())}"
    if comment := prototype.binding.comment:
        yield from ["", *comment.splitlines()]
    arrays = [describe("in", p) for p in prototype.arguments if p.flat_type.rank]
    arrays += [describe("out", p) for p in prototype.results if p.flat_type.rank]
    yield from ["", *arrays] if arrays else []
    coded = (p for p in prototype.arguments + prototype.results if p.coded and p.coded.variants)
    tags = [f"{p.name} holds a tag of {p.coded.name}." for p in coded if p.coded]
    yield from ["", *tags] if tags else []


def _comment(lines: Iterable[str]) -> str:
    return "\n".join(["/**", *(f" * {_inert(line)}".rstrip() for line in lines), " */"])


def _inert(text: str) -> str:
    """Without what a C compiler notices in a comment: its ends, trigraphs and invisible marks."""
    visible = "".join(c if c.isprintable() else " " for c in text)
    return re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", visible)
