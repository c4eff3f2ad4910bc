"""The definition of a function's gradient, written straight into HIR.

    grad(f) = \\x y z -> Diff.grad (\\p -> f p.0 y p.1) (x, z)          for the positions (0, 2)

It has the function's own type variables, so the same closed types serve both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

from . import classes, hir, sizes
from .inputs import with_binding
from .library import library_context
from .types import Constraint, Function, Tuple, Type, TypeVar, uncurry


@dataclass(frozen=True, slots=True)
class Gradient:
    """With respect to one argument, or to a tuple of them. Positions count from 0."""

    argnums: int | tuple[int, ...]
    with_value: bool

    @property
    def positions(self) -> tuple[int, ...]:
        return (self.argnums,) if isinstance(self.argnums, int) else self.argnums

    def name(self, function: str) -> str:
        return f"{'value_and_grad' if self.with_value else 'grad'}({function})"


def gradient_program(
    program: hir.Program, binding: hir.Binding, gradient: Gradient, name: str
) -> hir.Program:
    """The program whose one export, `name`, is the gradient of `binding`."""
    own = gradient_binding(binding, gradient, f"{program.name}.{name}")
    groups = with_binding(program.groups, own)
    return replace(program, own=(own,), exports={name: own}, groups=groups)


def gradient_binding(binding: hir.Binding, gradient: Gradient, name: str) -> hir.Binding:
    span, (arguments, result) = binding.span, uncurry(binding.type)
    names = tuple(f"%{position}" for position in range(len(arguments)))
    given: list[hir.Expr] = [hir.Var(span, own, False, ()) for own in names]
    passed, point = list(given), hir.Var(span, "%point", False, ())
    if isinstance(gradient.argnums, int):
        x, x_type = given[gradient.argnums], arguments[gradient.argnums]
        passed[gradient.argnums] = point
    else:
        x = hir.Product(span, tuple(given[position] for position in gradient.argnums))
        x_type = Tuple(tuple(arguments[position] for position in gradient.argnums))
        for field, position in enumerate(gradient.argnums):
            passed[position] = hir.Field(span, point, field)
    call = hir.Apply(span, hir.Var(span, binding.name, True, binding.variables), tuple(passed))
    operator = "Diff.valueAndGrad" if gradient.with_value else "Diff.grad"
    callee = hir.Var(span, operator, True, _type_arguments(operator, x_type, result))
    body = hir.Apply(span, callee, (hir.Lambda(span, (point.name,), call), x))
    answer = Tuple((result, x_type)) if gradient.with_value else x_type
    return hir.Binding(
        span,
        name,
        binding.variables,
        _with_real(binding.constraints, result),
        reduce(lambda rest, argument: Function(argument, rest), reversed(arguments), answer),
        _of_arguments(binding.sizes),
        hir.Lambda(span, names, body),
        binding.parameters,
    )


def _type_arguments(operator: str, argument: Type, result: Type) -> tuple[Type, ...]:
    """For an operator that first takes a function of type `argument -> result`."""
    [binding] = library_context().groups[operator].bindings
    [a], b = uncurry(uncurry(binding.type)[0][0])
    return tuple({a: argument, b: result}[variable] for variable in binding.variables)


def _with_real(constraints: Sequence[Constraint], result: Type) -> tuple[Constraint, ...]:
    if not isinstance(result, TypeVar):
        return tuple(constraints)
    implied = classes.implied("RealFloat")
    kept = (c for c in constraints if c.types != (result,) or c.class_name not in implied)
    return (*kept, Constraint("RealFloat", (result,)))


def _of_arguments(named: sizes.Sizes) -> sizes.Sizes:
    if not isinstance(named, sizes.ArrowSizes):
        return None
    return sizes.arrow(named.argument, _of_arguments(named.result))
