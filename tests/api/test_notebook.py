"""Cells that build on each other, in a real Jupyter kernel."""

import os
import pickle

import pytest
from jupyter_client.manager import start_new_kernel


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebook")


@pytest.fixture(scope="module")
def run(folder):
    """Runs cells, and gives all that the last of them shows."""
    settings = os.environ | {"IPYTHONDIR": str(folder), "JUPYTER_RUNTIME_DIR": str(folder)}
    manager, client = start_new_kernel(cwd=folder, env=settings, startup_timeout=120)

    def one(cell):
        shown = []

        def note(message):
            content = message["content"]
            shown.extend([content.get("text", ""), content.get("data", {}).get("text/plain", "")])
            shown.extend(content.get("traceback", []))

        client.execute_interactive(cell, output_hook=note, timeout=120)
        return "".join(shown).strip()

    def run(*cells):
        assert [one(cell) for cell in cells[:-1]] == [""] * len(cells[:-1])
        return one(cells[-1])

    run("%load_ext arrlang\nimport pickle, numpy as np")
    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_cells_follow_an_edited_one(run):
    cells = "%%arr\nk = 1", "%%arr\nf x = x + k + sum []", "%%arr\ng x = 2 * f x"
    assert run(*cells, "old = g; g(1)") == "4"
    assert run("%%arr\nk = 10\nsum _ = True", "g(1), old(1)") == "(22, 4)"
    assert run("%%arr\nk = 20\nh = f 1", "h()") == "21"
    assert run("%%arr\nk = f 1", "k(), f(0)") == "(21, 21)"
    assert run("f = 'mine'", "%%arr\nk = 0", "f, g(1)") == "('mine', 2)"


def test_a_cell_keeps_its_own_definitions(run):
    cells = "%%arr\nstep = 1\nup x = x + step", "%%arr\nstep = 2", "%%arr other\nstep = 3"
    assert run(*cells, "a = %arr step\nup(0), a, other.step()") == "(1, 2, 3)"


def test_an_error_loses_nothing(run):
    run("%%arr\nn = 1 :: Int", "%%arr\nm = n + 1")
    assert "in terms of itself" in run("%%arr\nn = n + 1")
    assert "keeps its old meaning" in run("%%arr\nn = True")
    assert run("m()") == "2"
    assert run("%%arr\nn = 5 :: Int", "m()") == "6"


def test_types_and_instances_may_be_declared_again(run):
    data = "%%arr\ndata Shape = Dot | Box Int\nclass Big a where size :: a -> Int"
    instance = "%%arr\ninstance Big Shape where size = \\case { Dot -> 0; Box s -> s }"
    assert run(data, instance, "%%arr\nsizes s = size (s :: Shape)", "b = Box(3); sizes(b)") == "3"
    assert run(data, "%arr sizes b + size (Box 1)") == "4"
    assert run(instance.replace("-> s ", "-> s * s "), "sizes(b)") == "9"
    assert "`Dot` is not defined" in run("%%arr\ndata Shape = Box Int")


def test_imports_last_and_are_read_again(run, folder):
    (folder / "src").mkdir()
    file = folder / "src" / "Rates.arr"
    file.write_text("rate = 2")
    cells = "%%arr -I src\nimport Rates", "%%arr\ncost x = rate * x"
    assert run(*cells, "cost(3)") == "6"
    file.write_text("rate = 5")
    assert run("%%arr\nimport Rates", "cost(3)") == "15"
    run("_ = open('cost.pickle', 'wb').write(pickle.dumps(cost))")
    file.unlink()
    assert pickle.loads((folder / "cost.pickle").read_bytes())(2) == 10


def test_an_expression_sees_pythons_variables(run):
    setting = "X = np.ones((2, 3)); x = {}; mean = 2.0; from numpy import negative as negate"
    assert run(setting, "%arr negate $ Prelude.sum $ map (\\x -> mean * x ! 0) X") == "-4.0"
    assert run("def local(y):\n    z = %arr y + 1\n    return z\nlocal(2)") == "3"
    assert "`absent` is not defined" in run("%arr absent")
    assert "argument `x`" in run("%arr x")
