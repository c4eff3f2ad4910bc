"""Pickles are stored, so those of earlier releases must go on opening."""

import pickle
import pickletools
from pathlib import Path

import pytest

import arrlang
from arrlang.driver.unpickling import FORMAT

SOURCE = "data P = P { x :: Int }\nmake n = P (n + 1)"


@pytest.fixture(scope="module")
def objects():
    module = arrlang.compile(SOURCE, schedule="lexical")
    return [module, module.make, arrlang.function("(* 3)"), module.make(1)]


def check(module, make, triple, record):
    assert (module.make(1).x, make(2).x, triple(2), repr(record)) == (2, 3, 6, "P(x=2)")


def test_format_1_still_opens():
    check(*pickle.loads((Path(__file__).parent / "format-1.pickle").read_bytes()))


def test_a_pickle_names_nothing_inside_the_compiler(objects):
    stored = pickle.dumps(objects, protocol=2)
    named = {argument for op, argument, _ in pickletools.genops(stored) if op.name == "GLOBAL"}
    assert named == {"arrlang _restore"}
    check(*pickle.loads(stored))


def test_a_later_format_is_refused(objects, monkeypatch):
    monkeypatch.setattr("arrlang.driver.pickling.FORMAT", FORMAT + 1)
    stored = pickle.dumps(objects[0])
    monkeypatch.undo()
    with pytest.raises(pickle.UnpicklingError, match="later release"):
        pickle.loads(stored)


def test_an_error_crosses_to_another_process():
    with pytest.raises(arrlang.RunError) as caught:
        arrlang.evaluate("div 1 x", x=0)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert type(copy) is arrlang.RunError and str(copy) == str(caught.value)
