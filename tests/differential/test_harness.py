"""The differential tests can fail: they reach the whole library, catch faults and shrink."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from differential import executors
from differential.agreement import judge
from differential.calls import Call
from differential.campaign import longest_agreement
from differential.datatypes import (
    DTYPES,
    INT,
    Array,
    Function,
    Product,
    base,
    inside,
    rank,
    variables,
)
from differential.expectations import difference
from differential.generator import finished, program, stream, writer
from differential.inputs import LAYOUTS
from differential.isolation import warm_up
from differential.mutants import MUTANTS, catch
from differential.pairs import pairs, pairs_of
from differential.reference.evaluator import _FORMS, result_of
from differential.reference.run import Failure
from differential.reference.values import MEANINGS, each
from differential.shrinker import shrink
from differential.signatures import Signature, left_to_haskell, left_to_numerical, library
from differential.terms import Term
from differential.writer import GiveUp, Reject

import arrlang

PLANTED = [
    "a tail mask one lane short",
    "a tail mask one lane long",
    "a bounds check proved away by one too many",
    "a filter's test lost in fusion",
    "chunks that depend on the thread count",
]


@pytest.fixture(scope="module")
def programs():
    return stream(0, 400)


# What is generated


def test_every_documented_function_has_a_signature_and_a_reference():
    page = Path(arrlang.__file__).with_name("docs") / "library.md"
    text = page.read_text().partition("\n## Diff\n")[0]  # derivatives are tested apart
    text = re.sub(r"(?s)\n### Classes\n.*?\n## ", "\n## ", text)  # it lists no functions
    names = re.findall(r"^\| `(\S+)` \| `", text.replace("\\|", "|"), re.MULTILINE)
    assert len(names) > 240
    assert not set(names) - library().keys() - left_to_haskell() - left_to_numerical()
    assert {name for name, function in library().items() if not function.meaning} == set(MEANINGS)


def test_what_is_left_to_the_numerical_tests_is_named_there():
    files = (Path(__file__).parents[1] / "numerical").glob("*.py")
    words = {word for file in files for word in re.findall(r"\w+", file.read_text("utf-8"))}
    assert not left_to_numerical() - words


def test_every_function_is_called_in_a_program_that_type_checks():
    def calling(function):
        for seed in range(100):
            w = writer(seed)
            with suppress(Reject, GiveUp):
                yield finished(w, w.block(lambda w=w: w.named(Call(w, function).write())), seed)

    for name, function in library().items():
        if options := re.fullmatch(r"[cC](onv\dd)(Defaults)?", name):
            # A record of options is written in a call of its function.
            programs = calling(library()[f"c{options[1]}"])
            found = next((p for p in programs if f"{name} " in p.source), None)
        else:
            found = next((p for p in calling(function) if p.calls(name)), None)
        assert found, f"no program calls {name}"
        executors.checked(found.source)


def test_a_new_function_is_covered_from_its_type_alone():
    new = Signature("novel", Function((INT, Array(INT)), Array(INT)), "Prelude")
    functions = library() | {"novel": new}
    assert any(program(seed, functions).calls("novel") for seed in range(1000))
    added = set(pairs_of(functions)) - set(pairs())
    assert {("novel", "sum"), ("sort", "novel"), ("novel", "novel")} <= added
    assert ("sum", "novel") in added and ("length", "novel") not in added


def test_every_type_layout_and_form_is_generated(programs):
    arguments = [argument for found in programs for argument in found.arguments]
    assert {base(argument.type) for argument in arguments} >= set(DTYPES)
    assert {argument.layout for argument in arguments} == set(LAYOUTS)
    assert {rank(argument.type) for argument in arguments} >= {0, 1, 2, 3, 4, 5}
    assert {term.form for found in programs for term in found.terms} == set(_FORMS)


def test_programs_have_records_helpers_high_ranks_and_many_lines(programs):
    def own(found):
        return [function for function in found.functions if function.body]

    def is_used_at_two_types(found, function):
        calls = (term for term in found.terms if term.note is function)
        return variables(function.type) and len({term.parts[0].type for term in calls}) > 1

    kinds = {
        "records": lambda p: any(record.text for record in p.records),
        "polymorphic helpers": lambda p: any(is_used_at_two_types(p, f) for f in own(p)),
        "several definitions": lambda p: len(own(p)) > 1,
        "ranks above 3": lambda p: any(rank(t) > 3 for term in p.terms for t in inside(term.type)),
        "tuples as indices": lambda p: any(
            term.callee == "!" and term.parts[1].form == "product" for term in p.terms
        ),
        "20 to 100 lines": lambda p: 20 <= p.lines <= 100,
    }
    for kind, holds in kinds.items():
        assert sum(map(holds, programs)) >= 5, kind
    assert 40 < max(found.lines for found in programs) <= 100


def test_a_seed_gives_one_program_in_any_process(run_python):
    script = "from differential.generator import stream; print(*stream(20, 10))"
    path = f"import sys; sys.path.append({str(Path(__file__).parents[1])!r}); "
    printed = run_python(path + script, PYTHONHASHSEED="7")
    assert printed == " ".join(map(str, stream(20, 10))).strip()


# What is caught


def test_every_mutant_still_fits_its_function():
    for mutant in MUTANTS.values():
        function, code = mutant.code()
        assert code.co_freevars == function.__code__.co_freevars


@pytest.mark.parametrize("name", PLANTED)
def test_a_fault_planted_in_the_compiler_is_caught(name, programs):
    def batches():
        """A new form changes every seed's program, so the first batch may lack the right one."""
        yield programs
        yield from (stream(first, 200) for first in range(400, 1200, 200))

    warm_up()
    short = ([found for found in batch if found.lines < 20] for batch in batches())
    assert catch(MUTANTS[name], (sorted(batch, key=lambda p: len(p.terms)) for batch in short))


