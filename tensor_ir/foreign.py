"""A GPU cannot call C."""

from ..lang.diagnostics import compile_error
from ..lang.source import Span
from .nodes import Block, Call, DoWhile, Each, Function, every, walk


def refuse_foreign_calls(function: Function, span: Span) -> Function:
    """The error points at the innermost loop around the call, or else at `span`."""
    for call in (s for s in every(Call, function.body) if isinstance(s.callee, str)):
        for loop in (s for s in walk(function.body) if isinstance(s, Each | DoWhile)):
            if call in walk(Block([loop])):
                span = (loop.origins[0] if isinstance(loop, Each) else loop.origin).span
        message = f"the C function `{call.callee}` cannot run on a GPU"
        hint = "write it in Arr, or use the device `cpu`"
        raise compile_error("Unsupported", message, span, hint)
    return function
