"""Runs the `.arr` files under this folder against the expectations in their comments.

README.md describes the format.
"""

import re
import shlex
import zlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import ml_dtypes  # noqa: F401  (it gives NumPy the name `bfloat16`)
import numpy as np
import pytest
from programs import structure
from sampling import IS_FULL

import arrlang
from arrlang.core_ir.interpreter import interpret
from arrlang.driver.function import Function
from arrlang.driver.machine_code import compilation_of
from arrlang.driver.origins import Definition
from arrlang.driver.pipeline import LAWS, NAMES
from arrlang.driver.request import Options
from arrlang.frontend import api, types
from arrlang.lang.stack import deep

FOLDER = Path(__file__).parent
WAYS = ("native", "unfused", "interpreter")
OF_THE_CODE = {"structure", "kernels", "temp_bytes", "laws"}
DIRECTIVE = re.compile(
    r"-- (input|output|error|rejected|tolerance|skip|alone|kernels|temp_bytes|laws"
    r"|structure|needs):(.*)"
)
TOKEN = re.compile(r"[\w.']+(?:(?<=\de)[-+]\d+)?|:\+|\S")
WORDS = {"True": True, "False": False, "nan": float("nan"), "infinity": float("inf")}


class Literals:
    """Reads Arr literals as Python numbers, lists and tuples. A record is a tuple of its fields."""

    def __init__(self, text):
        self.tokens = ["", *reversed(TOKEN.findall(text))]

    def accept(self, token):
        return self.tokens[-1] == token and self.tokens.pop() == token

    def atoms(self):
        found = []
        while self.tokens[-1] not in ("", ",", ")", "]", "}", ":+"):
            found.append(self.atom())
        return found

    def value(self):
        if self.tokens[-2:-1] == ["="]:
            del self.tokens[-2:]
        value = -self.atom() if self.accept("-") else self.atom()
        return complex(value, self.value()) if self.accept(":+") else value

    def items(self, closing):
        found = []
        while not self.accept(closing):
            found.append(self.value())
            self.accept(",")
        return found

    def atom(self):
        token = self.tokens.pop()
        if token == "[":
            return self.items("]")
        if token == "(":
            fields = self.items(")")
            return fields[0] if len(fields) == 1 else tuple(fields)
        if token in WORDS:
            return WORDS[token]
        if token[0].isupper():
            return tuple(self.items("}") if self.accept("{") else self.atoms())
        return int(token) if token.isdigit() else float(token)


@dataclass
class Run:
    """One call: its arguments, and the directives that follow them."""

    arguments: list
    expected: dict = field(default_factory=dict)


@dataclass
class Case:
    path: Path
    name: str
    source: str
    settings: dict
    runs: list

    def __str__(self):
        return f"{self.path.relative_to(FOLDER).with_suffix('').as_posix()}:{self.name}"


def read_directives(paragraph):
    settings, runs = {}, []
    for key, text in (match.groups() for match in map(DIRECTIVE.match, paragraph) if match):
        if key in ("rejected", "tolerance", "skip", "alone"):
            settings[key] = text.strip()
        elif key == "input":
            runs.append(Run(Literals(text).atoms()))
        else:
            runs = runs or [Run([])]
            assert key not in runs[-1].expected, f"two `{key}` lines for one input: {text}"
            runs[-1].expected[key] = text.strip()
    return settings, runs


def read_cases(path):
    """Lines keep their numbers in every module that is cut from the file."""
    paragraphs = re.split(r"(?<=\n\n)", path.read_text(encoding="utf-8"))
    shared, cases = "", []
    for paragraph in paragraphs:
        lines = re.sub(r"\n--   ", " ", paragraph).splitlines()
        settings, runs = read_directives(lines)
        above = "\n" * shared.count("\n")
        is_alone = "rejected" in settings or "alone" in settings
        shared += "\n" * paragraph.count("\n") if is_alone else paragraph
        if runs or "rejected" in settings:
            code = next(line for line in lines if not line.startswith("--"))
            line = len(above) + 1
            name = f"line{line}" if "rejected" in settings else settings.get("alone")
            name = name or re.match(r"[\w']+", code).group()
            cases.append(Case(path, name, above + paragraph if is_alone else "", settings, runs))
    for case in cases:
        case.source = case.source or shared
    return cases


@cache
def checked(source, path):
    return deep(api.check_module, api.make_source(source, str(path)), path.parent)


def flat(result):
    if isinstance(result, tuple):
        return [array for part in result for array in flat(part)]
    return [np.asarray(result)]


def split(value, type_):
    """Nested lists for each of the arrays in which a value of this type is returned."""
    match type_:
        case types.Array(element):
            rows = [split(row, element) for row in value]
            return [[row[k] for row in rows] for k in range(port_count(element))]
        case types.Tuple(fields) | types.Record(fields=fields):
            return [part for pair in zip(value, fields, strict=True) for part in split(*pair)]
    return [value]


