"""A block's declarations, gathered by the name that they define.

Clauses, signatures and fixities come together, and pattern bindings go:

    (q, r) = divMod a b    =>    %pattern = divMod a b
                                 q = case %pattern of (q, r) -> q
                                 r = case %pattern of (q, r) -> r

A name that starts with `%` and goes on in letters or digits is one that no user can write.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...lang.diagnostics import CompileError, Diagnostic, compile_error
from ...lang.source import Span
from ..limits import MAX_BOUND_TOGETHER, limit_exceeded
from ..parse import syntax as s
from ..parse.lexer import is_constructor, split_qualifier, syntax_error
from . import resolved as r
from .scope import nearest_hint
from .written_types import Signature

FieldsIn = Callable[[s.Braces], Sequence[tuple[s.Name, s.Expr]]]


class Clause(NamedTuple):
    patterns: Sequence[s.Expr]
    bodies: Sequence[s.Body]
    where: Sequence[s.Declaration] = ()


@dataclass
class Draft:
    """Everything that a block says about one name."""

    name: s.Name
    start: Span  # of its first declaration, which may be the signature
    clauses: list[Clause] = field(default_factory=list)
    foreign: s.Foreign | None = None
    scheme: s.Scheme | None = None
    fixity: s.Fixity = field(default_factory=s.Fixity)
    is_strict: bool = False
    is_printed: bool = False  # `main = print e`
    given: Signature | None = None  # by a class, if it is a method
    body: r.Expr | None = None  # in place of clauses, if the compiler writes it
    mentions: list[s.Name] = field(default_factory=list)  # in its clauses, signature and fixity


def is_hidden(name: str) -> bool:
    return name[0] == "%" and name[1:].isalnum()


def gather(
    declarations: Sequence[s.Declaration], fields_in: FieldsIn, others: Collection[str] = ()
) -> list[Draft]:
    """The definitions of one block, in source order. It may also give fixities to `others`."""
    drafts: list[Draft] = []
    function: Draft | None = None  # the one that another clause would continue
    for declaration in declarations:
        previous, function = function, None
        match declaration:
            case s.Foreign(span, name=name, scheme=scheme):
                drafts.append(Draft(name, span, foreign=declaration, scheme=scheme))
            case s.Equation(span, left, bodies, where):
                if not (head := _head(left.pattern if isinstance(left, s.Bang) else left)):
                    drafts += _pattern_binding(declaration, fields_in)
                    continue
                name, patterns = head
                if previous and previous.name.text == name.text and previous.clauses[0].patterns:
                    function = previous
                    _check_arity(function, left.span, len(patterns))
                else:
                    function = Draft(name, span, is_strict=isinstance(left, s.Bang))
                    drafts.append(function)
                function.clauses.append(Clause(patterns, bodies, where))
                function.mentions.append(name)
    check_distinct([draft.name for draft in drafts], "a function's clauses must be adjacent")
    _attach(declarations, {draft.name.text: draft for draft in drafts}, others)
    return drafts


def check_distinct(names: Sequence[s.Name], hint: str | None = None) -> None:
    """Check that `names` can all be bound together."""
    seen: dict[str, s.Name] = {}
    for name in names:
        if split_qualifier(name.text)[0]:
            raise syntax_error(f"the qualified name `{name.text}` cannot be defined", name.span)
        if (first := seen.setdefault(name.text, name)) is not name:
            message = f"`{name.text}` is declared twice"
            note = (first.span, "it is first declared here")
            raise CompileError(Diagnostic("DuplicateName", message, name.span, hint, (note,)))


def _attach(
    declarations: Sequence[s.Declaration], drafts: dict[str, Draft], others: Collection[str]
) -> None:
    def draft_of(name: s.Name, what: str) -> Draft:
        if name.text not in drafts:
            message = f"`{name.text}` has {what}, but no definition beside it"
            raise compile_error("UnknownName", message, name.span, nearest_hint(name.text, drafts))
        drafts[name.text].mentions.append(name)
        return drafts[name.text]

    signatures = [d for d in declarations if isinstance(d, s.Signature)]
    fixities = [d for d in declarations if isinstance(d, s.FixityDeclaration)]
    foreign = [d.name for d in declarations if isinstance(d, s.Foreign)]
    check_distinct(foreign + [name for d in signatures for name in d.names])
    check_distinct([name for d in fixities for name in d.names])
    for signature in signatures:
        for name in signature.names:
            draft = draft_of(name, "a signature")
            draft.scheme = signature.scheme
            draft.start = min(draft.start, signature.span, key=lambda span: span.start)
    for fixity in fixities:
        for name in fixity.names:
            if name.text not in others:
                draft_of(name, "a fixity").fixity = fixity.fixity


def _check_arity(function: Draft, span: Span, count: int) -> None:
    first = len(function.clauses[0].patterns)
    if count != first:
        raise syntax_error(
            f"the clauses of `{function.name.text}` have different numbers of arguments: "
            f"{first} in the first, {count} in this one",
            span,
            "give every clause all the arguments, with `_` for those that it ignores",
        )


def is_variable(name: s.Name) -> bool:
    return name.text != "_" and name.text[0] != "," and not is_constructor(name.text)


def names_defined_by(equation: s.Equation) -> list[s.Name]:
    """But for those of a `P {..}`."""
    left = equation.left
    head = _head(left.pattern if isinstance(left, s.Bang) else left)
    return [head[0]] if head else [*pattern_variables(left, lambda braces: braces.fields)]


def _head(left: s.Expr) -> tuple[s.Name, list[s.Expr]] | None:
    """The name that a left side defines, and its arguments; or `None` if it is all a pattern."""
    match left:
        case s.Name() if is_variable(left):
            return left, []
        case s.Apply(_, function, arguments) if head := _head(function):
            return head[0], [*head[1], *arguments]
        case s.Chain(_, items):
            for k, item in enumerate(items):
                is_binary = k > 0 and not isinstance(items[k - 1], s.Operator)
                if isinstance(item, s.Operator) and is_binary and is_variable(item.name):
                    return item.name, [_subchain(items[:k]), _subchain(items[k + 1 :])]
    return None


def _subchain(items: Sequence[s.Expr | s.Operator]) -> s.Expr:
    first, last = (i.name if isinstance(i, s.Operator) else i for i in (items[0], items[-1]))
    return first if len(items) == 1 else s.Chain(first.span.to(last.span), items)


def _pattern_binding(equation: s.Equation, fields_in: FieldsIn) -> Iterator[Draft]:
    pattern = equation.left
    is_strict = isinstance(pattern, s.Bang)
    whole = s.Name(pattern.span, f"%pattern{pattern.span.start}")
    value = Clause((), equation.bodies, equation.where)
    yield Draft(whole, equation.span, [value], is_strict=is_strict)
    # A pattern without variables is still checked, and matched if it is strict.
    names = list(pattern_variables(pattern, fields_in))
    if len(names) > MAX_BOUND_TOGETHER:
        message = f"this pattern binding has more than {MAX_BOUND_TOGETHER} variables"
        raise limit_exceeded(message, pattern.span, "match it with `case`, or index an array")
    for name in names or [s.Name(pattern.span, f"%match{pattern.span.start}")]:
        alternative = s.Equation(pattern.span, pattern, [((), name if names else whole)], ())
        projection = s.Case(pattern.span, whole, [alternative], "this pattern binding")
        yield Draft(name, equation.span, [Clause((), [((), projection)])], is_strict=is_strict)


def pattern_variables(pattern: s.Expr, fields_in: FieldsIn) -> Iterator[s.Name]:
    unvisited: list[s.Expr | s.Operator] = [pattern]
    while unvisited:
        match part := unvisited.pop():
            case s.Name() if is_variable(part):
                yield part
            case s.As(_, name, rest):
                unvisited += rest, name
            case s.Bang(_, rest) | s.Lazy(_, rest) | s.Annotated(_, rest):
                unvisited.append(rest)
            case s.Apply(_, _, items) | s.Tuple(_, items) | s.List(_, items):
                unvisited += reversed(items)
            case s.Chain():
                unvisited += reversed(part.items)
            case s.Braces():
                unvisited += [value for _, value in reversed(fields_in(part))]


def strip_print(main: Draft) -> None:
    """Make `main = print e` mean `main = e`, and drop a `main :: IO ()` that goes with it."""
    if len(main.clauses) != 1 or main.clauses[0].patterns:
        return
    clause = main.clauses[0]
    bodies = [(guards, value) for guards, result in clause.bodies if (value := _printed(result))]
    if len(bodies) == len(clause.bodies):
        main.clauses, main.is_printed = [clause._replace(bodies=bodies)], True
        match main.scheme:
            case s.Scheme(_, None, s.Apply(_, s.Name(text="IO"), [s.Tuple(_, [])])):
                main.scheme = None


def _printed(body: s.Expr) -> s.Expr | None:
    match body:
        case s.Apply(_, s.Name(text="print"), [value]):
            return value
        case s.Chain(_, [s.Name(text="print"), s.Operator(s.Name(text="$" | "$!" | ".")), *rest]):
            # `print . f $ x` is `print $ f $ x`.
            if any(isinstance(i, s.Operator) and i.name.text in ("$", "$!") for i in body.items):
                return _subchain(rest)
        case s.Let(span, declarations, result) if inner := _printed(result):
            return s.Let(span, declarations, inner)
        case s.Do(span, [s.LetQualifier(declarations), *others]):
            return _printed(s.Let(span, declarations, s.Do(span, others)))
        case s.Do(_, [only]) if not isinstance(only, s.Draw | s.LetQualifier):
            return _printed(only)
    return None


def comment_above(start: Span) -> str:
    """The text of the `--` lines directly above a declaration."""
    text = start.source.text
    lines: list[str] = []
    end = text.rfind("\n", 0, start.start)
    while end >= 0:
        begin = text.rfind("\n", 0, end)
        line = text[begin + 1 : end].strip()
        if not line.startswith("--") or line.startswith("---"):
            break
        lines.append(line[2:].removeprefix(" ").removeprefix("| "))
        end = begin
    return "\n".join(reversed(lines))
