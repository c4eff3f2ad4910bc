"""Damaged copies of the repository's own Arr programs. A seed decides each one."""

import random
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from arrlang.frontend.library import library_context
from arrlang.frontend.printer import show_type
from arrlang.frontend.resolve.scope import BUILT_IN, ClassName, Global

ROOT = Path(__file__).parents[2]
TOKEN = re.compile(r"""[0-9][\w.]*\w|[\w']+|"[^"\n]*"|[-!#$%&*+./<=>?@\\^|~:]+|\s+|.""")
DEFINED = re.compile(r"^(?:data |type |newtype )?([\w']+)", re.MULTILINE)

SYNTAX = r"""
    case of if then else let in where data type newtype deriving import module foreign infixl do
    ( ) [ ] { } , ; .. :: = \ | <- -> @ => ! ~ - _ ` ' " {- -} -- () [] (,) main True M.x
""".split()  # noqa: SIM905
NUMBERS = """
    0 1 2 3 17 (-1) (-2) 0.0 (-0.0) 0.5 64 65 256 0xffffffffffffffff 9223372036854775807 1e400
    (-9223372036854775808) 4294967296 1e-999999999 100000000000000000000000 nan infinity maxBound
""".split()  # noqa: SIM905
SIZES = ["0", "1", "3", "n", "m", "_", "(n + 1)", "(n - m)", "(n * n)", "(div n m)", "(1 - 2)"]
WRAPPERS = [
    *("(# + #)", "(# * 2)", "(-#)", "(# ^ 3)", "(head [#])", "([#, #] ! 1)", "(fst (#, ()))"),
    *("(fused #)", "(materialize #)", "(seq # #)", "(let !v = # in v)", '(error "e")', "0", "[]"),
    *("(if # == # then # else 0)", '(if # == # then # else error "e")', "(reverse #)", "[#]"),
    *("(transpose #)", "(tail #)", "(# ++ #)", "(take 0 #)", "(repeat #)", "[0 ..]", "(# ! 0)"),
    *("(filter (\\v -> v == v) #)", "(iterateN 3 id #)", "(sum (replicate 2 #))", "(sum [1, 2])"),
    *("(last (scanl const # [1, 2]))", "(iterate id # !! 2)", "[v | v <- #]", "(map (const 1) #)"),
    *("(let go i v = if i > 2 then v else go (i + 1) # in go 0 #)", "(let v = v in v)"),
    *("(case # of { v : _ -> #; _ -> [] })", "(foldr (+) 0 [#, 1])", "(maximum [#, #])"),
]
CHARACTERS = "\0\t\r\f\v\x1b\x85\xa0\u2028\ufeff\u200b\u0301\ud800\u201c\u2212→λÉ²٣名🙂\\\"'`{}%"


@cache
def programs():
    """Each paragraph of each file, with the imports and the other paragraphs that it needs."""
    found = []
    for folder in ("tests/programs", "stdlib", "examples"):
        for path in sorted((ROOT / folder).rglob("*.arr")):
            text = re.sub(r"(?m)^--.*\n", "", path.read_text(encoding="utf-8"))
            imports = "".join(re.findall(r"(?m)^import (?!.*Arr\.).*\n", text))
            paragraphs = re.sub(r"(?m)^import .*\n", "", text).split("\n\n")
            homes = {name: p for p in paragraphs for name in DEFINED.findall(p)}
            for paragraph in filter(str.strip, paragraphs):
                needed = [paragraph]
                for part in needed if folder != "stdlib" else ():
                    names = [n for n in TOKEN.findall(part) if n not in DEFINED.findall(paragraph)]
                    used = dict.fromkeys(homes[name] for name in names if name in homes)
                    needed += [other for other in used if other not in needed]
                found.append((path.parent, imports + "\n".join(needed) + "\n"))
    return found


@cache
def relatives():
    """For each name in the Prelude, those whose types look the same."""
    context, by_type = library_context(), defaultdict(list)
    for name, value in sorted(context.library["Prelude"].values.items()):
        if isinstance(value, Global):
            binding = next(b for b in context.groups[value.name].bindings if b.name == value.name)
            shape = re.sub(r"\b([a-z]\w*|Int)\b", "a", show_type(binding.type))
            by_type[shape, name[0].isalpha()].append(name)
    return {name: names for names in by_type.values() for name in names}