def port_count(type_):
    match type_:
        case types.Array(element):
            return port_count(element)
        case types.Tuple(fields) | types.Record(fields=fields):
            return sum(map(port_count, fields))
    return 1


def assert_same(got, want, tolerance, way):
    """Without a tolerance even the sign of a zero counts."""
    want = np.array(want, got.dtype)
    message = f"{way} gave {got.tolist()}, not {want.tolist()}"
    if not want.size:  # a literal cannot show the sizes inside an empty axis
        assert got.shape[: want.ndim] == want.shape, message
    elif tolerance and got.dtype.kind not in "biu":
        assert got.shape == want.shape, message
        wide = got.astype(complex), want.astype(complex)
        assert np.allclose(*wide, rtol=tolerance, atol=0, equal_nan=True), message
    else:
        assert repr(got.tolist()) == repr(want.tolist()), message


def assert_error(error, expected):
    code, *words = shlex.split(expected)
    assert error.code == code, str(error)
    said = f"{error.diagnostic.message} {error.diagnostic.hint or ''}"
    assert [word for word in words if word not in said] == [], str(error)
    assert error.line, f"the error has no position: {error}"


def check_report(report, expected):
    found = {
        "kernels": [len(report["kernels"])],
        "temp_bytes": [report["temp_bytes"]],
        "laws": sorted({law for kernel in report["kernels"] for law in kernel["laws"]}),
    }
    for key in found.keys() & expected.keys():
        assert found[key] == [int(n) for n in re.findall(r"\d+", expected[key])], key


def check_structure(request, expected):
    compilation = structure.compiled(request)
    assert structure.unmet(expected["structure"], compilation) == []
    for name in expected.get("needs", "").split():
        without = structure.compiled(request, name, LAWS)
        assert structure.unmet(expected["structure"], without), f"it holds without {name}"


def check_case(case, left_out=()):
    if "rejected" in case.settings:
        with pytest.raises(arrlang.CompileError) as caught:
            arrlang.compile(case.source).main()
        assert_error(caught.value, case.settings["rejected"])
        return
    definition = Definition(checked(case.source, case.path), case.name)
    native = Function(definition, Options())
    unfused = Function(
        definition,
        Options(without=("producer-consumer-fusion", "horizontal-fusion", "law-checker")),
    )

    cores = {}

    def interpreter(*arguments):
        call = native.prepare(*arguments)
        if call.type not in cores:
            cores[call.type] = compilation_of(call.without(call.request.assumes).request).core
        return tuple(deep(interpret, cores[call.type], call.flattened))

    ways = dict(zip(WAYS, (native, unfused, interpreter), strict=True))
    for way in {*case.settings.get("skip", "").replace(",", " ").split(), *left_out}:
        del ways[way]
    tolerance = float(case.settings.get("tolerance", 0))
    for run in case.runs:
        for way, function in ways.items():
            if "error" in run.expected:
                with pytest.raises(arrlang.ArrError) as caught:
                    pytest.fail(f"{way} gave {function(*run.arguments)}, not an error")
                expected = run.expected["error"]
                assert_error(caught.value, expected.split()[0] if way == WAYS[2] else expected)
                assert caught.value.diagnostic.span.source.name == str(case.path)
                continue
            type_ = native.prepare(*run.arguments).result_type
            wanted = split(Literals(run.expected["output"]).value(), type_)
            for got, want in zip(flat(function(*run.arguments)), wanted, strict=True):
                assert_same(got, want, tolerance, f"for {run.arguments}, {way}")
        if "structure" in run.expected:
            check_structure(native.prepare(*run.arguments).with_axes().request, run.expected)
        if run.expected.keys() & {"kernels", "temp_bytes", "laws"}:
            check_report(native.report(*run.arguments).to_dict(), run.expected)


CASES = [case for path in sorted(FOLDER.rglob("*.arr")) for case in read_cases(path)]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_program(case):
    """Compiling is slow, so only `make full` runs every case in every way.

    A case always has native code if it says what that must be like, or is too much to interpret.
    """
    lot, skipped = zlib.crc32(str(case).encode()), case.settings.get("skip", "")
    if IS_FULL or "native" in skipped or lot % 12 == 0:
        check_case(case)
    elif (
        lot % 2 == 0
        or "interpreter" in skipped
        or any(run.expected.keys() & OF_THE_CODE for run in case.runs)
    ):
        check_case(case, ["unfused"])
    else:
        check_case(case, ["native", "unfused"])


def test_every_pass_has_a_program_that_needs_it():
    needed = {
        name
        for case in CASES
        for run in case.runs
        for name in run.expected.get("needs", "").split()
    }
    # These need a layout that no literal has, a broken compiler, the sizes of a first call, and
    # AVX-512. `tests/compiler/` has them all.
    assert needed | {"memory-order", LAWS, "version-selection", "realignment"} == set(NAMES)
