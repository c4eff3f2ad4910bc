"""Threads change nothing: a seed counts once, no update is lost, and no error is swallowed."""

import os

import numpy as np
import pytest
from hazards.checks import LENGTHS, check_each, run

import arrlang


def digits(length):
    return np.random.default_rng(length).integers(1, 9, length)


SEEDED = {
    "foldl' (+) 100 xs": lambda xs, m: 100 + xs.sum(),
    "foldr xor 100 xs": lambda xs, m: np.bitwise_xor.reduce(xs, initial=100),
    "foldl' (*) 3 (2 * xs + 1)": lambda xs, m: (2 * xs + 1).prod(initial=3),
    "foldl' (+) 100 (filter odd xs ++ xs)": lambda xs, m: 100 + xs[xs % 2 == 1].sum() + xs.sum(),
    "foldl' (foldl' (+)) 100 m": lambda xs, m: 100 + m.sum(),
    "map (foldl' (+) 100) (transpose m)": lambda xs, m: 100 + m.sum(0),
    "foldl' (+) (replicate 20 100) m": lambda xs, m: 100 + m.sum(0),
    "[[foldl' (+) 100 (r * c) | c <- take 3 m] | r <- m]": lambda xs, m: 100 + m @ m[:3].T,
    "scanl (+) 100 xs": lambda xs, m: np.cumsum([100, *xs]),
    "scan (+) (100 : xs)": lambda xs, m: np.cumsum([100, *xs]),
    "reduce (\\a b -> a + b - 100) 100 xs": lambda xs, m: 100 + (xs - 100).sum(),
}


@pytest.mark.parametrize("text", SEEDED)
def test_a_seed_counts_once(text):
    for length in 0, *LENGTHS:
        xs = digits(length)
        m = np.outer(xs, np.arange(20))
        np.testing.assert_array_equal(run(text, {"xs": xs, "m": m}), SEEDED[text](xs, m))


SCATTERS = {
    "scatterWith (+) (replicate 9 100) xs xs": lambda xs: 100 + np.bincount(xs, xs, 9),
    "scatterWith (+) (replicate 9 0.5) xs (map fromIntegral xs)": lambda xs: (
        0.5 + np.bincount(xs, xs, 9)
    ),
    "scatterWith (\\a b -> a + b + 1) (replicate 9 100) xs xs": lambda xs: (
        100 + np.bincount(xs, xs + 1, 9)
    ),
    "scatterWith (+) (map (const 1) xs) (map (const 2) xs) xs": lambda xs: (
        1 + xs.sum() * (np.arange(len(xs)) == 2)
    ),
    "scatterWith (+) (replicate 9 [1, 1]) xs (map (\\x -> [x, 1]) xs)": lambda xs: (
        1 + np.stack([np.bincount(xs, xs, 9), np.bincount(xs, minlength=9)], 1)
    ),
    "scatter (replicate 9 (-1)) xs (iota (length xs))": lambda xs: [
        np.flatnonzero(xs == k).max(initial=-1) for k in range(9)
    ],
    "foldl' (\\h i -> update i (h ! i + h ! 0) h) (replicate 9 2) xs": lambda xs: (
        2 + 2 * np.bincount(xs, minlength=9)
    ),
    "map (\\x -> scatterWith (+) (iota 9) [x, x, 0] [1, 1, 1] ! x) xs": lambda xs: xs + 2,
}


@pytest.mark.parametrize("text", SCATTERS)
def test_updates_that_collide_are_all_kept_in_order(text):
    for length in LENGTHS:
        xs = digits(length)
        expected = SCATTERS[text](xs)
        for _ in range(5):
            np.testing.assert_array_equal(run(text, {"xs": xs}), expected)


def test_neighbouring_bytes_are_not_lost_where_chunks_meet():
    for length in 8192 * 9 - 1, 8192 * 9, 300_007:
        xs = digits(length).astype("uint8")
        expected = {
            "map odd xs": xs % 2 == 1,
            "filter (/= 3) xs": xs[xs != 3],
            "reverse xs": xs[::-1],
        }
        for _ in range(5):
            check_each(expected, {"xs": xs})


