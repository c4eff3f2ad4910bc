"""The kinds of CPU that a library has code for, and the system that it is to run on."""

from dataclasses import dataclass

from ...lang.diagnostics import ArrError, Diagnostic
from ...loop_ir.target import Target
from .. import jit

_ARCHITECTURES = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}

# Each level's name, CPU, bytes in a vector and whether it has FMA; in the order of `x86_levels.ll`.
_PORTABLE = {
    "x86_64": [
        ("baseline", "x86-64", 16, False),
        ("avx2", "x86-64-v3", 32, True),
        ("avx512", "x86-64-v4", 64, True),
    ],
    "aarch64": [("baseline", "generic", 16, True)],
}


@dataclass(frozen=True, slots=True)
class Platform:
    """`levels` go from the plainest CPU, which also runs the runtime, to the widest."""

    architecture: str
    system: str
    levels: dict[str, Target]

    @property
    def plainest(self) -> Target:
        return next(iter(self.levels.values()))

    @property
    def is_host(self) -> bool:
        return (self.architecture, self.system) == _parse(jit.host_target().triple)


def platform_for(triple: str | None, *, native: bool) -> Platform:
    """`triple` is as GCC or LLVM would write it, or None for this machine."""
    host = jit.host_target()
    architecture, system = _parse(triple or host.triple)
    full = f"{architecture}-{'apple' if system == 'darwin' else 'unknown'}-{system}"
    levels = {
        name: Target(full, cpu, "", vector_bytes, has_fma)
        for name, cpu, vector_bytes, has_fma in _PORTABLE[architecture]
    }
    platform = Platform(architecture, system, {"native": host} if native else levels)
    if native and not platform.is_host:
        raise _unsupported(f"this machine's CPU cannot run {triple}", "leave out `--cpu native`")
    return platform


def _parse(triple: str) -> tuple[str, str]:
    first, *rest = triple.split("-")
    if first in _ARCHITECTURES and "apple" in rest:
        return _ARCHITECTURES[first], "darwin"
    if first in _ARCHITECTURES and "linux" in rest and rest[-1] in ("linux", "gnu", "musl"):
        return _ARCHITECTURES[first], "linux-musl" if rest[-1] == "musl" else "linux-gnu"
    hint = "the targets are x86_64 and aarch64, each with -linux-gnu, -linux-musl or -apple-darwin"
    raise _unsupported(f"Arr cannot build for `{triple}`", hint)


def _unsupported(message: str, hint: str) -> ArrError:
    return ArrError(Diagnostic("UnsupportedTarget", message, None, hint))
