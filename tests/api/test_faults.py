"""Whatever fails behind a public function reaches its caller as an `ArrError`."""

import pickle
import signal
import time
from functools import partial

import dask.array as da
import numpy as np
import pytest

import arrlang
from arrlang.backend import jit
from arrlang.backend.entry import interpreter
from arrlang.driver import compilation, library_build
from arrlang.driver.api import read_program
from arrlang.driver.request import Options
from arrlang.frontend import api
from arrlang.lang import host

XS = np.arange(4.0)
SOURCE = "f :: [Double] -> Double\nf xs = sum xs + 7041"


def broken(*_, **__):
    raise IndexError("tuple index out of range")


def fresh(device="cpu"):
    return arrlang.function(r"\xs -> sum xs + 7041", device=device)


def assert_is_a_bug(call):
    with pytest.raises(arrlang.ArrError, match=r"(?s)IndexError: tuple.*bug in Arr's") as caught:
        call()
    assert (caught.value.code, type(caught.value.__cause__)) == ("CompilerBug", IndexError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_fault_in_a_pass_is_a_compiler_bug_at_every_entry_point(monkeypatch, tmp_path):
    (file := tmp_path / "f.arr").write_text(SOURCE)
    stored = pickle.dumps(arrlang.compile(SOURCE + " + 1"))
    monkeypatch.setattr(compilation, "specialise", broken)
    for call in [
        lambda: arrlang.compile(SOURCE),
        lambda: arrlang.load(file),
        lambda: arrlang.evaluate("sum xs + 7041", xs=XS),
        lambda: fresh()(XS),
        lambda: fresh()(XS, out=np.zeros(())),
        lambda: fresh()(da.from_array(XS, chunks=2)),
        lambda: fresh().ir("loop"),
        lambda: fresh().report(XS),
        lambda: fresh("cuda").ir("asm"),
        lambda: fresh("cuda").report(XS),
        lambda: library_build.build_ptx(read_program(file), Options(), tmp_path / "f.ptx"),
    ]:
        assert_is_a_bug(call)
    monkeypatch.setattr(api, "check_expression", broken)
    monkeypatch.setattr(api, "check_sources", broken)
    assert_is_a_bug(fresh)
    assert_is_a_bug(lambda: pickle.loads(stored))


def test_a_fault_on_a_worker_is_a_compiler_bug(monkeypatch):
    lazy = arrlang.evaluate("sum xs + 7042", xs=da.from_array(XS, chunks=2))
    monkeypatch.setattr(jit, "object_codes", broken)
    assert_is_a_bug(lazy.compute)


@pytest.mark.parametrize(
    ("call", "also"),
    [
        (lambda: arrlang.compile(), TypeError),
        (lambda: arrlang.compile("x = 1", devise="cpu"), TypeError),
        (lambda: arrlang.compile("x = 1", device=[]), ValueError),
        (lambda: arrlang.compile("x = 1").y, AttributeError),
        (lambda: arrlang.compile("x = 1")[[]], KeyError),
        (lambda: arrlang.load(None), TypeError),
        (lambda: arrlang.load("a\0.arr"), ValueError),
        (lambda: arrlang.evaluate(["1"]), TypeError),
        (lambda: arrlang.set_threads(1.5), TypeError),
        (lambda: fresh()(XS, self=1), TypeError),
        (lambda: fresh().ir("wasm"), ValueError),
        (lambda: fresh().report(measure=True), ValueError),
        (lambda: fresh()(type("Odd", (), {"__array__": broken})()), TypeError),
        (lambda: fresh()(type("Odd", (), {"__dlpack_device__": broken})()), TypeError),
    ],
)
def test_a_callers_mistake_is_also_the_exception_that_python_would_raise(call, also):
    with pytest.raises(arrlang.ArrError) as caught:
        call()
    assert isinstance(caught.value, also) and caught.value.code != "CompilerBug"


def test_a_value_too_large_or_too_deep_is_no_bug():
    deep = ()
    for _ in range(5000):
        deep = (1, deep)
    for value, code in (
        (deep, "LimitExceeded"),
        (range(2**60), "OutOfMemory"),
        (range(2**64), "OutOfMemory"),
    ):
        with pytest.raises(arrlang.ArrError, match=code):
            arrlang.evaluate("x", x=value)


@pytest.mark.parametrize("class_", [KeyboardInterrupt, TimeoutError, ValueError])
def test_what_a_signals_handler_raises_stays_itself(monkeypatch, class_):
    def handle(class_, *_):
        raise class_

    def slow(*_):
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        for _ in range(1000):
            time.sleep(0.01)

    monkeypatch.setattr(api, "check_module", slow)
    previous = signal.signal(signal.SIGALRM, partial(handle, class_))
    try:
        for call in (
            lambda: arrlang.compile(SOURCE),
            lambda: fresh()(type("Slow", (), {"__array__": slow})()),
        ):
            with pytest.raises(class_) as caught:
                call()
            assert type(caught.value) is class_
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_an_interpreter_with_other_objects_is_refused(monkeypatch):
    samples = [(what, x, offset + 8, *rest) for what, x, offset, *rest in interpreter._samples()]
    for sample in samples[:2]:
        monkeypatch.setattr(interpreter, "_samples", partial(list, [sample]))
        with pytest.raises(arrlang.ArrError, match=f"UnsupportedPython.*{sample[0]}"):
            interpreter.measured_constants()
    monkeypatch.setattr(host, "_MACHINES", ())
    with pytest.raises(arrlang.ArrError, match="UnsupportedPython"):
        host.check_host()
