"""Imports run one way, between folders and inside each, and only the back end knows LLVM."""

import ast
import tomllib
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = [
    "lang",
    "frontend",
    "core_ir",
    "tensor_ir",
    "loop_ir",
    "backend",
    "driver",
    "editor",
    "cli",
]


def package_of(path):
    return ".".join(["arrlang", *path.relative_to(ROOT).parent.parts])


def imports(path):
    """The full name of everything that a file imports, split at the dots."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package_of(path))
            yield from ([*module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_earlier_ones(layer):
    forbidden = [["arrlang", later] for later in LAYERS[LAYERS.index(layer) + 1 :]]
    offences = [
        (path.name, ".".join(name))
        for path in (ROOT / layer).rglob("*.py")
        for name in imports(path)
        if name[:2] in forbidden or (name[0] == "llvmlite" and layer != "backend")
    ]
    assert offences == []


def module_of(path):
    return package_of(path) if path.stem == "__init__" else f"{package_of(path)}.{path.stem}"


def import_cycle(modules):
    """Some modules that import each other in a ring, if any do. `modules` are paths, by name."""
    graph = {}
    for module, path in modules.items():
        # `from .a import b` names the module `a.b` if there is one, and else `a`.
        named = ([".".join(name), ".".join(name[:-1])] for name in imports(path))
        graph[module] = {whole if whole in modules else owner for whole, owner in named}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return None


@pytest.mark.parametrize("layer", LAYERS)
def test_no_modules_import_each_other(layer):
    """An import inside a function or under `TYPE_CHECKING` counts: a reader must follow it too."""
    assert import_cycle({module_of(path): path for path in (ROOT / layer).rglob("*.py")}) is None


def test_every_package_is_distributed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    found = {package_of(path) for layer in LAYERS for path in (ROOT / layer).rglob("*.py")}
    assert set(project["tool"]["setuptools"]["packages"]) == found | {"arrlang"}
