"""A GPU cannot call C, and neither it nor a stage for Dask has a stack for procedures."""

from ..lang.diagnostics import compile_error
from ..lang.signature import CFunction
from ..lang.source import Span
from .nodes import Block, Call, DoWhile, Each, Function, Invoke, every, walk


def refuse_foreign_calls(function: Function, span: Span) -> Function:
    """The error points at the innermost loop around the call, or else at `span`."""
    refuse_procedures(function, "on a GPU")
    for call in (s for s in every(Call, function.body) if isinstance(s.callee, str)):
        for loop in (s for s in walk(function.body) if isinstance(s, Each | DoWhile)):
            if call in walk(Block([loop])):
                span = (loop.origins[0] if isinstance(loop, Each) else loop.origin).span
        message = f"the C function `{call.callee}` cannot run on a GPU"
        hint = "write it in Arr, or use the device `cpu`"
        raise compile_error("Unsupported", message, span, hint)
    return function


def refuse_procedures(function: Function, where: str) -> Function:
    for call in every(Invoke, function.body):
        hint = "run it on the CPU, on NumPy arrays"
        if isinstance(call.callee, CFunction):
            message = f"the C function `{call.callee.name}` takes arrays, and cannot run {where}"
            if call.callee.name == "write" and call.origin.name.startswith("trace"):
                message = f"`{call.origin.name}` prints through C, and cannot run {where}"
        else:
            message = f"the recursion in `{call.callee.name}` needs a stack, and cannot run {where}"
            hint = f"pass the result so far as an argument, or {hint}"
        raise compile_error("Unsupported", message, call.origin.span, hint)
    return function
