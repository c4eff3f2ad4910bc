"""What the user is told when something goes wrong. It is never a traceback."""

from ..lang.diagnostics import ArrError
from ..lang.faults import explained


def describe(error: BaseException) -> str:
    match error:
        case ArrError():
            return str(error)
        case KeyboardInterrupt():
            return "interrupted"
    return str(explained(error))
