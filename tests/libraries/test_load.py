"""`arrlang.load` of a built library, whose functions behave as its source's do."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import arrlang
from arrlang.backend.library import manifest
from arrlang.frontend.printer import show_type

HERE = Path(__file__).parent
XS = np.sin(np.arange(1000.0))


@pytest.fixture(scope="module")
def library(kit):
    return arrlang.load(kit)


@pytest.fixture(scope="module")
def source():
    return arrlang.load(HERE / "kit.arr")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("dot", (XS, XS)),
        ("positives", ([1, -2, 3],)),
        ("range", (XS,)),
        ("within", ((0, 0.5), True, XS)),
        ("turn", (1j, XS.astype(np.complex64))),
        ("halve", (0.5, XS.astype(np.float16))),
        ("table", (2, 200)),
    ],
)
def test_a_function_gives_what_its_source_gives(library, source, name, arguments):
    expected = source[name](*arguments)
    for _ in ("through Python", "natively"):
        found = library[name](*arguments)
        assert repr(found) == repr(expected)
        np.testing.assert_equal(found, expected)


def test_arrays_of_any_layout_are_taken(library):
    a = np.arange(12, dtype=np.float32).reshape(3, 4)
    for view in [a, a.T, a[::-1, ::2]] * 2:
        assert library.rowSums(view).tolist() == view.sum(axis=1).tolist()
    xs = np.arange(50, dtype=np.int32)
    assert library.backwards(xs, out=xs) is xs
    assert xs.tolist() == list(range(49, -1, -1))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("pick", (XS, [0, 1000])), ("pick", (XS, XS)), ("pick", (XS,)), ("table", (1 << 50, 1))],
)
def test_an_error_reads_as_its_sources_does(library, source, name, arguments):
    with pytest.raises(arrlang.ArrError) as expected:
        source[name](*arguments)
    with pytest.raises(expected.type) as found:
        library[name](*arguments)
    assert (str(found.value), found.value.line) == (str(expected.value), expected.value.line)


def test_a_function_describes_itself_and_pickles(library, source):
    assert isinstance(library, arrlang.Module)
    assert isinstance(library.dot, arrlang.Function)
    assert list(library) == [name for name in source if name != "twice"]
    assert (repr(library.dot), library.dot.__doc__) == (repr(source.dot), source.dot.__doc__)
    assert pickle.loads(pickle.dumps(library.dot))([2], [3]) == 6
    assert pickle.loads(pickle.dumps(library)).dot([2], [4]) == 8


def test_what_needs_the_source_says_so(library):
    with pytest.raises(arrlang.ArrError, match="load the source file"):
        library.dot.report()
    with pytest.raises(arrlang.ArgumentError, match="`ys` is one number"):
        library.dot(XS, 2.0)


def test_a_rebuilt_library_loads_beside_its_old_self(build):
    old = arrlang.load(build("answer :: Int\nanswer = 1"))
    new = arrlang.load(build("answer :: Int\nanswer = 2"))
    assert (old.answer(), new.answer()) == (1, 2)


def test_a_long_call_obeys_the_thread_limit_and_ctrl_c(kit, tmp_path, run_python):
    shutil.copy(kit, tmp_path / "renamed.so.1")
    script = """
        import os, signal, threading
        import numpy as np
        import arrlang
        kit = arrlang.load("renamed.so.1")
        arrlang.set_threads(5)
        before = set(os.listdir("/proc/self/task"))  # of which one may be about to end
        kit.collatz(np.arange(1, 1_000_000))
        print(len(set(os.listdir("/proc/self/task")) - before))
        try:
            # The timer's thread can only run if the endless call has let go of the GIL.
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
            kit.collatz([0])
        except KeyboardInterrupt:
            print(kit.collatz([6]))
    """
    if not Path("/proc/self/task").exists():
        pytest.skip("threads are counted through /proc")
    assert run_python(script).split() == ["4", "[8]"]


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda image: b"", "not a library that `arr build` made"),
        (lambda image: image.replace(b'"prefix"', b'"suffix"'), "or is damaged"),
        (lambda image: image[:-100], "its end is missing"),
        (lambda image: image.replace(b'"format":1', b'"format":9'), "a later release"),
        (lambda image: image.replace(b"unknown-linux-gnu", b"apple-darwin-0000"), "built for"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused(kit, tmp_path, spoil, expected):
    (tmp_path / "libbad.so").write_bytes(spoil(kit.read_bytes()))
    with pytest.raises(arrlang.ArrError, match=expected):
        arrlang.load(tmp_path / "libbad.so")


# Libraries with this manifest exist, so it is never to be edited.
FORMAT_1 = (
    b'\xffArr library\xff{"format":1,"module":"M","prefix":"m","triple":"x86_64-unknown-linux-gnu",'
    b'"functions":[{"name":"f","type":{"from":{"array":{"complex":"Float"}},"to":{"tuple":["Int64",'
    b'{"record":"Box","module":"M","arguments":["Bool"],"fields":["Bool"],"constructor":"Box",'
    b'"labels":["open"]}]}},"signature":"T","parameters":["zs"],"comment":"Opens."}],'
    b'"failures":[{"code":"Oops","text":["index ","!"],"place":{"file":"m.arr","line":3,"column":8,'
    b'"length":2,"text":"f zs = zs"},"hint":null}]}\0'
)


def test_format_1_stays_readable():
    found = manifest.read(b"before" + FORMAT_1 + b"after")
    [function], [failure] = found.functions, found.failures
    assert show_type(function.type) == "[Complex Float] -> (Int, Box Bool)"
    assert (found.prefix, function.name, function.parameters) == ("m", "f", ("zs",))
    assert (str(failure.span), failure.span.text) == ("m.arr:3:8", "zs")
    assert failure.message([7]) == "index 7!"
    assert manifest.read(manifest.write(found)) == found


def test_a_library_exports_a_gradient_but_has_no_source_for_another(build):
    source = """import Diff
energy :: [Double] -> Double
energy xs = sum (map sin xs)
force :: [Double] -> [Double]
force = grad energy
"""
    built = arrlang.load(build(source))
    np.testing.assert_allclose(built.force(XS), np.cos(XS), 1e-14)
    with pytest.raises(arrlang.ArrError, match="only the machine code of `energy`"):
        arrlang.grad(built.energy)
