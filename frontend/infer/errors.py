"""Type errors in words: what was expected, what was found, and what to write instead."""

import re

from ...lang.diagnostics import CompileError, Diagnostic, compile_error, plural
from ...lang.dtypes import DType
from ...lang.source import Span
from .. import classes
from ..printer import show_type
from ..types import Type, TypeVar
from .terms import (
    ARRAY,
    COMPLEX,
    FUNCTION,
    TUPLE,
    Con,
    Escape,
    Failure,
    Infinite,
    Mismatch,
    NoInstance,
    PartialHead,
    Place,
    RecordHead,
    Term,
    Var,
    assemble,
    find,
    inside,
    numeric_fields,
    peel,
    unfold,
)

_MAX_SHOWN = 120  # parts of one type
_SHAPED = "zeros", "ones", "full", "reshape", "broadcast", "permute"
_LIBRARY_TYPES = {
    "Integer": "convert it with `fromIntegral`",
    "Char": "`ord` gives a character's code, and `chr` the character of a code",
    "Maybe": "take the value out with `case`, `maybe` or `fromMaybe`, or put one in with `Just`",
}
_NO_COMMAS = "arguments are separated by spaces, without a comma: `f a b`"

_CLASS_WORDS = {
    "Show": "a value that holds no function",
    "Data": "a value that holds no function",
    "Element": "an element type, which is not an array",
    "Part": "`Float` or `Double` for the parts of a complex number",
    "Eq": "a type that can be compared (`Eq`)",
    "Ord": "an ordered type (`Ord`)",
    "Enum": "a type that can be counted through (`Enum`)",
    "Bounded": "a type with bounds (`Bounded`)",
    "Bits": "an integer type or `Bool` (`Bits`)",
    "Num": "a number (`Num`)",
    "Real": "a real number (`Real`)",
    "Integral": "an integer (`Integral`)",
    "Fractional": "a fractional number (`Fractional`)",
    "Floating": "a floating-point number (`Floating`)",
    "RealFrac": "a real floating-point number (`RealFrac`)",
    "RealFloat": "a real floating-point number (`RealFloat`)",
}


class Undetermined(CompileError):
    """A type is too little known. If a definition that it uses has an error, that may be why."""


def _undetermined(message: str, span: Span, hint: str) -> CompileError:
    return Undetermined(Diagnostic("TypeMismatch", message, span, hint))


def class_words(name: str) -> str:
    return _CLASS_WORDS.get(name, f"an instance of `{classes.shown(name)}`")