def _written(write, type_):
    w = writer(0)
    return finished(w, w.block(lambda: write(w, w.argument(w.with_sizes(type_)))), 1)


def _fault(found, change):
    """Of an executor that gives `change` of a function that runs the program."""
    function = executors.unfused(found)
    assert judge(found, {"unfused": lambda: function}).fault is None
    return judge(found, {"unfused": lambda: lambda case: change(function, case)}).fault


@pytest.mark.parametrize("name", ["exp", "cumsum", "mean", "norm", "product", "softmax"])
@pytest.mark.parametrize("element", ["Float", "Double"])
def test_a_small_error_in_an_inexact_function_is_caught(name, element):
    type_ = next(type_ for type_ in DTYPES if str(type_) == element)
    found, dtype = _written(lambda w, xs: w.call(name, xs), Array(type_)), DTYPES[type_]
    factor = dtype.type(1 + 64 * np.finfo(dtype).eps)
    with np.errstate(all="ignore"):
        fault = _fault(found, lambda function, case: dtype.type(function(case)) * factor)
    assert fault == "unfused gave another value"


def test_a_lost_error_and_a_changed_argument_are_caught():
    def hiding(function, case):
        with suppress(arrlang.RunError):
            return function(case)
        return 0

    def changing(function, case):
        result = function(case)
        case.given.dense[0][...] += 1
        return result

    found = _written(lambda w, xs: w.call("maximum", xs), Array(INT))
    assert _fault(found, hiding) == "unfused missed EmptyArray"
    assert _fault(found, changing) == "an executor changed an argument"


def test_a_zip_with_a_tail_may_give_only_haskells_answer():
    found = _written(lambda w, xs: _zipped(w, xs, w.call("drop", 1, xs)), Array(INT))
    assert (
        _fault(found, lambda f, case: each(lambda x: x[1:], f(case)))
        == "unfused gave another shape"
    )


