"""Compiled code on disk: used when it is right, and never an error when it is not."""

import os

import pytest
from prompt_toolkit.history import InMemoryHistory

import arrlang
from arrlang.cli.repl import terminal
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


def test_an_edited_import_is_seen_however_deep_and_however_quick(compilations, tmp_path):
    (tmp_path / "main.arr").write_text("import Near\nanswer = near")
    (tmp_path / "Near.arr").write_text("module Near where\nimport Far\nnear = far + 1")
    for digit in 1, 2, 1:
        (tmp_path / "Far.arr").write_text(f"module Far where\nfar = {digit}")
        os.utime(tmp_path / "Far.arr", (1000, 1000))  # the same length, at the same time
        assert arrlang.load(tmp_path / "main.arr").answer() == digit + 1
    assert len(compilations) == 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored, _: b"",
        lambda stored, _: stored[:20],
        lambda stored, _: stored[:-20],
        lambda stored, _: bytes(len(stored)),
        lambda stored, _: stored.replace(b"\x7fELF", b"\x7fELG").replace(b"arr_main", b"arr_maim"),
        lambda _, other: other,
    ],
    ids=["empty", "half a checksum", "short", "zeros", "a few bits", "another entry"],
)
def test_a_damaged_entry_is_a_miss_and_is_mended(compilations, tmp_path, damage):
    arrlang.function("negate")(1)
    (entry,) = tmp_path.rglob("code-*")
    arrlang.function("abs")(1)
    (other,) = set(tmp_path.rglob("code-*")) - {entry}
    entry.write_bytes(damage(entry.read_bytes(), other.read_bytes()))
    assert [arrlang.function("negate")(1) for _ in range(2)] == [-1, -1]
    assert len(compilations) == 3


def test_a_folder_that_cannot_be_made_is_a_miss(compilations, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    assert arrlang.function("negate")(1) == -1


def test_an_entry_that_cannot_be_replaced_is_a_miss(compilations, tmp_path):
    arrlang.function("negate")(1)
    (entry,) = tmp_path.rglob("code-*")
    entry.unlink()
    entry.mkdir()
    assert arrlang.function("negate")(1) == -1
    assert list(entry.parent.iterdir()) == [entry]


def test_a_full_disk_loses_nothing_and_leaves_no_draft(run_python, tmp_path):
    """A limit on the size of files stops even root, halfway through a write."""
    script = """
        import os, resource
        from arrlang.lang.cache import cached

        cached("old", lambda: "kept")
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        print(len(cached("new", lambda: bytes(99999))), cached("old", str), *os.listdir("cache"))
    """
    assert run_python(script, ARR_CACHE_DIR="cache") == "99999 kept old.arrcache"


def test_readers_see_whole_entries_while_processes_write_and_evict(run_python):
    script = """
        import os
        from arrlang.lang import cache

        def race(writer):
            for step in range(150):
                key = step % 3
                value = cache.cached(f"entry-{key}", lambda: bytes([key, writer]) * 50_000)
                assert value == bytes([key, value[1]]) * 50_000
                cache.evict(150_000)

        def read_whole(path, read=cache._read):
            try:
                return read(path)
            except ValueError:  # the checksum would hide a write that was not atomic
                os._exit(1)

        cache._read = read_whole
        for writer in range(4):
            if os.fork() == 0:
                race(writer)
                os._exit(0)
        print([os.wait()[1] for _ in range(4)], [n for n in os.listdir("cache") if "draft" in n])
    """
    assert run_python(script, ARR_CACHE_DIR="cache") == "[0, 0, 0, 0] []"


def test_the_oldest_entries_are_evicted(compilations, tmp_path):
    for number in range(3):
        arrlang.evaluate(f"{number} + 1000")
    entries = list(tmp_path.rglob("code-*"))
    for age, entry in enumerate(entries):
        os.utime(entry, (1000 - age, 1000 - age))
    evict(sum(entry.stat().st_size for entry in entries) - 1)
    assert [entry.exists() for entry in entries] == [True, True, False]


def test_a_user_without_a_home_has_no_cache_and_no_history(monkeypatch, tmp_path):
    def unknown(user):
        raise KeyError(user)

    for name in "HOME", "ARR_CACHE_DIR", "XDG_CACHE_HOME", "XDG_STATE_HOME":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", unknown)
    monkeypatch.chdir(tmp_path)
    assert arrlang.evaluate("x + 7043", x=1) == 7044
    assert isinstance(terminal._history(), InMemoryHistory)
    assert not [*tmp_path.iterdir()]


def test_only_a_change_of_meaning_compiles_again(compilations):
    assert arrlang.compile(SOURCE).at([4, 5], 1) == 5
    edited = "-- A comment.\nother = 7\n\n" + SOURCE.replace(" = ", " =\n   ")
    with pytest.raises(arrlang.RunError, match=r"xs ! i") as caught:
        arrlang.compile(edited).at([4, 5], 2)
    assert (caught.value.line, len(compilations)) == (6, 1)
    for k in 0, 1:
        assert arrlang.compile(SOURCE + f" + other\nother = {k}").at([4, 5], 1) == 5 + k
