"""Reads the tables of functions: see `functions.txt`."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from arrlang.frontend.library import library_context

from .datatypes import Type, parse

_CONTAINERS = {
    "m": ("Maybe", "Either e", "[]", "Logged"),
    "z": ("Maybe", "[]"),
    "t": ("Maybe", "Either e", "Box", "Box"),
}
_NOT_THE_PRELUDES = """
    if then else let in case of do go _ = -> <- :: .. | \\ @ ~ : True False Int Int8 Word64 Double
    Integer Maybe measure scaled centre offset Stateful nonZero
"""


class Row(NamedTuple):
    """`classes` has a set for each variable."""

    text: str
    parameters: tuple
    result: Type
    classes: dict
    notes: frozenset
    section: str


def names_in(text):
    bare = re.sub(r""""(\\.|[^"])*"|'.'|\$\d""", " ", text)
    return set(re.findall(r"(?<![\w'])[A-Za-z_][\w']*|[-!#$%&*+./<=>?@\\^|~:]+", bare))


def _is_available(text):
    names = {name for name in names_in(text) if not re.fullmatch("[a-z]", name)}
    return (
        names - set(_NOT_THE_PRELUDES.split()) <= library_context().library["Prelude"].values.keys()
    )


def _texts(text):
    """Those between the semicolons that no brace encloses."""
    return [own.strip() for own in re.split(r";(?![^{}]*(?:\{[^{}]*\}[^{}]*)*\})", text)]


def _instances(type_):
    """With each container in the place of a variable that takes an argument."""
    name = next((t.name for t in type_.walk() if t.is_variable and t.parts), None)
    if not name:
        return [type_]
    heads = (Type("[]") if text == "[]" else parse(text) for text in _CONTAINERS[name])
    return [type_.given({name: head}) for head in heads]


def _rows(line, section):
    texts, _, signature = line.rpartition(" :: ")
    signature, notes = re.fullmatch(r"(.*?)((?: \[(?:slow|partial)\])*)", signature).groups()
    context, _, written = signature.rpartition(" => ")
    for type_ in _instances(parse(written)):
        *parameters, result = type_.parts if type_.name == "->" else (type_,)
        classes = {t.name: set() for t in type_.walk() if t.is_variable}
        elements = (t for inner in type_.walk() if inner.name == "[]" for t in inner.walk())
        flat = [("Flat", t.name) for t in elements if t.is_variable]
        for name, variable in [*re.findall(r"(\w+) (\w)\b", context), *flat]:
            classes[variable].add(name)
        for text in _texts(texts):
            if not re.search(r"\$\d", text):
                text = " ".join([text, *(f"${k + 1}" for k in range(len(parameters)))])
            noted = frozenset(re.findall(r"\w+", notes))
            yield Row(text, (*parameters,), result, classes, noted, section)


@cache
def all_rows(file):
    rows, section = [], ""
    for line in Path(__file__).with_name(file).read_text().splitlines():
        if line.startswith("## "):
            section = line[3:]
        elif line and not line.startswith("#"):
            rows += _rows(line, section)
    return rows


@cache
def rows(file):
    return [row for row in all_rows(file) if _is_available(row.text)]