def show_terms(*terms: Term) -> list[str]:
    """Each of `terms` in backticks. An unknown has the same name in all of them."""
    unknowns: dict[Var, TypeVar] = {}

    def convert(term: Term, budget: int) -> Type:
        term = find(term)
        if isinstance(term, Var):
            name = f"t{len(unknowns) + 1}"
            return term.quantified or unknowns.setdefault(term, TypeVar(name, name))
        if budget < 0 or (budget == 0 and term.arguments):
            return TypeVar("...", "...")
        share = budget - 1 if term.head in (FUNCTION, ARRAY) else budget // 2
        shares = [share // 2, share] if term.head == FUNCTION else [share] * len(term.arguments)
        return assemble(term.head, list(map(convert, term.arguments, shares)))

    return [f"`{show_type(convert(term, _MAX_SHOWN))}`" for term in terms]


def explain(failure: Failure, place: Place, expected: Term, found: Term) -> CompileError:
    if isinstance(failure, NoInstance):
        return _no_instance(failure, place)
    wanted, got = show_terms(expected, found)
    message = f"{place.what} should be {wanted}, but it is {got}"
    (wanted_rank, wanted_base), (rank, base) = peel(expected), peel(found)
    if isinstance(failure, Infinite) and base is wanted_base:
        return compile_error("TypeMismatch", message, place.span, _rank_hint(rank, wanted_rank))
    if isinstance(failure, Infinite):
        message += ", and a type cannot contain itself"
        hint = "look for a missing or an extra argument, or a `:` that should be `++`"
        return compile_error("TypeMismatch", message, place.span, hint)
    return compile_error(_code(failure), message, place.span, _hint(failure, expected, found))


def unequal_operands(failure: Failure, operator: Place, left: Term, right: Term) -> CompileError:
    if isinstance(failure, NoInstance):
        return _no_instance(failure, operator)
    first, second = show_terms(left, right)
    message = f"the operands of {operator.what} have different element types: {first} and {second}"
    hint = _hint(failure, left, right)
    if numeric_fields(peel(left)[1]) or numeric_fields(peel(right)[1]):
        hint = (
            "a tuple or a record combines with one of its own type, or with a number of the type "
            "of all its elements; `realToFrac` and `fromIntegral` make a number fit"
        )
    return compile_error(_code(failure), message, operator.span, hint)


def too_many_arguments(callee: Place, term: Term, given: int, extra: Span) -> CompileError:
    taken, [shown] = len(unfold(term)[0]), show_terms(term)
    if taken:
        message = f"{callee.what} takes {plural(taken, 'argument')}, but is given {given}"
        hint = f"its type is {shown}; an argument that is itself a call needs parentheses"
        return compile_error("TypeMismatch", message, extra, hint)
    what = callee.what if callee.what.startswith("`") else "this"
    kind = shown if isinstance(find(term), Con) or not _is_number(term) else "a number"
    message = f"{what} is {kind}, not a function, so it takes no arguments"
    hint = "to index an array, write `xs ! i`" if peel(term)[0] else "is an operator missing?"
    before = callee.span.source.text[max(0, callee.span.start - 2) : callee.span.start]
    if re.fullmatch(r"[\w')][-+*/]", before):
        hint = "an argument with an operator in it needs parentheses: `f (n - 1) xs`"
    return compile_error("TypeMismatch", message, callee.span, hint)


def too_many_parameters(place: Place, expected: Term, count: int) -> CompileError:
    taken, [shown] = len(unfold(expected)[0]), show_terms(expected)
    message = f"{place.what} has {count} parameters, but its type {shown} takes {taken}"
    hint = "to take a tuple apart, write its parts in parentheses: `\\(a, b) -> ...`"
    return compile_error("TypeMismatch", message, place.span, hint)


def number_as_updates(span: Span) -> CompileError:
    message = f"the number `{span.text.strip('()')}` cannot be a list of updates"
    hint = "`//` updates an array; to divide integers, write ``a `div` b``"
    return compile_error("TypeMismatch", message, span, hint)


def no_type_parameter(origin: Place, span: Span) -> CompileError:
    message = f"{origin.what} has no signature with a variable for this type"
    return _undetermined(message, span, "annotate a value instead: `x :: T`")


def unreduced(origin: Place, class_name: str, term: Term) -> CompileError:
    message = (
        f"{origin.what} needs {class_words(class_name)}, but the type is {show_terms(term)[0]}"
    )
    hint = "a constraint can only be on a variable: write a signature that says which type this is"
    return _undetermined(message, origin.span, hint)


def ambiguous(variable: Var) -> CompileError:
    """The error for an unknown that neither `Int` nor `Double` fits."""
    if classes.default_for(variable.classes):
        name, origin = next(x for x in variable.classes.items() if not classes.is_built_in(x[0]))
        message = f"{origin.what} needs {class_words(name)}, and nothing says which type that is"
        return _undetermined(message, origin.span, "annotate it, as in `x :: T`")
    above = {ancestor for name in variable.classes for ancestor in classes.implied(name)[1:]}
    names = [n for n in variable.classes if classes.is_built_in(n) and n not in above]
    first = next(name for name in names if name not in classes.classes_of(DType.Double))
    second = next(name for name in names if name not in classes.classes_of(DType.Int64))
    one, other = variable.classes[first], variable.classes[second]
    diagnostic = Diagnostic(
        "TypeMismatch",
        f"{one.what} needs {class_words(first)}, but the same value must be {class_words(second)}",
        one.span,
        "convert between them with `fromIntegral`, or with `round` or `floor`",
        ((other.span, f"because of {other.what}"),) if other.span != one.span else (),
    )
    return CompileError(diagnostic)


def _is_number(term: Term) -> bool:
    term = find(term)
    return isinstance(term, Var) and not term.quantified and "Num" in term.classes


def dtype_of(term: Term) -> DType | None:
    term = find(term)
    return term.head if isinstance(term, Con) and isinstance(term.head, DType) else None


def _code(failure: Failure) -> str:
    if isinstance(failure, Mismatch):
        dtypes = {dtype_of(failure.expected), dtype_of(failure.found)}
        if not dtypes & {None, DType.Bool}:
            return "DTypeMismatch"
    return "TypeMismatch"


def _hint(failure: Failure, expected: Term, found: Term) -> str | None:
    if isinstance(failure, Escape):
        [name] = show_terms(failure.variable)
        return (
            f"{name} in a local signature is a new variable, not the one of the signature around "
            "it: leave the local signature out"
        )
    if not isinstance(failure, Mismatch):
        return None
    wanted, got = failure.expected, failure.found
    if conversion := _conversion(wanted, got):
        for _ in range(peel(found)[0] if peel(found)[1] is got else 0):
            conversion = f"map ({conversion})" if " " in conversion else f"map {conversion}"
        return f"element types never convert by themselves: use `{conversion}`"
    if dtype_of(wanted) is DType.Bool and dtype_of(got):
        return "a number is not a truth value: compare it, as in `x /= 0`"
    if inside(wanted, ARRAY) and dtype_of(got) is DType.Bool and got is find(found):
        return (
            "a comparison gives one `Bool`: `map (> 0) xs` has one for each element, "
            "and `length (filter (> 0) xs)` counts them"
        )
    if isinstance(got, Con) and isinstance(got.head, RecordHead) and got.head.name == "Maybe":
        return _LIBRARY_TYPES["Maybe"]
    if inside(wanted, FUNCTION) and inside(got, ARRAY):
        advice = "index it with `xs ! i`, or use `take`, `drop` or `slice`"
        return f"an array is not a function: {advice}"
    if inside(got, TUPLE) and not inside(wanted, TUPLE) and got is find(found):
        return _NO_COMMAS
    missing = len(unfold(found)[0]) - len(unfold(expected)[0])
    if missing > 0:
        return f"it still takes {plural(missing, 'more argument')}"
    rigid = [term for term in (wanted, got) if isinstance(term, Var)]
    if len(rigid) == 2 and len(set(show_terms(*rigid))) == 1:
        return "each signature has variables of its own: leave the local signature out"
    (wanted_rank, wanted_base), (rank, base) = peel(expected), peel(found)
    if rank != wanted_rank and (dtype_of(base) or base is wanted_base):
        return _rank_hint(rank, wanted_rank)
    if rigid:
        [name] = show_terms(rigid[0])
        return f"the signature lets the caller choose {name}, so it can be any type"
    return None


def _rank_hint(rank: int, wanted: int) -> str:
    if rank > wanted:
        advice = "`map` applies a function to each row or element"
    elif rank:
        advice = "`[xs]` makes an array of one row"
    else:
        advice = "`[x]` makes an array of one element"
    return f"its rank is {rank}, not {wanted}; {advice}"


def _conversion(wanted: Term, got: Term) -> str | None:
    source, target = dtype_of(got), dtype_of(wanted)
    if source and isinstance(wanted, Con) and wanted.head == COMPLEX:
        return "(:+ 0)" if source.is_float else "fromIntegral" if source.is_integer else None
    if source and source.is_integer and isinstance(wanted, Var) and "Num" in wanted.classes:
        return "fromIntegral"
    if not source or not target or target is DType.Bool:
        return None
    if source is DType.Bool:
        return "fromEnum" if target is DType.Int64 else "fromIntegral . fromEnum"
    if source.is_integer:
        return "fromIntegral"
    return "realToFrac" if target.is_float else "round"


def _no_instance(failure: NoInstance, place: Place) -> CompileError:
    name, term, origin = failure.class_name, failure.term, failure.origin
    [shown] = show_terms(term)
    hint: str | None
    if isinstance(term, Var):
        constraint = f"{classes.shown(name)} {shown.strip('`')}"
        message = f"{origin.what} needs `{constraint}`, which the signature does not promise"
        hint = f"add `{constraint}` to the signature's context, as in `{constraint} => ...`"
    elif term.head == FUNCTION and name in ("Data", "Element"):
        message = f"{origin.what} needs data, but here the type is a function, {shown}"
        hint = "functions cannot be stored or printed: is an argument missing?"
    elif origin.what == "this number":
        message = f"the number `{origin.span.text.strip('()')}` cannot be {shown}"
        hint = _instance_hint(name, term, origin, place)
    else:
        message = f"{origin.what} needs {class_words(name)}, but here the type is {shown}"
        hint = _instance_hint(name, term, origin, place)
    is_apart = place.span != origin.span
    related = ((place.span, f"the type comes from {place.what}"),) if is_apart else ()
    return CompileError(Diagnostic("TypeMismatch", message, origin.span, hint, related))


def _is_negation(span: Span) -> bool:
    """Whether it is the whole of a `(- x)`, or its `x`."""
    before = span.source.text[max(0, span.start - 4) : span.start]
    return bool(re.match(r"\(\s*-", span.text) or re.search(r"\(\s*-\s*$", before))


def _instance_hint(name: str, term: Con, origin: Place, place: Place) -> str | None:
    head = term.head
    if name == "Part":
        return "the complex types are `Complex Float` and `Complex Double`"
    if not classes.is_built_in(name):
        whole = show_terms(term)[0].strip("`")
        is_own = "." in name or isinstance(head, RecordHead | PartialHead)
        written = f"({whole})" if " " in whole and whole[0] not in "([" else whole
        return f"declare `instance {classes.shown(name)} {written}`" if is_own else None
    if head == FUNCTION:
        if _is_negation(origin.span):
            return "`(- 1)` is a negative number: for the function, write `(subtract 1)`"
        before = origin.span.source.text[max(0, origin.span.start - 20) : origin.span.start]
        if not origin.span.text[0].isalnum() and re.search(r"\b(map|filter|any|all) +$", before):
            return "an operator with one operand needs parentheses, as in `map (* 2) xs`"
        if "`-`" in origin.what + place.what:
            return "a negative argument needs parentheses: write `f (-1)`, not `f -1`"
        return "that is a function: is an argument missing?"
    if head == ARRAY:
        if name == "Element" and origin.what.strip("`") in _SHAPED:
            return "the array has more axes than its literal shape gives"
        if name == "Element":
            return "use `map` or `zipWith` to work on the array's elements"
        return f"arrays are not `{name}`: use `map` or `zipWith` to work on their elements"
    if isinstance(head, RecordHead) and head.module.startswith("Arr."):
        return _LIBRARY_TYPES.get(head.name)
    if isinstance(head, RecordHead) and head.record.variants and name in ("Enum", "Bounded"):
        return f"add `deriving (Enum, Bounded)` to the declaration of `{head.name}`"
    if isinstance(head, RecordHead) and name in ("Eq", "Ord"):
        return f"add `deriving (Eq, Ord)` to the declaration of `{head.name}`"
    if isinstance(head, RecordHead) and name in classes.ARITHMETIC and not head.record.variants:
        wanted = ", ".join(c for c in classes.implied(name)[::-1] if c in classes.ARITHMETIC)
        return (
            f"to work on every field, add `deriving ({wanted})` to the declaration of `{head.name}`"
        )
    if head == TUPLE and "Num" in classes.implied(name) and origin.what != "this number":
        return _NO_COMMAS
    if head == COMPLEX:
        return "take its `magnitude`, `realPart` or `imagPart` first"
    if head is DType.Bool and "Num" in classes.implied(name):
        return "compare a number, as in `x /= 0`, or turn a `Bool` into 0 or 1 with `fromEnum`"
    if isinstance(head, DType) and head.is_integer and origin.what == "this number":
        return "write a whole number, or convert the integer that it meets with `fromIntegral`"
    if isinstance(head, DType) and head.is_integer:
        divide = ", or divide integers with `div`" if origin.what == "`/`" else ""
        power = ", or raise to a whole power with `^`" if origin.what == "`**`" else ""
        return f"convert the integer with `fromIntegral`{divide}{power}"
    if isinstance(head, DType) and name == "Integral":
        other = {"`^`": ", or use `**`", "`div`": ", or divide with `/`"}.get(origin.what, "")
        if origin.what == "`fromIntegral`":
            return (
                "between floating-point types, use `realToFrac`; for an integer, `round` or `floor`"
            )
        return f"make it whole with `round` or `floor`{other}"
    return None
