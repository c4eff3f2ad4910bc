"""Which kind of function serves each device."""

from ..lang.locks import IMPORTS
from ..lang.threads import with_room
from .function import Function
from .origins import Origin
from .request import Options

DEVICES = ("cpu", "cuda")


@with_room
def make_function(origin: Origin, options: Options) -> Function:
    if options.device == "cpu":
        return Function(origin, options)
    with IMPORTS:
        from .gpu.function import DeviceFunction
    return DeviceFunction(origin, options)
