"""Arr's side of the races."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import arrlang
from peers import Call


@cache
def functions() -> dict[str, arrlang.Function]:
    folder = Path(__file__).parent.parent
    modules = [arrlang.load(folder / name) for name in ("kernels.arr", "laws.arr")]
    return {name: module[name] for module in modules for name in module}


def calls(kernel: str, arguments: list[Any]) -> list[Call]:
    return [partial(functions()[kernel], *arguments)]
