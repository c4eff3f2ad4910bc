"""Programs that are long, deep or explosive. Each defines `f`, which is called with 3.

`programs.py GROUP N` compiles every Nth of a group, under limits on memory and CPU time.
"""

import resource
import sys
import time
from pathlib import Path

import arrlang

MEMORY = 2 << 30
CPU_SECONDS = 40  # for one program: ten times what the slowest takes
REFUSED = "LimitExceeded"


def chain(first, step, count, *last):
    return "\n".join([first, *(step.format(new=k + 1, old=k) for k in range(count)), *last])


def each(form, count, between=", "):
    return between.join(form.format(k) for k in range(count))


def padded(size):
    return "f x = x\n--".ljust(size)


def inlined(calls):
    """Each call counts 1,000 nodes. The argument that nothing needs keeps it cheap to compile.

    A function that takes a function is always inlined.
    """
    return f"g h x = h x [{each('{}', 985)}]\nf x = " + "g const $ " * calls + "x"


def imports(length, last):
    for k in range(length):
        text = f"import M{k + 1}\ng{k} x = g{k + 1} x + 1" if k + 1 < length else last
        Path(f"M{k}.arr").write_text(text)
    return "import M0\nf x = g0 x"


def ordinary():
    yield "sum", "f x = " + each("x * {}.5", 2000, " + "), 3 * 2000**2 / 2
    step = "g{new} x = if x > {new} then x else x + g{old} (x - 1)"
    yield "nested calls", chain("g0 x = x", step, 30, "f x = g30 (x + 31)"), 34
    twice = "g{new} x = g{old} (g{old} x)"
    yield "doubling", chain("g0 x = x + 1", twice, 26, "f = g26"), 3 + 2**26
    yield "doubling sorts", chain("g0 x = sort x", twice, 15, "f x = head (g15 [5, x])"), 3
    yield "module", chain("g0 x = x", "g{new} x = g{old} x + 1", 2000, "f = g2000"), 2003
    yield "literal", f"f i = [{each('-{}.25', 100_000)}] ! i", -3.25
    yield "clauses", each("f {0} = {0} * {0}", 300, "\n"), 9
    yield "guards", "f x\n" + each("  | 100 - x * x < {0}.5 = {0}", 300, "\n"), 91
    yield "ifs", "f x = " + each("if [5, 7] ! (x - 2) == {0} then {0} else", 100, " ") + " 0", 7
    first = "f x = if x == 3 then 1 else "
    yield "untaken tests", first + each("if {0} `div` (x - 3) > 0 then {0} else", 40, " ") + " 0", 1
    yield "ands", "f x = " + each("x /= {}.5", 300, " && "), True
    yield "lets", chain("f x0 =", " let x{new} = x{old} + 1 in", 1000, " x1000"), 1003
    yield "parameters", f"g {each('a{}', 500, ' ')} = a7\nf x = g {each('(x + {})', 500, ' ')}", 10
    yield "tuple", f"f x = a7 where ({each('a{}', 64)}) = ({each('x + {}', 64)})", 10
    yield "record", f"data P = P {{{each('a{}', 300)} :: Int}}\nf x = a7 (P{' x' * 300})", 3
    yield "list pattern", f"f x = case [x ..999] of {each('a{}', 200, ':')}:_ -> a7", 10
    yield "qualifiers", f"f x = sum [a | a <- [1 .. 102], {each('a /= {}', 100)}]", 303
    yield "generators", f"f x = sum [x | {each('a{} <- [3 .. x]', 10)}]", 3
    yield "exponents", "f x = (x / 3) ^ 1000000 + 1 / 1e999999999 + 1e-999999999", 1.0
    step = "g{new} x | x == 0 = {new} | even x = g{old} (x - 1) | otherwise = g{old} (x - 1)"
    yield "states", chain("g0 x = g30 x", step, 30, "f x = g30 x"), 27
    yield "imports", imports(300, "g299 x = x"), 302
    yield "import cycle", imports(30, "import M0\ng29 x = x"), "ImportError"
    yield "string", f'f x = if x > 0 then x else error "{"a" * 1_000_000}"', 3


def at_the_limits():
    for past in 0, 1:
        result = REFUSED if past else 3
        yield "source", padded((2 << 20) + past), result
        yield "brackets", "f x = " + "(" * (200 + past) + "x" + ")" * (200 + past), result
        yield "blocks", "f x = " + "let a = " * (200 + past) + "x" + " in a" * (200 + past), result
        yield "rank", f"f x = sum (flatten {'[' * (16 + past)}x{']' * (16 + past)})", result
        step = "g{new} x = g{old} [x]"
        yield "hidden rank", chain("g0 x = 3", step, 16 + past, f"f x = g{16 + past} x"), result
        yield "depth", "f x = " + "id $ " * (9_999 + past) + "x", result
        yield "digits", "f x = x + 0 * truncate (" + "9" * (2000 + past) + " :: Double)", result
        yield "nodes", inlined(990 + 20 * past), result


def explosive():
    twice, paired = "g{new} x = g{old} (g{old} x)", "g{new} x = g{old} (x, x)"
    programs = {
        "inlining": chain(
            "g0 h x = h x", "g{new} h x = g{old} h (g{old} h x)", 40, "f = g40 (+ 1)"
        ),
        "inlining of arguments": "two g = g . g\nf = two two two two two (+ 1)",
        "inferred types": chain("g0 x = (x, x)", twice, 20, "f x = x"),
        "specialised types": chain("g0 x = x == x", paired, 40, "f x = g40 x"),
        "polymorphic recursion": "f :: a -> Int\nf x = f (x, x)",
        "recursion in rank": "f :: a -> Int\nf x = f [x]",
        "applications": "f x = " + "id " * 40 + "x",
        "synonyms": chain("type T0 a = (a, a)", "type T{new} a = T{old} (T{old} a)", 40),
        "pattern binding": f"({each('a{}', 5000)}) = ({each('{}', 5000)})",
    }
    for size in "n * n + 1", "div n (n + 1)":
        step = "type T{new} n = T{old} (" + size + ")"
        programs[size] = chain("type T0 n = Vector n Int", step, 60)
    programs["product"] = f"f :: Vector ({each('(a{} + 1)', 40, ' * ')}) Int -> Int\nf x = 1"
    return ((name, text, REFUSED) for name, text in programs.items())


def outcome(text):
    Path("Main.arr").write_text(text)
    try:
        return arrlang.load("Main.arr").f(3)
    except arrlang.CompileError as error:
        assert len(str(error)) < 2000
        return error.code


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    for name, text, expected in [*globals()[sys.argv[1]]()][:: int(sys.argv[2])]:
        start = time.process_time()
        resource.setrlimit(resource.RLIMIT_CPU, (int(start) + CPU_SECONDS, resource.RLIM_INFINITY))
        print(name, end=": ", flush=True)
        found = outcome(text)
        verdict = "ok" if found == expected else f"WRONG, {found} and not {expected}"
        print(f"{verdict}, {time.process_time() - start:.1f} s")