def replace(rng, text, is_wanted, change):
    tokens = TOKEN.findall(text)
    if places := [k for k, token in enumerate(tokens) if is_wanted(token)]:
        k = rng.choice(places)
        tokens[k] = change(tokens[k])
    return "".join(tokens)


def operands(text):
    """The spans of the names, numbers and bracketed parts to the right of an `=`."""
    spans, opened, is_right = [], [], False
    for token in TOKEN.finditer(text):
        word = token.group()
        is_right = word == "=" or (is_right and not word.endswith("\n"))
        if word in ("(", "["):
            opened.append(token.start())
        elif word in (")", "]") and opened:
            spans += [(opened.pop(), token.end())] * is_right
        elif is_right and word[0].isalnum() and word not in SYNTAX:
            spans.append(token.span())
    return spans or [(0, len(text))]


# These mostly break the syntax.


def tokens(rng, text):
    other = rng.choice(SYNTAX + TOKEN.findall(text))
    form = rng.choice(["", "{0} {0}", "{1}", "{0} {1}", "{1}{0}"])
    return replace(rng, text, str.strip, lambda token: form.format(token, other))


def lines(rng, text):
    rows = text.split("\n")
    k, other = rng.randrange(len(rows)), rng.choice(rows)
    rows[k : k + 1] = rng.choice([[], [other], [other, rows[k]], [f"{rows[k]}; {other}"]])
    return "\n".join(rows)


def indentation(rng, text):
    space = rng.choice(["", "\n", "\n ", "\n\t", "\n" + " " * rng.randrange(12)])
    return replace(rng, text, str.isspace, lambda _: space)


def characters(rng, text):
    k = rng.randrange(len(text) + 1)
    new = rng.choice([rng.choice(CHARACTERS), chr(rng.randrange(256)), ""])
    return text[:k] + new + text[k + rng.choice([0, 0, 1, len(text)]) :]


# These often keep it, and sometimes the types too.


def names(rng, text):
    own = [token for token in TOKEN.findall(text) if token[0].islower() and token not in SYNTAX]
    return replace(rng, text, own.__contains__, lambda _: rng.choice(own))


def functions(rng, text):
    return replace(rng, text, relatives().get, lambda name: rng.choice(relatives()[name]))


def numbers(rng, text):
    return replace(rng, text, lambda token: token[0].isdigit(), lambda _: rng.choice(NUMBERS))


def types(rng, text):
    named = {name: it for name, it in BUILT_IN.types.items() if not isinstance(it, ClassName)}
    scalars = [name for name, meaning in named.items() if not meaning.parameters]
    old = rng.choice([name for name in scalars if name in text] or scalars)
    form = rng.choice(["#", "#", "#", "[#]", "(#, Int)", "(Vector $ #)", "(Matrix $ n #)", "()"])
    new = form.replace("#", rng.choice([old, rng.choice(scalars)])).replace("$", rng.choice(SIZES))
    return re.sub(rf"\b{old}\b", new, text, count=rng.choice([0, 0, 1]))


def signatures(rng, text):
    return re.sub(r"(?m)^[\w']+ ::.*\n", "", text)


def wrap(rng, text):
    start, end = rng.choice(operands(text))
    return text[:start] + rng.choice(WRAPPERS).replace("#", text[start:end]) + text[end:]


def splice(rng, text):
    donor = rng.choice([text, rng.choice(programs())[1]])
    (start, end), (first, last) = rng.choice(operands(text)), rng.choice(operands(donor))
    return text[:start] + donor[first:last] + text[end:]


BREAKING = [tokens, tokens, lines, indentation, characters]
BENDING = [names, functions, functions, numbers, types, types, signatures, wrap, wrap, wrap, splice]


def mutant(seed):
    """The folder for its imports, and its text."""
    rng = random.Random(seed)
    kinds = BREAKING if rng.random() < 0.3 else BENDING
    folder, original = rng.choice(programs())
    # Much of the library uses names that only it can see, and so never reaches the later passes.
    while kinds is BENDING and ROOT / "stdlib" in (folder, folder.parent) and rng.random() < 0.9:
        folder, original = rng.choice(programs())
    text = original
    while text == original or rng.random() < 0.4:
        text = rng.choice(kinds)(rng, text) or "\n"
    return folder, text
