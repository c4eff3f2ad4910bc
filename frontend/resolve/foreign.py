"""`foreign import`: a C function on scalars or, in the library, a primitive of the compiler."""

import re

from ...lang.diagnostics import compile_error
from .. import hir
from ..parse import syntax as s
from ..printer import show_type
from ..types import Scalar, uncurry
from .written_types import Signature, bad_type


def foreign_body(declaration: s.Foreign, signature: Signature) -> hir.Primitive | hir.Foreign:
    convention, span = declaration.convention, declaration.span
    if convention.text == "prim" and span.source.is_library:
        return hir.Primitive(span, declaration.entity)
    if convention.text != "ccall":
        message = f"Arr has no calling convention `{convention.text}`"
        raise compile_error("Unsupported", message, convention.span, "write `foreign import ccall`")
    arguments, result = uncurry(signature.type)
    for type_ in (*arguments, result):
        if not isinstance(type_, Scalar) or type_.dtype.is_narrow_float:
            message = f"a C function cannot take or return `{show_type(type_)}`"
            hint = "use `Bool`, an integer type, `Float` or `Double`, and `map` over arrays"
            raise bad_type(message, signature.span, hint)
    # Haskell allows "static math.h sin", where all but the symbol is advice for a C compiler.
    words = [word for word in declaration.entity.split() if not word.endswith(".h")]
    symbol = words[-1] if words else declaration.name.text
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", symbol):
        raise compile_error("SyntaxError", f"`{symbol}` is not the name of a C function", span)
    return hir.Foreign(span, symbol)
