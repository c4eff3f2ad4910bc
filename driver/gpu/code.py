"""From a request to the kernels and the host's code, by way of the disk cache."""

import re
from collections.abc import Mapping
from dataclasses import replace
from textwrap import indent

from ...backend import jit
from ...backend.codegen.functions import Unit
from ...backend.cuda.host import HostModule
from ...backend.cuda.kernels import DeviceModule, launches_in, ptx_of
from ...backend.cuda.program import DeviceCode
from ...lang.cache import cached
from ...lang.locks import cached_property
from ...lang.stack import deep
from ...loop_ir import nodes as loop
from ...loop_ir.printer import show
from ..cache_keys import Places, fingerprint_of, with_places, without_places
from ..compilation import GridCompilation
from ..machine_code import cache_key
from ..request import Request


class DeviceCompilation(GridCompilation):
    """`module` is the host's side, and `device` holds the kernels."""

    def __init__(self, request: Request) -> None:
        super().__init__(request, jit.host_target())

    @cached_property
    def names(self) -> dict[loop.Launch, str]:
        return kernel_names(self.loops, "arr")

    @cached_property
    def device(self) -> DeviceModule:
        return deep(DeviceModule, self.names)

    @cached_property
    def module(self) -> Unit:
        launches, failures = list(self.names), self.device.failures
        return deep(HostModule, self.loops, self.SYMBOL, self.target, launches, failures)

    def text(self, stage: str) -> str:
        match stage:
            case "llvm":
                return f"; The device\n\n{self.device.text}\n; The host\n\n{self.module.text}"
            case "asm":
                return ptx_of(self.device.text)
        return super().text(stage)


def kernel_names(function: loop.Function, stem: str) -> dict[loop.Launch, str]:
    return {launch: f"{stem}_{k}" for k, launch in enumerate(launches_in(function.body), 1)}


def code_of(request: Request) -> DeviceCode:
    meaning = fingerprint_of(request)

    def generate() -> tuple[DeviceCode, Places]:
        made = DeviceCompilation(request)
        interface, places = without_places(deep(lambda: made.interface), meaning)
        host, device = jit.object_code(made.llvm, made.target, jit.TIDY), made.device
        kernels = tuple(zip(made.names.values(), device.kernels, strict=True))
        return DeviceCode(interface, host, kernels, device.common, bool(device.failures)), places

    code, places = cached(f"cuda-{cache_key(request, meaning)}", generate)
    return replace(code, interface=with_places(code.interface, places, meaning))


def annotated_ptx(requests: Mapping[str, Request]) -> str:
    """One module of several functions' kernels, after comments that say how they are launched."""
    names: dict[loop.Launch, str] = {}
    plans = []
    for name, request in requests.items():
        function = DeviceCompilation(request).loops
        stem = re.sub(r"[^A-Za-z0-9]", lambda found: f"_{ord(found[0]):x}_", name)
        names |= kernel_names(function, stem)
        plans.append(deep(show, function, names))
    comments = indent("\n\n".join(plans), "// ", lambda _: True)
    ptx = ptx_of(deep(DeviceModule, names).text)
    return f"{comments}\n".encode("ascii", "backslashreplace").decode() + ptx
