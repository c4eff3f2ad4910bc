"""Which known name an unknown one is a slip of the finger for.

Names that merely look alike are often other functions: `sinc` and `sin`, `nanmean` and `mean`,
`w1` and `w2`. A wrong guess would check, and give a wrong number, so only these count: the case,
underscores, two letters exchanged, and one letter doubled, left out or hit beside its key. In a
long name, so do a wrong vowel and a plural.
"""

from collections.abc import Iterable

_ROWS = "qwertyuiop", "asdfghjkl", "zxcvbnm"
_KEYS = {key: (y, x + y / 2) for y, row in enumerate(_ROWS) for x, key in enumerate(row)}
_VOWELS = frozenset("aeiou")
_SHORT, _LONG = 3, 6  # letters


def slips(name: str, known: Iterable[str]) -> list[str]:
    """Those of the `known` names that `name` may be a slip for."""
    typed, names = _plain(name), sorted(set(known) - {name})
    same = [other for other in names if _plain(other) == typed and typed]
    return same or [other for other in names if _is_slip(typed, _plain(other))]


def did_you_mean(names: Iterable[str]) -> str | None:
    guesses = " or ".join(f"`{name}`" for name in list(names)[:3])
    return f"did you mean {guesses}?" if guesses else None


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def _is_slip(typed: str, meant: str) -> bool:
    if abs(len(typed) - len(meant)) > 1 or min(len(typed), len(meant)) < _SHORT:
        return False
    start = _shared(typed, meant)
    end = _shared(typed[start:][::-1], meant[start:][::-1])
    wrong, right = typed[start : len(typed) - end], meant[start : len(meant) - end]
    if not (wrong + right).isalpha():
        return False
    if len(wrong) == len(right) == 2:
        return wrong == right[::-1]
    if max(len(wrong), len(right)) > 1:
        return False
    if not (wrong and right) and typed[start - 1 : start] == wrong + right:
        return True
    # A letter before a name makes another name, as in `pinv`. So does one after a short name.
    if not start:
        return len(meant) >= _LONG and not wrong
    if len(meant) >= _LONG and (wrong + right == "s" or (right and {wrong, right} <= _VOWELS)):
        return True
    if not wrong:
        return bool(end) or len(meant) > _SHORT + 1
    beside = right or typed[start - 1] + typed[start + 1 : start + 2]
    return bool(end or right) and len(meant) > _SHORT and any(_touch(wrong, x) for x in beside)


def _shared(one: str, other: str) -> int:
    """How many letters they start with in common."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((k for k, (a, b) in pairs if a != b), min(len(one), len(other)))


def _touch(one: str, other: str) -> bool:
    if one not in _KEYS or other not in _KEYS:
        return False
    return all(abs(a - b) <= 1 for a, b in zip(_KEYS[one], _KEYS[other], strict=True))
