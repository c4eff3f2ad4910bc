"""For each type, a function that makes a value of an `Int`, and one that digests it into an `Int`.

So a program takes and gives only plain numbers, and every part of a value shows in its result.
"""

_MAKERS = {
    "Int": "n `mod` 11 - 3",
    "Int8": "fromIntegral (n * 37)",
    "Integer": "toInteger (n `mod` 13) - 4",
    "Double": "fromIntegral (n `mod` 9) / 4 - 1",
    "Float": "fromIntegral (n `mod` 7) / 2",
    "Char": '"ab Z9e\\n." !! (n `mod` 8)',
}
_DIGESTS = {
    "Int": "x",
    "Int8": "fromIntegral x",
    "Integer": "fromInteger x",
    "Double": "truncate (x * 1024)",
    "Float": "truncate (x * 16)",
    "Char": "fromEnum x",
}


def maker(w, type_, name):
    head = f"{name} :: Int -> {type_}\n{name} n = "
    if type_.name in _MAKERS:
        return head + _MAKERS[type_.name]
    if type_.name == "[]":
        return head + f"map {w.maker(type_.parts[0])} [n `mod` 5 .. 2]"
    constructors, arms = w.universe.constructors(type_), []
    for k, c in enumerate(constructors):
        seeds = (f"(n `div` {j + len(constructors)} + {j})" for j in range(len(c.fields)))
        fields = [f"({w.maker(t)} {seed})" for t, seed in zip(c.fields, seeds, strict=True)]
        arms.append(f"{k if k < len(constructors) - 1 else '_'} -> {w.built(type_, c, fields)}")
    if not arms[1:]:
        return head + arms[0].removeprefix("_ -> ")
    return head + f"case n `mod` {len(arms)} of {{ {'; '.join(arms)} }}"


def digest(w, type_, name):
    lines = [f"{name} :: {type_} -> Int"]
    if type_.name in _DIGESTS:
        lines.append(f"{name} x = {_DIGESTS[type_.name]}")
    elif type_.name == "[]":
        lines.append(f"{name} = foldl' (\\s x -> 31 * s + {w.digest(type_.parts[0])} x) 1")
    for k, c in enumerate(w.universe.constructors(type_)):
        names = "abcdefg"[: len(c.fields)]
        terms = (
            f" + {weight} * {w.digest(t)} {x}"
            for weight, t, x in zip((7, 1009, 100003, 10000019), c.fields, names, strict=False)
        )
        lines.append(f"{name} {c.applied([*names])} = {k}{''.join(terms)}")
    return "\n".join(lines)
