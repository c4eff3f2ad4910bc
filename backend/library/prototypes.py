"""The C parameters of a definition: its sizes, its arguments, then its results.

    rowSums   :: Matrix m n Float -> Vector m Float     (m, n, const float *a, float *result)
    positives :: [Double] -> [Double]                   (xs_n, const double *xs,
                                                         double **result, int64_t *result_n)

A tuple or a record is a parameter for each field, as it is a flattened parameter for each. The
caller supplies a result's memory when the arguments' sizes determine its own; otherwise the library
does. A sum type is its tag, and then the fields of all its constructors:

    area      :: Shape -> Double                        (s_tag, s_Circle, s_Rect_w, s_Rect_h, ...)
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, repeat

from ...core_ir.specialise.base.boundary import flat_types, is_one_number, limit_of, unwrap
from ...core_ir.specialise.signatures import split
from ...frontend import hir
from ...frontend.sizes import Axis, FieldSizes, Size, SizeDiv, Sizes
from ...frontend.types import Array, Record, Tuple, Type, uncurry
from ...lang.poly import Poly
from ...lang.signature import FlatType
from .names import distinct, identifier


@dataclass(frozen=True, slots=True)
class Parameter:
    """One flattened parameter. Its `shape` is in terms of the prototype's `sizes`."""

    name: str
    flat_type: FlatType
    shape: tuple[Size, ...]
    reported_sizes: tuple[str, ...] = ()  # in place of a shape: the parameters that receive it
    coded: Record | None = None  # the sum type whose tag it is, or `Char`

    @property
    def item_bytes(self) -> int:
        return self.flat_type.dtype.bytes * (1 + self.flat_type.is_complex)


@dataclass(frozen=True, slots=True)
class Prototype:
    name: str  # in Arr
    symbol: str
    binding: hir.Binding
    sizes: dict[str, str]  # each size variable's parameter, in order
    arguments: tuple[Parameter, ...]
    results: tuple[Parameter, ...]

    def show_shape(self, parameter: Parameter) -> str:
        return "".join(f"[{self._show_size(size)}]" for size in parameter.shape)

    def _show_size(self, size: Size) -> str:
        def atom(factor: str | SizeDiv) -> str:
            if isinstance(factor, str):
                return self.sizes[factor]
            sides = map(self._show_size, (factor.numerator, factor.denominator))
            return "({} / {})".format(*(f"({side})" if " " in side else side for side in sides))

        return size.show(atom)


@dataclass(frozen=True, slots=True)
class _Leaf:
    """A flattened parameter before its name is settled. An unnamed size is a variable that starts
    with `?`.
    """

    name: str
    flat_type: FlatType
    shape: tuple[Size, ...]
    coded: Record | None = None

    @property
    def variables(self) -> list[str]:
        return [variable for size in self.shape for variable in _variables(size)]


def prototype(name: str, symbol: str, binding: hir.Binding, taken: Iterable[str]) -> Prototype:
    """No parameter gets one of the names in `taken`."""
    arguments, results = _all_leaves(binding)
    variables = list(dict.fromkeys(chain.from_iterable(leaf.variables for leaf in arguments)))
    reported = [
        [] if set(leaf.variables) <= set(variables) else _axis_names(leaf.name, leaf.flat_type.rank)
        for leaf in results
    ]
    wishes = [variable.rpartition("?")[2] for variable in variables]
    wishes += [leaf.name for leaf in arguments]
    for leaf, axes in zip(results, reported, strict=True):
        wishes += [leaf.name, *axes]
    names = iter(distinct(wishes, taken))

    def settled(leaf: _Leaf, axes: list[str]) -> Parameter:
        shape = () if axes else leaf.shape
        own = next(names)
        return Parameter(own, leaf.flat_type, shape, tuple(next(names) for _ in axes), leaf.coded)

    return Prototype(
        name,
        symbol,
        binding,
        {variable: next(names) for variable in variables},
        tuple(settled(leaf, []) for leaf in arguments),
        tuple(map(settled, results, reported)),
    )


def _all_leaves(binding: hir.Binding) -> tuple[list[_Leaf], list[_Leaf]]:
    argument_types, result_type = uncurry(binding.type)
    argument_sizes, result_sizes = split(binding.sizes)
    written = chain(binding.parameters, repeat(None))
    described = zip(argument_types, chain(argument_sizes, repeat(None)), written, strict=False)
    arguments = [
        leaf
        for k, (type_, sizes, name) in enumerate(described, 1)
        for leaf in _leaves(name or f"argument{k}", str(k), type_, sizes, ())
    ]
    return arguments, list(_leaves("result", "0", result_type, result_sizes, ()))


def _leaves(
    name: str, path: str, type_: Type, sizes: Sizes, outer: tuple[Size, ...]
) -> Iterator[_Leaf]:
    """`path` tells this part of the signature from every other, which `name` may not."""
    match type_:
        case Array():
            rank, element = unwrap(type_)
            for axis_name in _axis_names(name, rank):
                size, sizes = (
                    (sizes.size, sizes.element) if isinstance(sizes, Axis) else (None, None)
                )
                outer += (Poly.atom(f"?{path}?{axis_name}") if size is None else size,)
            yield from _leaves(name, path, element, sizes, outer)
        case Record() if is_one_number(type_):
            coded = type_ if limit_of(type_) else None
            yield _Leaf(name, flat_types(type_, len(outer))[0], outer, coded)
        case Record(fields=fields, variants=variants) if variants:
            yield _Leaf(f"{name}_tag", flat_types(fields[0], len(outer))[0], outer, type_)
            for constructor, start, stop, labels in variants:
                for k, field in enumerate(fields[start:stop]):
                    suffix = f"_{labels[k]}" if labels else f"_{k + 1}" * (stop - start > 1)
                    own = f"{name}_{constructor}{suffix}"
                    yield from _leaves(own, f"{path}.{start + k}", field, None, outer)
        case Tuple(fields) | Record(fields=fields):
            labels = type_.labels if isinstance(type_, Record) else ()
            parts = sizes.fields if isinstance(sizes, FieldSizes) else repeat(None)
            for k, (field, part) in enumerate(zip(fields, parts, strict=False)):
                label = labels[k] if labels else k + 1
                yield from _leaves(f"{name}_{label}", f"{path}.{k}", field, part, outer)
        case _:
            yield _Leaf(name, flat_types(type_, len(outer))[0], outer)


def _axis_names(array: str, rank: int) -> list[str]:
    axes = ["m", "n"][-rank:] if rank <= 2 else [f"n{axis + 1}" for axis in range(rank)]
    return [f"{identifier(array)}_{axis}" for axis in axes]


def _variables(size: Size) -> Iterator[str]:
    """Terms keep their written order. A product forgets its own, so there the alphabet decides."""
    for monomial in size.terms:
        factors = ([a] if isinstance(a, str) else _quotient_variables(a) for a, _ in monomial)
        yield from chain.from_iterable(sorted(factors))


def _quotient_variables(quotient: SizeDiv) -> list[str]:
    return [*_variables(quotient.numerator), *_variables(quotient.denominator)]