@pytest.mark.parametrize(
    "text",
    [
        "gather js xs",
        "sum (gather js xs)",
        "cumsum (gather js xs)",
        "filter (> 0) (gather js xs)",
        "scatterWith (+) (iota 9) js js",
        "map (\\j -> head (sort [xs ! j, 1])) js",
        "generate 16 (\\c -> sum (imap (\\i j -> m ! i ! c * xs ! j) js))",
        "iterateN 3 (\\s -> sum (map (\\j -> s + xs ! j) js)) 0",
    ],
)
def test_a_workers_error_is_reported_and_it_is_the_first(text):
    length = 100_003
    values = {"xs": np.ones(9), "m": np.ones((length, 16))}
    for places in [length - 1], [length // 2, length - 1], [9, length // 3 + 1, length - 1]:
        js = digits(length)
        js[places] = -1 - np.arange(len(places))
        for threads in 1, 2, 3, 7:
            arrlang.set_threads(threads)
            with pytest.raises(arrlang.RunError, match="the index -1 is out of range"):
                run(text, values | {"js": js})
    run(text, values | {"js": digits(length)})


def test_a_workers_lack_of_memory_is_reported():
    sizes = np.ones(100_003, int)
    sizes[-1] = 2**46
    with pytest.raises(arrlang.RunError, match="OutOfMemory"):
        run("map (\\n -> last (sort (iota n))) sizes", {"sizes": sizes})


def test_an_error_stops_the_other_threads_endless_work(run_python):
    script = """
        import numpy as np, arrlang
        counts = np.full(300_000, 10**15)
        counts[:1000], counts[1000] = 2000, -1
        for loop in "iterateN n (\\\\x -> x * x + 1) 0", "sum (map (^ 2) [1 .. n])":
            try:
                arrlang.function(f'map (\\\\n -> if n < 0 then error "no" else {loop})')(counts)
            except arrlang.RunError as error:
                print(error.code)
    """
    assert run_python(script, ARR_THREADS="3").split() == ["ErrorCall"] * 2


PINNING = """
        import os, threading

        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # so that the only other threads are Arr's
        everywhere = os.sched_getaffinity(0)
        here = {min(everywhere)}

        def call():
            import arrlang

            arrlang.evaluate("sum (map sqrt [1 .. n])", n=2e7)

        def others():
            found = []
            for name in set(os.listdir("/proc/self/task")) - {str(threading.get_native_id())}:
                try:
                    found.append(os.sched_getaffinity(int(name)))
                except ProcessLookupError:
                    pass
            return found

        def threads():
            import arrlang

            return arrlang.get_threads()
"""
can_pin = pytest.mark.skipif(
    len(getattr(os, "sched_getaffinity", lambda _: ())(0)) < 2, reason="needs two CPUs to pin to"
)


@pytest.fixture
def usual_threads(monkeypatch):
    monkeypatch.delenv("ARR_THREADS", raising=False)
    arrlang.set_threads(None)
    if arrlang.get_threads() < 2:
        pytest.skip("the quota is one CPU")
    return arrlang.get_threads()


@can_pin
def test_a_pinned_threads_first_call_does_not_limit_the_process(run_python, usual_threads):
    script = """
        def pinned():
            os.sched_setaffinity(0, here)
            call()
            print(threads(), others().count(everywhere) >= 2, os.sched_getaffinity(0) == here)

        threading.Thread(target=pinned).start()
    """
    assert run_python(PINNING + script) == f"{usual_threads} True True"


@can_pin
@pytest.mark.parametrize("asked", ["", "2"])
def test_the_pool_stays_within_the_process_and_grows_with_it(run_python, usual_threads, asked):
    script = """
        os.sched_setaffinity(0, here)
        call()
        print(threads(), all(mask == here for mask in others()))
        os.sched_setaffinity(0, everywhere)
        call()
        print(everywhere in others(), threads())
    """
    expected = f"{asked or 1} True\nTrue {asked or usual_threads}"
    assert run_python(PINNING + script, ARR_THREADS=asked) == expected
