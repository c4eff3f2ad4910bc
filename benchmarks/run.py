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
import programs
import spellings
from peers import futhark
from race import Source, select, sources, table

import arrlang

RACES = {"kernels": kernels, "laws": laws}
FOLDERS = {
    "problems": programs,
    "applications": programs,
    "gradients": programs,
    "library": programs,
    "spellings": spellings,
}
ROWS = {name: module.ROWS for name, module in RACES.items()} | {
    name: sources(name) for name in FOLDERS
}
SECTIONS = [*ROWS, "memory", "latency", "scaling", "recursion", "compiling", "passes", "cluster"]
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
    print(f"- Futhark {futhark.version()}" if futhark.COMMAND else "- no `futhark` is on the PATH")
    for name, value in sorted(os.environ.items()):
        if name.startswith(SETTINGS):
            warning = ", which can slow NumPy" if name == "OPENBLAS_CORETYPE" else ""
            print(f"- `{name}={value}` is set{warning}")


def check(chosen: dict[str, list[Source]]) -> None:
    faults = 0
    for section, rows in chosen.items():
        for row in rows:
            fault = FOLDERS[section].fault(row)
            print(f"{row.kernel}: {fault or 'right'}", flush=True)
            faults += fault is not None
    if faults:
        raise SystemExit(f"{faults} failed.")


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
    parser.add_argument(
        "--check", action="store_true", help=f"only check the answers of {', '.join(FOLDERS)}"
    )
    options = parser.parse_args()
    names = options.names or (list(FOLDERS) if options.check else SECTIONS)
    parts = [name for name in names if name not in SECTIONS]
    for part in parts:
        if not any(select(rows, [part]) for rows in ROWS.values()):
            parser.error(f"no section or row is named {part!r}")
    chosen = {
        section: rows
        for section, every in ROWS.items()
        if (rows := every if section in names else parts and select(every, parts))
    }
    if options.chart and (options.check or not chosen.keys() - {"spellings"}):
        parser.error("--chart needs rows that race against peers")
    if options.chart and not options.chart.parent.is_dir():
        parser.error(f"there is no folder {options.chart.parent}")
    if options.check:
        if not chosen.keys() & FOLDERS:
            parser.error(f"--check needs rows of {', '.join(FOLDERS)}")
        check({section: rows for section, rows in chosen.items() if section in FOLDERS})
        return

    print("## Machine\n")
    describe_machine()
    tables, faults = {}, []
    for section, rows in chosen.items():
        print(f"\n## {section.title()}\n")
        if section in RACES:
            if not tables:
                print(LEGEND, end="\n\n")
            tables[section.title()] = table(rows, RACES[section].PEERS)
        elif section == "spellings":
            spellings.table(rows)
        else:
            results, failed = programs.table(rows)
            faults += failed
            if results:
                tables[section.title()] = results
    if options.chart and tables:
        chart.draw(tables, options.chart)
    for section in SECTIONS:
        if section in names and section not in ROWS:
            print(f"\n## {section.title()}\n", flush=True)
            if subprocess.call([sys.executable, Path(__file__).with_name(f"{section}.py")]):
                raise SystemExit(f"The {section} benchmark failed.")
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
