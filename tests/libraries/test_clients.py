"""Real programs in C, C++ and Haskell that call built libraries, on real and emulated CPUs."""

import ctypes
import platform
import re
import shutil
import sys
from pathlib import Path

import pytest
from sampling import full

from arrlang.backend.jit import host_target

HERE = Path(__file__).parent
EXAMPLES = HERE.parent.parent / "examples"
WIDEST = {16: "baseline", 32: "avx2", 64: "avx512"}[host_target().vector_bytes]

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these use Linux's tools")
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="this is not an x86-64")


@pytest.fixture(scope="module")
def client(kit, compile_client):
    return compile_client(HERE / "client.c", kit)


def test_a_c_client_runs_the_widest_code_that_the_cpu_has(client, tool):
    assert tool(client, "fork").split()[0] == WIDEST


def test_valgrind_finds_no_bad_access_and_no_memory_left(client, tool):
    strict = ["--leak-check=full", "--show-leak-kinds=all", "--errors-for-leak-kinds=all"]
    assert tool("valgrind", "--error-exitcode=9", "--fair-sched=try", *strict, client)


@on_x86
@pytest.mark.parametrize(("cpu", "level"), [("qemu64", "baseline"), ("Haswell", "avx2")])
def test_a_portable_library_suits_an_older_cpu(client, tool, cpu, level):
    assert tool("qemu-x86_64", "-cpu", cpu, client).split()[0] == level


@on_x86
def test_a_cross_build_runs_on_aarch64(arr_build, compile_client, tool, tmp_path):
    compiler, library = "aarch64-linux-gnu-gcc", tmp_path / "libkit.so"
    libc = Path(tool(compiler, "-print-file-name=libc.so.6").strip()).resolve()
    arr_build(HERE / "kit.arr", "-o", library, "--target", "aarch64-linux-gnu")
    program = compile_client(HERE / "client.c", library, compiler=compiler)
    assert tool("qemu-aarch64", "-L", libc.parent.parent, program).split()[0] == "baseline"


def test_a_library_unloads_with_its_threads(kit, tool, tmp_path):
    tool("cc", "-pthread", "-o", tmp_path / "unload", HERE / "unload.c", "-ldl")
    assert tool(tmp_path / "unload", kit) == "unloaded\n"


@pytest.fixture(scope="module")
def objects(arr_build, tmp_path_factory):
    """A folder with kit.o and guest.o, and their headers."""
    folder = tmp_path_factory.mktemp("objects")
    for name in "kit", "guest":
        output = folder / f"{name}.o"
        arr_build(HERE / f"{name}.arr", "-o", output, "--emit", "obj", "--cpu", "native")
    return folder


def test_a_library_that_lld_links_picks_the_widest_code(arr_build, tool, tmp_path):
    tool("ld.lld", "--version")
    library = tmp_path / "libone.so"
    (tmp_path / "one.arr").write_text("one :: Int\none = 1\n")
    arr_build(tmp_path / "one.arr", "-o", library, "--link=-fuse-ld=lld")
    level = ctypes.CFUNCTYPE(ctypes.c_char_p)(("one_arr_cpu", ctypes.CDLL(str(library))))
    assert level().decode() == WIDEST


@full
def test_a_library_that_lld_links_starts_and_unloads(objects, compile_client, tool, tmp_path):
    tool("ld.lld", "--version")
    library = objects / "libkit.so"
    tool("cc", "-fuse-ld=lld", "-shared", "-pthread", "-o", library, objects / "kit.o", "-lm")
    assert tool(compile_client(HERE / "client.c", library), "fork").split()[0] == "native"
    tool("cc", "-pthread", "-o", tmp_path / "unload", HERE / "unload.c", "-ldl")
    assert tool(tmp_path / "unload", library) == "unloaded\n"


@pytest.mark.parametrize(
    "linking",
    [["cc", "-fuse-ld=lld", "-Wl,--gc-sections"], ["musl-gcc", "-static"]],
    ids=["lld", "musl"],
)
@pytest.mark.parametrize(("client", "name"), [("client.c", "kit"), ("guest.c", "guest")])
def test_an_archive_works_in_any_program(objects, tool, tmp_path, linking, client, name):
    tool("ld.lld" if linking[0] == "cc" else linking[0], "--version")
    archive, program = tmp_path / "lib.a", tmp_path / "program"
    tool("ar", "rc", archive, objects / f"{name}.o")
    tool(*linking, "-I", objects, "-o", program, HERE / client, archive, "-pthread", "-lm")
    assert tool(program).split()[0] == "native"


@pytest.mark.parametrize("target", ["x86_64-linux-musl", "aarch64-linux-gnu"])
@pytest.mark.parametrize("emit", ["obj", "llvm", "asm"])
def test_every_output_has_its_constructor_where_all_linkers_look(arr_build, tmp_path, target, emit):
    (tmp_path / "one.arr").write_text("one :: Int\none = 1\n")
    arr_build(tmp_path / "one.arr", "-o", tmp_path / "out", "--emit", emit, "--target", target)
    output = (tmp_path / "out").read_bytes()
    assert b".init_array" in output and b".fini_array" in output and b"ctors" not in output


def test_a_library_shows_only_its_own_names_and_needs_only_libc_and_libm(kit, tool):
    symbols = tool("nm", "-D", "--defined-only", "--format=just-symbols", kit).split()
    assert "kit_dot" in symbols
    assert [symbol for symbol in symbols if not symbol.startswith("kit_")] == []
    needed = re.findall(r"NEEDED.*\[(\w+)\.so", tool("readelf", "--dynamic", kit))
    assert sorted(needed) == ["libc", "libm"]


@pytest.mark.parametrize("emit", ["so", "obj"])
def test_two_libraries_share_a_cpp_program(arr_build, compile_client, tool, tmp_path, emit):
    files = [tmp_path / f"lib{name}.{'so' if emit == 'so' else 'o'}" for name in ("one", "arr")]
    for factor, file in enumerate(files, 2):
        source = tmp_path / "scale.arr"
        source.write_text(f"f :: [Complex Double] -> Complex Double\nf zs = {factor} * head zs\n")
        arr_build(source, "-o", file, "--emit", emit)
    (tmp_path / "both.cpp").write_text("""
        #include <iostream>
        #include <vector>
        #include "one.h"
        #include "one.h"
        #include "arr.h"
        int main() {
            std::vector<std::complex<double>> zs{{1, 2}}, none;
            std::complex<double> a, b;
            arr_set_threads(1);
            std::cout << one_f(1, zs.data(), &a) << arr_f(1, zs.data(), &b) << a << b;
            std::cout << one_f(0, none.data(), &a);
            std::cout << (*one_error() != 0) << (*arr_error() != 0);
        }
    """)
    program = compile_client(tmp_path / "both.cpp", *files, compiler="c++")
    assert tool(program) == "00(2,4)(3,6)110"


@pytest.mark.parametrize(("language", "compiler"), [("c", "cc"), ("haskell", "ghc")])
def test_an_example_prints_what_it_promises(tool, tmp_path, language, compiler):
    tool(compiler, "--version")
    for folder in {"c", language}:
        shutil.copytree(EXAMPLES / folder, tmp_path / folder)
    arr = f"ARR={sys.executable} -m arrlang"
    output = tool("make", "--silent", "--no-print-directory", arr, cwd=tmp_path / language)
    assert "dot: 30.0\npositives: 1.0 3.0\n" in output
    assert re.search(r"stats\.arr:\d+:\d+: error", output)
