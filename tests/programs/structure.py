"""Counts the statements of a compiled function, for the `structure` directive.

The target is fixed, so that the counts are the same on every machine. No machine code is made.
"""

import re
from dataclasses import replace

from arrlang.driver.compilation import Compilation
from arrlang.loop_ir import nodes
from arrlang.loop_ir.analysis.queries import bodies, targets
from arrlang.loop_ir.target import Target

TARGET = Target("x86_64-unknown-linux-gnu", "haswell", "", vector_bytes=32, has_fma=True)


def words(statement):
    found = {type(statement).__name__}
    found.update(getattr(statement, name, None) for name in ("operation", "service"))
    found.update(var.dtype.name for var in targets(statement) if var.dtype)
    lanes = [getattr(statement, "lanes", 1), *map(nodes.lanes_of, targets(statement))]
    if max(lanes) > 1:
        found |= {f"{word}<>" for word in found}
    if isinstance(statement, nodes.Store) and statement.streams:
        found.add("NonTemporal")
    if isinstance(statement, nodes.Load) and max(lanes) > 1:
        found.add("Gather" if isinstance(statement.address.offset, nodes.Vector) else "Contiguous")
        found.add("Masked" if statement.mask else "Unmasked")
    return found


def count(code, path):
    total = 0
    for statement in code:
        is_it = path[0] in words(statement)
        total += is_it and len(path) == 1
        rest = path[1:] if is_it and len(path) > 1 else path
        total += sum(count(body, rest) for body in bodies(statement))
    return total


def compiled(request, *without):
    options = replace(request.options, without=(*request.options.without, *without))
    return Compilation(replace(request, options=options), TARGET)


def unmet(expected, compilation):
    """The expectations that do not hold, each with the count that was found."""
    found, functions = [], [compilation.loops, *compilation.procedure_loops(compilation.loops)]
    for item in expected.split(","):
        path, wanted, is_least = re.fullmatch(r"\s*(\S+) (\d+)(\+?)\s*", item).groups()
        actual = sum(count(function.body, path.split("/")) for function in functions)
        if actual < int(wanted) or (actual > int(wanted) and not is_least):
            found.append(f"{item.strip()}: found {actual}")
    return found
