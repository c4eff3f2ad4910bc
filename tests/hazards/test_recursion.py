"""Recursion that is deep, endless or slow. Each test runs in a process of its own."""

PRELUDE = """
        import os, signal, threading
        import numpy as np, arrlang

        m = arrlang.compile('''
        total :: [Double] -> Double
        total [] = 0
        total (x : xs) = if x < 0 then 0 else x + total xs  -- its depth cannot be counted ahead
        totals rows = map total rows

        endless :: Double -> Double
        endless x = sqrt (endless (x + 1))
        everywhere n = generate n (endless . fromIntegral)

        factorial :: Int -> Int
        factorial 0 = 1
        factorial n = n * factorial (n - 1)

        upwards :: Int -> [Int]
        upwards 0 = []
        upwards n = n : upwards (n + 1)
        count n = length (upwards n)

        tree :: Int -> Int -> Int
        tree 0 k = k
        tree n k = tree (n - 1) (2 * k) `xor` (3 * tree (n - 1) (2 * k + 1))
        ''')
"""


def test_a_million_levels_fit_on_any_thread(run_python):
    script = """
        found = [m.total(np.ones(3))]
        threading.stack_size(1 << 16)
        caller = threading.Thread(target=lambda: found.append(m.total(np.ones(2_000_000))))
        caller.start()
        caller.join()
        print(*found, *m.totals(np.ones((3, 1_000_000))))
    """
    assert run_python(PRELUDE + script, ARR_THREADS="3") == "3.0 2000000.0" + " 1000000.0" * 3


def test_recursion_without_end_is_an_error_and_the_next_call_works(run_python):
    script = """
        for function, x in (m.endless, 0.0), (m.everywhere, 64), (m.factorial, -1), (m.count, 1):
            try:
                function(x)
            except arrlang.RunError as error:
                print(error.code, error.line)
        print(m.factorial(5), m.total(np.ones(100_000)))
    """
    *errors, last = run_python(PRELUDE + script, ARR_THREADS="3").splitlines()
    assert errors == [f"StackOverflow {line}" for line in (8, 8, 12, 16)]
    assert last == "120 100000.0"


def test_ctrl_c_stops_a_recursion_and_a_chain_of_calls(run_python):
    script = """
        lines = [f"g{k + 1} x = g{k} (g{k} x)" for k in range(50)]
        lines += "g0 x = x * x + 1 :: Int", "f n x = if n > 9 then g50 x else x"
        chain = arrlang.compile("\\n".join(["module Main (f) where", *lines]))
        for function in m.tree, chain.f:
            expected = function(5, 1)
            try:
                threading.Timer(0.02, os.kill, [os.getpid(), signal.SIGINT]).start()
                function(60, 1)
            except KeyboardInterrupt:
                print(function(5, 1) == expected)
    """
    assert run_python(PRELUDE + script).split() == ["True", "True"]
