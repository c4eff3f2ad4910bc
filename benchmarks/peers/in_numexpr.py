"""The laws in numexpr, compiled beforehand."""

from functools import partial
from typing import Any

import numexpr
import numpy as np

from peers import Call

EXPRESSIONS = {
    "law1": "(2 * x - 1) ** 2 + 1",
    "law2": "(x + 1) * (y - 0.5)",
    "law3": "sum((x - 0.5) ** 2)",
    "law4": "sum(x * x + 1)",
    "inner": "sum(x * y)",
}


def calls(kernel: str, arguments: list[Any]) -> list[Call]:
    element = np.int64 if arguments[0].dtype.kind == "i" else np.float64
    signature = [(name, element) for name in "xy"[: len(arguments)]]
    return [partial(numexpr.NumExpr(EXPRESSIONS[kernel], signature), *arguments)]
