"""From objects to a shared library, through the system's C compiler."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ...lang.diagnostics import ArrError, Diagnostic
from .targets import Platform


def find_linker(platform: Platform) -> list[str]:
    """The command in `CC`; or else `cc`, or GCC's usual name for a cross compiler."""
    default = "cc" if platform.is_host else f"{platform.architecture}-{platform.system}-gcc"
    command = shlex.split(os.environ.get("CC", "")) or [default]
    if not shutil.which(command[0]):
        message = f"linking a shared library needs a C compiler, and `{command[0]}` was not found"
        hint = "install one, or name yours in CC; `--emit obj` needs none"
        raise ArrError(Diagnostic("MissingLinker", message, None, hint))
    return command


def link(
    linker: Sequence[str],
    platform: Platform,
    objects: Sequence[Path],
    output: Path,
    symbols: Sequence[str],
    extras: Sequence[str],
) -> None:
    """Exports `symbols` alone, whatever `extras` define. Leaves a scratch file beside them."""
    listing = objects[0].with_suffix(".exports")
    if platform.system == "darwin":
        listing.write_text("".join(f"_{symbol}\n" for symbol in symbols), encoding="ascii")
        options = ["-exported_symbols_list", listing, "-install_name", f"@rpath/{output.name}"]
    else:
        listing.write_text(f"{{ global: {'; '.join(symbols)}; local: *; }};", encoding="ascii")
        options = ["--version-script", listing, "-soname", output.name, "-z", "defs"]
    passed_on = [word for option in options for word in ("-Xlinker", option)]
    flags = ["-shared", "-fPIC", "-pthread", *passed_on]
    command = [str(word) for word in (*linker, *flags, "-o", output, *objects, *extras, "-lm")]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        message = f"`{linker[0]}` could not link the library:\n{done.stderr.rstrip()}"
        hint = "a `foreign import` from outside libc and libm needs `--link`, as in `--link -lgsl`"
        raise ArrError(
            Diagnostic("LinkFailed", message, None, hint if "ndefined" in message else None)
        )
