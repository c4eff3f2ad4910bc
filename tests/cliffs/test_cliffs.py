"""The speed fuzzer's parts, with no clock but a fake one. `make cliffs` does the timing."""

from itertools import chain, repeat

import numpy as np
import pytest
from cliffs import growth
from cliffs.answers import agree
from cliffs.arguments import recipes
from cliffs.builds import Build
from cliffs.rewrites import with_materialize, with_seq
from cliffs.summary import meets_the_aim, summary
from cliffs.timing import Times, compare
from cliffs.trial import Finding, Outcome
from cliffs.variants import KINDS, variants
from differential.generator import program

BRANCHING, FOLDING, FIXED = 114, 4, 2  # seeds


def small_arguments(found):
    recipe = recipes(found)[0]
    return recipe.arguments(recipe.sizes(12))


def test_a_variant_of_each_kind_compiles_and_agrees():
    found = program(BRANCHING)
    arguments = small_arguments(found)
    default = Build(found, arguments)
    first = variants(found, arguments, default.applied)[: len(KINDS)]
    assert tuple(variant.group.split()[0] for variant in first) == KINDS
    for variant in first:
        build = variant.build(arguments)
        assert variant.group == "seq" or build.loops != default.loops
        assert agree(variant.call(build, arguments)(), default.on(arguments)())


def test_only_passes_for_speed_are_switched_off():
    found = program(FOLDING)
    passes = {"tiling", "safepoints", "pairwise-reduction"}
    assert [v.without for v in variants(found, small_arguments(found), passes)] == [("tiling",)]


def test_a_rewrite_adds_one_word():
    for found in map(program, range(12)):
        for word, rewrites in [("materialize", with_materialize), ("`seq`", with_seq)]:
            for _, changed in rewrites(found):
                assert changed.source.count(word) == found.source.count(word) + 1


def test_answers_agree_within_rounding():
    xs = np.array([1, 0, np.nan, np.inf, 3])
    assert agree([xs + 1e-12], [xs])
    assert not agree([xs + 1e-3], [xs])
    assert not agree([xs[1:]], [xs])
    assert not agree([np.int64(2**60 + 1)], [np.int64(2**60)])


def test_sizes_grow_until_the_time_is_reached(monkeypatch):
    def least(calls, _):
        return [sum(np.size(argument) for argument in calls[0].args) * 1e-7]

    monkeypatch.setattr(growth, "least", least)
    assert 3000 <= growth.workload(program(FOLDING)).sizes["n"] <= 50_000
    with pytest.raises(growth.PassedOver, match="cannot be grown"):
        growth.workload(program(FIXED))


def ratio_of(default, variant):
    """Each gives the seconds of one call after another."""
    spent = []
    calls = (lambda each=each: spent.append(next(each)) for each in (default, variant))
    return compare(*calls, clock=lambda: sum(spent)).ratio


def test_a_win_counts_only_if_it_lasts():
    assert ratio_of(repeat(3), chain([9, 4, 9], repeat(2))) == 1.5
    assert ratio_of(chain([5] * 6, repeat(2)), repeat(2)) == 1
    assert ratio_of(chain([5] * 21, repeat(2)), repeat(2)) == 1


def won(*findings):
    return Outcome(findings=[Finding(group, "", Times(ratio, 1), "") for group, ratio in findings])


def test_the_summary_counts_programs():
    outcomes = dict.fromkeys(range(6), Outcome()) | {
        6: won(("without tiling", 2.5), ("materialize", 1.4), ("materialize", 1.6)),
        7: won(("materialize", 1.9)),
        8: Outcome("fail"),
    }
    lines = [" ".join(line.split()) for line in summary(outcomes).splitlines()]
    assert {
        "9 programs",
        "1 passed over, which fail",
        "8 programs timed",
        "2 with a win over 1.3 times: 25.0%",
        "1 with a win over 2 times",
        "materialize 2 0 7 (1.9), 6 (1.6)",
        "without tiling 1 1 6 (2.5)",
    } <= {*lines}


def test_the_aim_is_under_one_in_a_hundred_and_none_over_twice():
    def among(count, ratio):
        return meets_the_aim(dict.fromkeys(range(count), Outcome()) | {0: won(("seq", ratio))})

    assert among(101, 1.9)
    assert not among(100, 1.9)
    assert not among(1000, 2.1)
    assert not meets_the_aim({})
