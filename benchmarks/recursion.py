"""Scalar recursion against the same functions in C, compiled with `cc -O2`."""

import ctypes
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from passes import ratio

import arrlang

FOLDER = Path(__file__).parent
ARGUMENTS = {
    "fib": 35,
    "ackermann": 9,
    "tak": 9,
    "binomial": 25,
    "female": 90,
    "longestChain": 50_000,
    "simpson": 21,
    "partitions": 65,
}


def in_c() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, library = FOLDER / "peers" / "recursion.c", Path(folder, "recursion.so")
        options = "-O2", "-fPIC", "-fno-semantic-interposition", "-shared"
        subprocess.run([os.environ.get("CC", "cc"), *options, source, "-o", library], check=True)
        return ctypes.CDLL(str(library))


def main() -> None:
    module, peer = arrlang.load(FOLDER / "recursion.arr"), in_c()
    print("| Function | Arr's time over C's |\n|---|--:|")
    for name, argument in ARGUMENTS.items():
        ours, theirs = (
            partial(module[name], argument),
            partial(peer[name], ctypes.c_int64(argument)),
        )
        theirs.func.restype = ctypes.c_double if isinstance(ours(), float) else ctypes.c_int64
        if abs(ours() - theirs()) > 1e-12:
            raise SystemExit(f"`{name}` gives {ours()}, and C {theirs()}.")
        print(f"| `{name}` | {ratio([ours, theirs]):.2f} |", flush=True)


if __name__ == "__main__":
    main()
