"""Runs the benchmarks, and prints them as Markdown."""

import argparse
import os
import platform
import re
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import chart
import kernels
import laws
from race import select, table

import arrlang

RACES = {"kernels": kernels, "laws": laws}
SECTIONS = [*RACES, "memory", "latency", "scaling", "passes", "cluster"]
PACKAGES = ["llvmlite", "numpy", "scipy", "numba", "jax", "torch", "numexpr", "dask"]
SETTINGS = ("ARR_THREADS", "OMP_", "GOMP_", "OPENBLAS_", "MKL_", "NUMBA_", "XLA_", "MALLOC_")
LEGEND = """\
A peer's column is its time over Arr's, so above 1 Arr is faster. For a memory-bound row, GB/s is
Arr's rate over its arguments and result. Beside it are the rates at which all the cores read, and
copy, as many bytes."""


def processor() -> str:
    with suppress(OSError):
        details = Path("/proc/cpuinfo").read_text()
        if model := re.search(r"model name\s*: (.*)", details):
            vectors = [name for name in ("avx2", "avx512f") if name in details.split()]
            return ", ".join([model[1], *vectors])
    return platform.processor() or platform.machine()


def describe_machine() -> None:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    print(f"- {processor()}; {arrlang.get_threads()} threads; {memory:.0f} GiB")
    print(f"- {platform.system()} on {platform.machine()}; load average {os.getloadavg()[0]:.2f}")
    versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    print(f"- Arr {arrlang.__version__}, Python {platform.python_version()}, {versions}")
    for name, value in sorted(os.environ.items()):
        if name.startswith(SETTINGS):
            warning = ", which can slow NumPy" if name == "OPENBLAS_CORETYPE" else ""
            print(f"- `{name}={value}` is set{warning}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"a section ({', '.join(SECTIONS)}), or part of a row's name; by default, everything",
    )
    parser.add_argument(
        "--chart", type=Path, metavar="FILE.svg", help="draw the ratios against the fastest peer"
    )
    options = parser.parse_args()
    names = options.names or SECTIONS
    parts = [name for name in names if name not in SECTIONS]
    for part in parts:
        if not any(select(module.ROWS, [part]) for module in RACES.values()):
            parser.error(f"no section or row is named {part!r}")
    races = {
        section: rows
        for section, module in RACES.items()
        if (rows := module.ROWS if section in names else parts and select(module.ROWS, parts))
    }
    if options.chart and not races:
        parser.error("--chart needs rows of the kernels or the laws")
    if options.chart and not options.chart.parent.is_dir():
        parser.error(f"there is no folder {options.chart.parent}")

    print("## Machine\n")
    describe_machine()
    tables = {}
    for section, rows in races.items():
        print(f"\n## {section.title()}\n" + ("" if tables else f"\n{LEGEND}\n"))
        tables[section.title()] = table(rows, RACES[section].PEERS)
    if options.chart:
        chart.draw(tables, options.chart)
    for section in SECTIONS:
        if section in names and section not in RACES:
            print(f"\n## {section.title()}\n", flush=True)
            if subprocess.call([sys.executable, Path(__file__).with_name(f"{section}.py")]):
                raise SystemExit(f"The {section} benchmark failed.")


if __name__ == "__main__":
    main()
