"""What the user is told when something goes wrong. It is never a traceback."""

from ..lang.diagnostics import ArrError


def describe(error: BaseException) -> str:
    match error:
        case ArrError():
            return str(error)
        case KeyboardInterrupt():
            return "interrupted"
        case MemoryError():
            return "error[OutOfMemory]: there is not enough memory"
    return (
        f"error[CompilerBug]: {type(error).__name__}: {error}\n"
        "hint: this is a fault in Arr; please report it"
    )
