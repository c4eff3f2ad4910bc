"""Cuts a function's LLVM module into parts that can be compiled side by side, and then linked.

Each long function goes to one part, and the others declare it. The short ones and the constants
are in every part, whose optimiser drops those that it does not use.
"""

import re

_FUNCTION = re.compile(r"^define (internal )?(.*) \{\n(?:[^}\n].*+\n|\n)*+\}", re.MULTILINE)
_LONG = 220  # lines of a function that nothing would inline
_WORTH_A_THREAD = 500  # lines


def parts_of(text: str, most: int) -> list[str]:
    functions = [f for f in _FUNCTION.finditer(text) if not f[1] or _is_long(f)]
    lines = {f.start(): f[0].count("\n") for f in functions}
    loads = [0] * min(most, len(lines), sum(lines.values()) // _WORTH_A_THREAD)
    if len(loads) < 2:
        return [text]
    owners: dict[int, int] = {}
    for start in sorted(lines, key=lines.__getitem__, reverse=True):
        owners[start] = loads.index(min(loads))
        loads[owners[start]] += lines[start]

    def part(k: int) -> str:
        def written(f: re.Match[str]) -> str:
            if owners.get(f.start(), k) != k:
                return f"declare {'hidden ' * bool(f[1])}{f[2]}"
            return f[0].replace("internal", "hidden", bool(f[1]) and f.start() in owners)

        return _FUNCTION.sub(written, text)

    return [*map(part, range(len(loads)))]


def _is_long(function: re.Match[str]) -> bool:
    return function[0].count("\n") >= _LONG and "alwaysinline" not in function[2]
