"""From a request to loaded code, by way of the disk cache."""

from ..backend import jit
from ..backend.abi import Interface
from ..backend.entry.executable import Executable
from ..backend.entry.tables import Nesting
from ..frontend.fingerprint import Fingerprint
from ..lang.cache import cached
from ..lang.signature import OTHER_VERSION
from ..lang.stack import deep
from .cache_keys import Places, fingerprint_of, key_of, with_places, without_places
from .compilation import Compilation
from .request import Request


def compilation_of(request: Request) -> Compilation:
    return Compilation(request, jit.host_target())


def assembly_of(request: Request) -> str:
    module = compilation_of(request).module
    return jit.assembly(module.text, module.target, module.speed_level)


def cache_key(request: Request, meaning: Fingerprint) -> str:
    return key_of(request, meaning, jit.host_target(), jit.VERSION)


def executable_of(request: Request, nesting: Nesting) -> Executable:
    """A request with shapes takes whichever versions are in the cache."""
    meaning = fingerprint_of(request)

    def generate() -> tuple[list[bytes], Interface, Places]:
        compilation = compilation_of(request)
        # In one turn, so that a fork finds no stage half made.
        module, interface = deep(lambda: (compilation.module, compilation.interface))
        code = jit.objects_in_parts(module.text, module.target, module.speed_level)
        return code, *without_places(interface, meaning)

    def serves(entry: tuple[list[bytes], Interface, Places]) -> bool:
        return bool(request.shapes) or OTHER_VERSION not in entry[1].failures

    code, interface, places = cached(f"code-{cache_key(request, meaning)}", generate, serves)
    return Executable(code, with_places(interface, places, meaning), nesting)