def test_the_reference_refuses_a_zip_of_unrelated_lengths():
    w, xs = writer(0), Term("name", Array(INT), note="xs")
    with pytest.raises(Failure, match="ShapeMismatch"):
        pairs = _zipped(w, xs, w.call("take", 2, xs))
        result_of(pairs, {"xs": np.arange(3)}, 1000, truncates=True)


def _zipped(w, xs, ys):
    type_ = Array(Product((INT, INT)))
    return Term("call", type_, (xs, ys), library()["zip"])


def test_lost_inner_sizes_are_caught():
    def without_columns(function, case):
        result = function(case)
        return result if len(result) else result.reshape(0, 0)

    for write in (
        lambda w, m: w.call("take", 0, m),
        lambda w, m: w.call("take", 0, w.call("roll", 1, m)),  # the interpreter settles these
    ):
        assert "shape" in _fault(_written(write, Array(Array(INT))), without_columns)


def test_the_reference_indexes_ragged_rows_but_does_not_return_them():
    w, xs = writer(0), Term("name", Array(INT), note="xs")
    rows, names = w.call("map", lambda n: w.call("iota", n), xs), {"xs": np.array([1, 3, 2])}
    joined = w.call("concat", w.call("reverse", rows))
    assert result_of(joined, names, 1000).tolist() == [0, 1, 0, 1, 2, 0]
    with pytest.raises(Failure, match="RaggedRows") as caught:
        result_of(rows, names, 1000)
    assert caught.value.is_certain


def _is_large_quotient(w, x):
    return w.call(">", w.call("div", 10, x), 6)


@pytest.mark.parametrize("name", ["any", "break"])
def test_the_reference_fails_only_before_the_element_that_decides(name):
    w, xs = writer(0), Term("name", Array(INT), note="xs")
    search = w.call(name, partial(_is_large_quotient, w), xs)
    result_of(search, {"xs": np.array([5] * 30 + [1, 0])}, 1000)
    with pytest.raises(Failure, match="DivideByZero"):
        result_of(search, {"xs": np.array([5] * 30 + [0, 1])}, 1000)


def test_a_scan_needs_its_steps_up_to_the_element_that_is_read():
    def third(w, xs):
        quotients = w.call("scanl", partial(w.call, "div"), w.number(100, INT), xs)
        return w.call("!", quotients, 2)

    lazy = executors.lazy_interpreter(_written(third, Array(INT)))

    def run(*xs):
        return lazy(
            SimpleNamespace(is_inexact=False, work=0, given=SimpleNamespace(flattened=[xs]))
        )

    assert run(2, 5, 0) == (10,)
    with pytest.raises(arrlang.RunError, match="DivideByZero"):
        run(2, 0, 5)


def test_only_nans_and_allowed_roundings_are_alike():
    near = np.float32([1]), np.nextafter(np.float32([1]), 2)
    assert not difference(np.array([np.nan]), np.array([-np.nan]))
    assert not difference(*near, roundings=2)
    assert difference(*near) and difference(np.float32([1]), np.float32([1.001]), roundings=100)
    assert difference(np.array([0.0]), np.array([-0.0]))
    assert difference(np.zeros((0, 2)), np.zeros((0, 0)))


# What is reported


def test_a_program_shrinks(programs):
    long = (found for found in programs if found.lines >= 20)
    large = next(p for p in long if any(term.callee == "transpose" for term in p.body.walk()))
    small = shrink(large, lambda candidate: candidate.calls("transpose"))
    assert small.calls("transpose") and len(small.terms) <= 4
    executors.checked(small.source)


def test_a_fault_breaks_a_row_even_if_a_later_run_agrees():
    first = {"kind": "program", "numbers": list(range(10)), "faults": {"3": "a fault"}}
    again = {"kind": "program", "numbers": [3, 11], "faults": {}}
    assert longest_agreement([first, again], "program") == 6
