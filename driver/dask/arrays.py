"""Dask's arrays and their graphs, whether or not `array.query-planning` makes them expressions."""

from collections.abc import Mapping, Sequence
from math import isnan
from typing import Any

import dask.array as da
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from ...lang.diagnostics import argument_error, compile_error
from .tasks import joined


def settled(array: Any) -> Any:
    """The array, under the name that its chunks have in its graph."""
    return array.optimize() if da.ARRAY_EXPR_ENABLED else array


def of_frame(frame: Any, name: str) -> Any:
    if da.ARRAY_EXPR_ENABLED:
        message = f"{name} is a series or a frame, of which query planning cannot make an array"
        raise argument_error(message, "leave `array.query-planning` off")
    return frame.to_dask_array()


def array_of(
    stages: Any, layer: str, name: str, own: Mapping[Any, Any], chunks: Sequence[Any], meta: Any
) -> Any:
    """The array whose chunks are the tasks `own`, which need `layer` of the graph `stages`."""
    if da.ARRAY_EXPR_ENABLED:
        _check_computable(chunks)
        graph, keys = {**stages, **own}, [*own]
        if 0 in map(sum, chunks):  # Dask would lose its rank and its dtype in joining the chunks
            whole = (f"{name}-whole", *[0] * len(chunks))
            graph[whole] = Task(whole, joined, *map(TaskRef, keys))
            keys, chunks = [whole], [(sum(sizes),) for sizes in chunks]
        # Dask has no public way to make an expression of a graph.
        from dask.array._array_expr._collection import from_graph

        return from_graph(graph, meta, tuple(chunks), keys, name)
    graph = HighLevelGraph({**stages.layers, name: own}, {**stages.dependencies, name: {layer}})
    return da.Array(graph, name, chunks, meta=meta)


def _check_computable(chunks: Sequence[Any]) -> None:
    """Dask computes an expression by rechunking it, for which it needs every size."""
    if [*map(len, chunks)] != [1] and any(isnan(size) for sizes in chunks for size in sizes):
        message = (
            "the sizes of a result's chunks are not known, as after a filter, "
            "and with `array.query-planning` Dask cannot compute such an array"
        )
        hint = "reduce it in the same function, or leave `array.query-planning` off"
        raise compile_error("CannotPartition", message, None, hint)
