"""Seeded programs and pairs agree with the reference in every executor.

`make differential` and `make pairs` run many more.
"""

import random

import pytest
from differential.campaign import run_batch
from differential.executors import EXECUTORS
from differential.isolation import warm_up
from differential.pairs import pairs
from sampling import IS_FULL, sampled


@pytest.mark.parametrize("first", [1, 31] if IS_FULL else [1])
def test_programs_agree(first):
    warm_up()
    every = dict(zip(EXECUTORS, (4, 8, 11, 1, 7, 13, 9, 14, 10), strict=True))
    record = run_batch("program", range(first, first + 30), every, shrinks=False)
    assert record["faults"] == {}
    assert all(record["counts"][f"programs in {name}"] for name in EXECUTORS.keys() - {"dask"})
    assert record["counts"]["programs with a value on some input"] >= 26


def test_a_sample_of_the_pairs_agrees():
    warm_up()
    numbers = sampled(random.Random(1).sample(range(len(pairs())), 40), 2)
    record = run_batch("pair", numbers, dict.fromkeys(EXECUTORS, 0) | {"fused": 1}, shrinks=False)
    assert record["faults"] == {}
    assert record["counts"]["pairs with a value on some input"] >= 0.9 * len(numbers)
