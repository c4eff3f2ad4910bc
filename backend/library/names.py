"""C identifiers for Arr's names, which may hold primes, symbols and any letter.

    mean  -> mean        step' -> step_prime       <+> -> less_plus_greater
    int   -> int_        größe -> gr_u00f6_u00df_e

Every identifier is valid in both C and C++, and no two in one scope are the same.
"""

import re
from collections.abc import Iterable, Sequence

_WORDS = {
    "'": "prime", "!": "bang", "#": "hash", "$": "dollar", "%": "percent", "&": "and",
    "*": "times", "+": "plus", ".": "dot", "/": "slash", "<": "less", "=": "equals",
    ">": "greater", "?": "query", "@": "at", "\\": "backslash", "^": "caret", "|": "bar",
    "-": "minus", "~": "tilde", ":": "colon",
}  # fmt: skip

# The keywords of C and C++, and the lower-case macros that a client may well have in scope.
_RESERVED = re.compile(
    r"""alignas|alignof|and|and_eq|asm|auto|bitand|bitor|bool|break|case|catch|char|class|compl
    |concept|const|consteval|constexpr|constinit|continue|contract_assert|co_await|co_return
    |co_yield|decltype|default|delete|do|double|else|enum|explicit|export|extern|false|float|for
    |friend|goto|if|inline|int|long|mutable|namespace|new|noexcept|not|not_eq|nullptr|operator|or
    |or_eq|private|protected|public|register|requires|restrict|return|short|signed|sizeof|static
    |static_assert|struct|switch|template|this|thread_local|throw|true|try|typedef|typeid|typename
    |typeof|typeof_unqual|union|unsigned|using|virtual|void|volatile|while|xor|xor_eq
    |(const|dynamic|reinterpret|static)_cast|(u?int\w*|char\d+|wchar|size|ptrdiff)_t
    |complex|imaginary|noreturn|errno|stdin|stdout|stderr|math_errhandling|linux|unix""",
    re.VERBOSE,
)


def identifier(name: str) -> str:
    """`name` in ASCII letters, digits and single underscores, starting with a letter."""
    pieces = re.findall(r"[A-Za-z0-9]+|[^_]", name)
    text = "_".join(_WORDS.get(p, p) if p.isascii() else f"u{ord(p):04x}" for p in pieces)
    return "x" * (not text[:1].isalpha()) + text + "_" * name.endswith("_")


def prefix_for(library: str) -> str:
    """In a file's name, a dash or a dot only parts the words."""
    return identifier(re.sub(r"\W", "_", library))


def distinct(names: Sequence[str], taken: Iterable[str]) -> list[str]:
    """An identifier for each name, none of them in `taken`.

    Names that are fine as they are choose first, so a new `f'` never renames an old `f_prime`.
    """
    used = set(taken)
    chosen = list(map(identifier, names))
    for position in sorted(range(len(names)), key=lambda k: chosen[k] != names[k]):
        stem, attempt = chosen[position], 1
        while chosen[position] in used or _RESERVED.fullmatch(chosen[position]):
            chosen[position] = f"{stem}_{attempt if attempt > 1 else ''}"
            attempt += 1
        used.add(chosen[position])
    return chosen
