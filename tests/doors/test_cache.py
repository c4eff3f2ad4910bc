"""Compiled code on disk: used when it is right, and never an error when it is not."""

import os

import pytest

import arrlang
from arrlang.driver import machine_code
from arrlang.lang.cache import evict

SOURCE = "at :: [Int] -> Int -> Int\nat xs i = xs ! i"


@pytest.fixture
def compilations(tmp_path, monkeypatch):
    """The requests that were compiled, in a cache of the test's own."""
    arrlang.compile(SOURCE)  # the library is checked once in a process, with the shared cache
    monkeypatch.setenv("ARR_CACHE_DIR", str(tmp_path / "cache"))
    requests = []
    compilation_of = machine_code.compilation_of
    monkeypatch.setattr(
        machine_code, "compilation_of", lambda r: requests.append(r) or compilation_of(r)
    )
    return requests


def test_code_and_its_errors_come_from_the_cache(compilations):
    assert arrlang.compile(SOURCE).at([4, 5], 1) == 5
    with pytest.raises(arrlang.RunError, match=r"xs ! i"):
        arrlang.compile(SOURCE).at([4, 5], 2)
    assert len(compilations) == 1


def test_the_text_the_types_and_the_options_are_in_the_key(compilations):
    assert arrlang.function("(+ 1)")(1) == 2
    assert arrlang.function("(+ 2)")(1) == 3
    assert arrlang.function("(+ 2)")(0.5) == 2.5
    assert arrlang.function("(+ 2)", schedule="lexical")(1) == 3
    assert len(compilations) == 4


def test_a_damaged_entry_is_a_miss(compilations, tmp_path):
    arrlang.function("negate")(1)
    (entry,) = tmp_path.rglob("code-*")
    entry.write_bytes(entry.read_bytes()[:-20])
    assert arrlang.function("negate")(1) == -1 and len(compilations) == 2


def test_a_folder_that_cannot_be_made_is_a_miss(compilations, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    assert arrlang.function("negate")(1) == -1


def test_the_oldest_entries_are_evicted(compilations, tmp_path):
    for number in range(3):
        arrlang.evaluate(f"{number} + 1000")
    entries = list(tmp_path.rglob("code-*"))
    for age, entry in enumerate(entries):
        os.utime(entry, (1000 - age, 1000 - age))
    evict(sum(entry.stat().st_size for entry in entries) - 1)
    assert [entry.exists() for entry in entries] == [True, True, False]
