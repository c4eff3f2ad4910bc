"""A GPU cannot call C."""

from ..lang.diagnostics import compile_error
from ..lang.source import Span
from .nodes import Block, Call, DoWhile, Each, Function, blocks


def refuse_foreign_calls(function: Function, span: Span) -> Function:
    """The error points at the innermost loop around the call, or else at `span`."""

    def visit(block: Block, span: Span) -> None:
        for statement in block.statements:
            match statement:
                case Call(callee=str(symbol)):
                    message = f"the C function `{symbol}` cannot run on a GPU"
                    hint = "write it in Arr, or use the device `cpu`"
                    raise compile_error("Unsupported", message, span, hint)
                case Each(origins=[origin, *_]) | DoWhile(origin=origin):
                    inner = origin.span
                case _:
                    inner = span
            for body in blocks(statement):
                visit(body, inner)

    visit(function.body, span)
    return function
