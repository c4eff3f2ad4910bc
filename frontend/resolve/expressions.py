"""The syntax tree to the resolved tree.

Every name is bound to its binder. Operator chains, sections, ranges, `$` and functions of several
clauses go, and each block's definitions are sorted into cycles.

    f 0 = 1                f = \\%0 -> match %0 with 0 -> 1
    f n = g $ n + 1   =>                            n -> g (n + 1)
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from ...lang.diagnostics import Diagnostic, compile_error
from ...lang.source import Span
from ..advice.notation import shape_advice
from ..limits import MAX_DEPTH, MAX_RANK, limit_exceeded, rank_too_high
from ..parse import syntax as s
from ..parse.lexer import split_qualifier, syntax_error
from . import resolved as r
from .components import components
from .coverage import Undecided, has_sum, missing_case
from .definitions import Clause, Draft, comment_above, gather, is_hidden, is_variable
from .fixity import associate, section_operand
from .foreign import foreign_body
from .names import Names, by_position
from .patterns import bind_patterns
from .scope import Constructor, Selector, Truth, tuple_constructor
from .written_types import Signature, TypeReader, find_type

# The operators whose operands may differ in rank, and the functions whose literal first argument
# gives the rank of their result.
_LIFTED = frozenset(f"Arr.Base.{operator}" for operator in ("+", "-", "*", "/", "**"))
_SHAPED = frozenset(
    f"Arr.Tensor.{name}" for name in ("zeros", "ones", "full", "reshape", "broadcast", "permute")
) | {"Arr.Rank.tabulate"}


_BINDING = "this pattern binding"


def _hidden(name: str | int) -> r.Variable:
    return r.Variable(f"%{name}", f"%{name}")


class Resolver:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._depth = 0
        self.warnings: list[Diagnostic] = []

    # Definitions

    def block(self, drafts: Sequence[Draft], variables: Sequence[r.Variable]) -> r.Declarations:
        """Bind `variables` in the current scope, and resolve their definitions."""
        block = self._names.bind_block(variables)
        definitions = {}
        for draft, variable in zip(drafts, variables, strict=True):
            block.uses = {}
            definitions[variable] = self._definition(draft, variable)
            definitions[variable].uses = list(block.uses)
        cycles = components(variables, lambda variable: definitions[variable].uses)
        return r.Declarations([[definitions[variable] for variable in cycle] for cycle in cycles])

    def _local_block(self, declarations: Sequence[s.Declaration]) -> r.Declarations:
        drafts = gather(declarations, self._names.fields_in) if declarations else []
        variables = [
            r.Variable(d.name.text, d.name.text, fixity=d.fixity, span=d.name.span) for d in drafts
        ]
        return self.block(drafts, variables)

    def _definition(self, draft: Draft, variable: r.Variable) -> r.Definition:
        names, name = self._names, draft.name.text
        signature = draft.given or (names.signature(draft.scheme) if draft.scheme else None)
        body: r.Expr
        if draft.foreign and signature:
            body = foreign_body(draft.foreign, signature)
        else:
            subject = _BINDING if is_hidden(name) else f"`{name}`"
            outside = names.type_variables
            names.type_variables |= {v.name for v in signature.scopes} if signature else set()
            body = draft.body or self._function(draft.name.span, draft.clauses, subject)
            names.type_variables = outside
        return r.Definition(
            draft.name.span,
            variable,
            signature,
            body,
            parameters=_parameter_names(draft.clauses),
            comment=comment_above(draft.start) if variable.is_global else "",
            is_strict=draft.is_strict,
            is_printed=draft.is_printed,
            is_method=bool(draft.given),
        )

    def _function(self, span: Span, written: Sequence[Clause], subject: str) -> r.Expr:
        clauses = [self._clause(clause) for clause in written]
        first = clauses[0]
        guards, body = first.bodies[0]
        parameters = [_plain_variable(k, pattern) for k, pattern in enumerate(first.patterns)]
        variables = [parameter for parameter in parameters if parameter]
        if len(clauses) == 1 and not guards and len(variables) == len(parameters):
            body = r.Let(body.span, first.where, body) if first.where.groups else body
        else:
            variables = [_hidden(position) for position in range(len(parameters))]
            body = self._match(span, [r.Use(span, v) for v in variables], clauses, subject)
        return r.Lambda(span, variables, body) if variables else body

    def _match(
        self, span: Span, values: Sequence[r.Expr], clauses: Sequence[r.Clause], subject: str
    ) -> r.Match:
        """Guards may cover every case in ways that do not show, so they cause no warning."""
        match = r.Match(span, values, clauses, subject)
        if any(has_sum(clause.patterns) for clause in clauses):
            sure = [c.patterns for c in clauses if all(map(_always_holds, c.bodies[-1][0]))]
            with suppress(Undecided):
                match.is_exhaustive = missing_case(sure, len(values)) is None
                case = missing_case([clause.patterns for clause in clauses], len(values))
                if case and subject != _BINDING and not span.source.is_library:
                    message, hint = f"{subject} has no case for `{case}`", "add one, or a last `_`"
                    warning = Diagnostic("MissingCase", message, span, hint, severity="warning")
                    self.warnings.append(warning)
        return match

    def _clause(self, clause: Clause) -> r.Clause:
        with self._names.nested():
            patterns = bind_patterns(clause.patterns, self._names)
            where = self._local_block(clause.where)
            bodies = [self._qualified(guards, result) for guards, result in clause.bodies]
            return r.Clause(patterns, where, bodies)

    def _qualified(
        self, qualifiers: Sequence[s.Qualifier], result: s.Expr, *, is_comprehension: bool = False
    ) -> tuple[list[r.Qualifier], r.Expr]:
        resolved: list[r.Qualifier] = []
        with self._names.nested():
            for qualifier in qualifiers:
                match qualifier:
                    case s.Draw(pattern, written):
                        value = self.expression(written)
                        [bound] = bind_patterns([pattern], self._names)
                        resolved.append(r.Draw(bound, value, is_comprehension))
                    case s.LetQualifier(declarations):
                        resolved.append(self._local_block(declarations))
                    case _:
                        resolved.append(r.Condition(self.expression(qualifier)))
            return resolved, self.expression(result)

    # Expressions

    def expression(self, expression: s.Expr) -> r.Expr:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            message = f"this expression is more than {MAX_DEPTH:,} operations deep"
            raise limit_exceeded(message, expression.span, "put the terms in an array, and fold it")
        result = self._expression(expression)
        self._depth -= 1
        return result

    def _each(self, expressions: Sequence[s.Expr]) -> list[r.Expr]:
        return [self.expression(expression) for expression in expressions]

    def _expression(self, expression: s.Expr) -> r.Expr:
        span, names = expression.span, self._names
        match expression:
            case s.Number(_, value):
                return r.Number(span, value)
            case s.Name():
                return self._call(span, expression, [])
            case s.Apply(_, function, arguments):
                return self._apply(span, function, arguments)
            case s.Chain():
                return self._expression(associate(expression, names.fixity))
            case s.Binary(_, operator, left, right):
                if self._global_name(operator) == "Arr.Base.$":
                    return self._apply(span, left, [right])
                return self._binary(span, operator, self.expression(left), self.expression(right))
            case s.Negate(_, s.Number(digits, value)):
                negate = names.library(span, "Arr.Base.negate")
                return r.Negative(span, negate, r.Number(digits, value))
            case s.Negate(_, operand):
                negate = names.library(span, "Arr.Base.negate")
                return r.Apply(span, negate, [self.expression(operand)])
            case s.Section():
                return self._section(expression)
            case s.Lambda(_, patterns, body):
                return self._function(span, [Clause(patterns, [((), body)])], "this lambda")
            case s.Let(_, declarations, body):
                with names.nested():
                    return r.Let(span, self._local_block(declarations), self.expression(body))
            case s.If(_, condition, then, otherwise):
                return r.If(span, *self._each([condition, then, otherwise]))
            case s.Case(_, scrutinee, alternatives, subject):
                values = [self.expression(scrutinee)]
                clauses = [self._clause(Clause([a.left], a.bodies, a.where)) for a in alternatives]
                return self._match(span, values, clauses, subject)
            case s.Tuple(_, items):
                return r.Construct(span, tuple_constructor(len(items)), self._each(items))
            case s.List(_, items):
                return r.ArrayLiteral(span, self._each(items))
            case s.Range():
                return self._range(expression)
            case s.Comprehension(_, written, qualifiers):
                resolved, result = self._qualified(qualifiers, written, is_comprehension=True)
                return r.Comprehension(span, result, resolved)
            case s.Braces():
                return self._braces(expression)
            case s.Annotated():
                return self._annotated(expression)
            case s.String() | s.Character():
                return names.text(expression)
            case s.Do(_, statements):
                return self._do(span, statements)
            case s.Lazy():
                raise syntax_error(
                    "`~` can only appear in a pattern", span, "`not` negates a `Bool`"
                )
            case s.Bang():
                hint = "to index, put a space on both sides: `xs ! i`, or `(! i)`"
                hint += "; to negate a `Bool`, use `not`"
                raise syntax_error("a `!` that touches what follows is a bang pattern", span, hint)
        hint = "a product is `matmul m w`, `matvec m x` or `dot x y`; a type is given by `e :: T`"
        raise syntax_error(
            "`@` can only appear in a pattern, or before a type argument", span, hint
        )

    def _do(self, span: Span, statements: Sequence[s.Qualifier]) -> r.Expr:
        first, *others = statements
        names, rest = self._names, s.Do(span, others)
        if isinstance(first, s.LetQualifier):
            return self.expression(s.Let(span, first.declarations, rest))
        if not isinstance(first, s.Draw):
            action = self.expression(first)
            if not others:
                return action
            then = names.library(first.span, "Arr.Monad.>>")
            return r.Apply(span, then, [action, self.expression(rest)])
        where, value, given = first.pattern.span, self.expression(first.value), _hidden("drawn")
        clauses = [self._clause(Clause([first.pattern], [((), rest)]))]
        if missing_case([clauses[0].patterns], 1):
            reason = names.text(s.String(where, "a pattern in a `do` does not match"))
            failure = r.Apply(where, names.library(where, "Arr.Monad.fail"), [reason])
            clauses.append(r.Clause([r.Wildcard()], r.Declarations(()), [((), failure)]))
        step = r.Lambda(where, [given], r.Match(where, [r.Use(where, given)], clauses, "this `do`"))
        return r.Apply(span, names.library(where, "Arr.Monad.>>="), [value, step])

    def _global_name(self, function: s.Expr) -> str | None:
        meaning = self._names.meaning(function) if isinstance(function, s.Name) else None
        return meaning.name if isinstance(meaning, r.Variable) and meaning.is_global else None

    def _apply(self, span: Span, function: s.Expr, arguments: Sequence[s.Expr]) -> r.Expr:
        match function, arguments:
            case s.Apply(_, inner, first), _:
                return self._apply(span, inner, [*first, *arguments])
            case s.Name() as name, [s.TypeArgument(), *_]:
                return self._at_types(span, name, arguments)
            case s.Name() as name, _:
                self._names.meaning(name)  # an unknown function is reported before its arguments
                return self._call(span, name, self._each(arguments))
        return r.Apply(span, self.expression(function), self._each(arguments))

    def _at_types(self, span: Span, name: s.Name, arguments: Sequence[s.Expr]) -> r.Expr:
        names, types = self._names, list[Signature | None]()
        if not isinstance(use := self._call(name.span, name, []), r.Use):
            hint = "annotate the value instead: `x :: T`"
            raise syntax_error(f"`{name.text}` cannot take a type argument", name.span, hint)
        while arguments and isinstance(first := arguments[0], s.TypeArgument):
            reader = TypeReader(partial(find_type, names.scope), names.type_variables)
            scheme, arguments = s.Scheme(first.span, None, first.type), arguments[1:]
            is_open = isinstance(first.type, s.Name) and first.type.text == "_"
            types.append(
                None if is_open else reader.signature(scheme, names.scope, names.table, None)
            )
        use.types = types
        return r.Apply(span, use, self._each(arguments)) if arguments else use

    def _call(self, span: Span, name: s.Name, arguments: Sequence[r.Expr]) -> r.Expr:
        """`name` applied to any number of arguments. Constructors and selectors are built in."""
        function: r.Expr
        match meaning := self._names.meaning(name):
            case r.Variable(name="Arr.Base.error") if not (
                arguments and isinstance(arguments[0], r.String)
            ):
                function = self._names.library(name.span, "Arr.Base.errorOfString")
            case r.Variable():
                function = self._names.use(name.span, meaning)
                if meaning.is_global and meaning.name in _SHAPED:
                    function.rank = _literal_rank(name, arguments)
            case Truth(value):
                function = r.Truth(name.span, value)
            case Constructor(fields=fields) if len(arguments) == len(fields):
                return r.Construct(span, meaning, arguments)
            case Constructor(fields=fields):
                variables = [_hidden(position) for position in range(len(fields))]
                uses = [r.Use(name.span, variable) for variable in variables]
                function = r.Lambda(name.span, variables, r.Construct(name.span, meaning, uses))
            case Selector() if arguments:
                function, arguments = _selected(span, meaning, arguments[0]), arguments[1:]
            case Selector():
                record = _hidden("record")
                return r.Lambda(span, [record], _selected(span, meaning, r.Use(span, record)))
        return r.Apply(span, function, arguments) if arguments else function

    def _binary(self, span: Span, operator: s.Name, left: r.Expr, right: r.Expr) -> r.Expr:
        if (name := self._global_name(operator)) in _LIFTED:
            return r.Lifted(span, self._names.library(operator.span, name), left, right)
        return self._call(span, operator, [left, right])

    def _section(self, section: s.Section) -> r.Expr:
        span, operator = section.span, section.operator
        operand = self.expression(section_operand(section, self._names.fixity))
        if section.operand_is_left and self._global_name(operator) not in _LIFTED:
            return self._call(span, operator, [operand])

        def function(given: r.Expr) -> r.Expr:
            missing = _hidden("missing")
            hole = r.Use(span, missing)
            left, right = (given, hole) if section.operand_is_left else (hole, given)
            return r.Lambda(span, [missing], self._binary(span, operator, left, right))

        if isinstance(operand, r.Use | r.Number | r.Negative):
            return function(operand)
        # The operand stays outside the lambda, or `map (/ sum xs) xs` would sum for each element.
        given = _hidden("given")
        outer = r.Lambda(span, [given], function(r.Use(operand.span, given)))
        return r.Apply(span, outer, [operand])

    def _range(self, range_: s.Range) -> r.Expr:
        if len(range_.first) > 2:
            hint = "write `[first .. last]` or `[first, second .. last]`"
            raise syntax_error("a range starts with one or two values", range_.span, hint)
        name = "enumFrom" + "Then" * (len(range_.first) == 2) + "To" * bool(range_.last)
        bounds = self._each([*range_.first, range_.last] if range_.last else range_.first)
        return r.Apply(range_.span, self._names.library(range_.span, f"Arr.Enum.{name}"), bounds)

    def _braces(self, braces: s.Braces) -> r.Expr:
        span, subject = braces.span, braces.subject
        if isinstance(subject, s.Name) and subject.text != "_" and not is_variable(subject):
            constructor = self._names.constructor(subject)
            names = self._names
            fields = [
                (label, value)
                for label, value in names.fields_in(braces)
                if value is not label or isinstance(names.meaning(label), r.Variable)
            ]
            given = by_position(constructor, fields)
            if len(given) < len(constructor.fields):
                labels = enumerate(constructor.labels)
                absent = [f"`{label}`" for position, label in labels if position not in given]
                message = f"this `{constructor.name}` lacks {', '.join(absent) or 'its fields'}"
                raise compile_error("TypeMismatch", message, span, "give every field a value")
            return r.Construct(span, constructor, self._each([given[k] for k in sorted(given)]))
        if braces.wildcard or not braces.fields:
            raise syntax_error("an update must name each field that it changes", span)
        constructor, _, others = self._names.selector(braces.fields[0][0])
        changed = {split_qualifier(label.text)[1] for label, _ in braces.fields}
        owners = [c for c in (constructor, *others) if changed <= {*c.labels}] or [constructor]
        changes = by_position(owners[0], braces.fields)
        record = self.expression(subject)
        values = {position: self.expression(value) for position, value in changes.items()}
        if constructor.tag is None:
            return r.Update(span, constructor, record, values)
        return _updated(span, owners, record, {owners[0].labels[k]: x for k, x in values.items()})

    def _annotated(self, annotated: s.Annotated) -> r.Expr:
        span = annotated.span
        value = self.expression(annotated.value)
        signature = self._names.signature(annotated.scheme)
        if signature.variables:
            # As the Haskell report defines it: `let x :: T; x = e in x`.
            variable = _hidden("annotated")
            definition = r.Definition(span, variable, signature._replace(sizes=None), value)
            value = r.Let(span, r.Declarations([[definition]]), r.Use(span, variable))
        return r.Annotated(span, value, signature)


def _always_holds(guard: r.Qualifier) -> bool:
    match guard:
        case r.Condition(r.Truth(value=True) | r.Use(variable=r.Variable("Arr.Base.otherwise"))):
            return True
    return isinstance(guard, r.Declarations)


def _selected(span: Span, selector: Selector, record: r.Expr) -> r.Expr:
    constructor, position, others = selector
    if constructor.tag is None:
        return r.Select(span, selector, record)
    label = constructor.labels[position]
    clauses = [
        r.clause_for(span, c, lambda c, xs: xs[c.labels.index(label)])
        for c in (constructor, *others)
    ]
    return r.Match(span, [record], clauses, f"`{label}`")


def _updated(
    span: Span, owners: Sequence[Constructor], record: r.Expr, changes: dict[str, r.Expr]
) -> r.Expr:
    """A value of a sum type is made again, by whichever of `owners` made it."""
    new = {label: _hidden(f"new{k}") for k, label in enumerate(changes)}

    def again(constructor: Constructor, fields: Sequence[r.Expr]) -> r.Expr:
        pairs = zip(constructor.labels, fields, strict=True)
        return r.Construct(
            span, constructor, [r.Use(span, new[k]) if k in new else x for k, x in pairs]
        )

    match = r.Match(span, [record], [r.clause_for(span, c, again) for c in owners], "this update")
    return r.Apply(span, r.Lambda(span, [*new.values()], match), [*changes.values()])


def _plain_variable(position: int, pattern: r.Pattern) -> r.Variable | None:
    match pattern:
        case r.Named(variable, r.Wildcard()):
            return variable
        case r.Wildcard():
            return _hidden(position)
    return None


def _parameter_names(clauses: Sequence[Clause]) -> tuple[str | None, ...]:
    """For each argument, the first name that a clause gives it."""

    def name_of(pattern: s.Expr) -> str | None:
        match pattern:
            case s.Name(_, text) if is_variable(pattern):
                return text
            case s.As(_, name, _) | s.Bang(_, s.Name() as name):
                return name_of(name)
        return None

    rows = [clause.patterns for clause in clauses]
    match clauses:
        case [Clause(patterns, [([], s.Lambda(_, more))])]:
            rows = [[*patterns, *more]]
    columns = zip(*rows, strict=True)
    return tuple(next(filter(None, map(name_of, column)), None) for column in columns)


def _literal_rank(function: s.Name, arguments: Sequence[r.Expr]) -> int | None:
    """The length of the list literal that `zeros`, `reshape` and their kin take first."""
    if arguments and isinstance(arguments[0], r.ArrayLiteral):
        if len(arguments[0].items) > MAX_RANK:
            raise rank_too_high(arguments[0].span)
        return len(arguments[0].items)
    if function.span.source.is_library:
        return None
    raise compile_error(
        "TypeMismatch",
        f"the first argument of `{function.text}` must be a list literal",
        arguments[0].span if arguments else function.span,
        shape_advice(function.span, arguments),
    )
