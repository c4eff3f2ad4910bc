"""A few generated Haskell programs give GHC's answers, and wrong answers are caught.

`make haskell` runs many more.
"""

import re
import shutil
from types import SimpleNamespace

import pytest
from differential.agreement import Disagreement
from differential.isolation import warm_up
from haskell.agreement import agreement
from haskell.campaign import run
from haskell.generator import program
from haskell.ghc import Answer
from haskell.table import all_rows, names_in

import arrlang

_FORMS = [
    *(r"deriving \(Eq, Ord, Enum", r"newtype T\d", r" :%", r"\{\.\.\}", r"\\case", r"if \|"),
    *(r"\(~", r"do \{", r"instance Num", r"instance Monoid", r"instance Monad", r"class "),
    *(r"foldMap", r"\(tail l\)", r"9223372036854775807", r" \| [^|]* <- "),
]


@pytest.mark.skipif(not shutil.which("ghc"), reason="GHC is not installed")
def test_programs_give_ghcs_answers():
    warm_up()
    counts = run([1, 3, 5, 7, 9, 11], lambda _: ["fused", "interpreter"])
    assert not counts["faults"]
    assert counts["programs in fused"] == 6 and counts["calls with one value"] > 60


def test_every_form_is_generated():
    text = "".join(str(program(seed)) for seed in range(200))
    assert [form for form in _FORMS if not re.search(form, text)] == []


def test_a_line_of_the_table_gives_a_row_for_each_text_and_container():
    rows = [row for row in all_rows("functions.txt") if row.text == "fmap $1 $2"]
    assert {row.result.name for row in rows} == {"Maybe", "Either", "Box"}
    assert names_in("max 'a' $1 `elem` \"b c\" <> x") == {"max", "elem", "<>", "x"}


def _error(expression):
    with pytest.raises(arrlang.RunError) as caught:
        arrlang.evaluate(expression, n=2**62)
    return caught.value


def test_only_ghcs_value_and_the_allowed_errors_agree():
    total, partial = (SimpleNamespace(has=lambda _, holds=holds: holds) for holds in (False, True))
    overflow = _error("fromInteger (toInteger n * 4) + n")
    assert agreement(total, overflow, Answer([0], fits=False))
    assert agreement(partial, overflow, Answer([0]))
    for outcome, answer in [
        ([1], Answer([0], fits=False)),
        ([0], Answer("error")),
        (overflow, Answer([0])),
    ]:
        with pytest.raises(Disagreement):
            agreement(total, outcome, answer)
