"""The names in a file, and the names of fields."""

import re
import unicodedata
from collections.abc import Container, Sequence

from ...frontend.library import library_context
from ...frontend.parse.lexer import RESERVED
from ...frontend.resolve.scope import nearest_hint
from .sources import data_error

_MOST_LISTED = 12


def key(name: str) -> str:
    """What is the same in `Unit Price`, `unit_price` and `unitPrice`."""
    return re.sub(r"[^\w']|_", "", unicodedata.normalize("NFKC", name).casefold())


def matches(wanted: str, names: Sequence[str]) -> list[int]:
    """The places of the names that are most like `wanted`."""
    for form in str, str.casefold, key:
        if found := [k for k, name in enumerate(names) if form(name) == form(wanted) != ""]:
            return found
    return []


def position(wanted: str, names: Sequence[str], owner: str, noun: str) -> int:
    """The place of the one name that stands for `wanted`. `noun` says what they are names of."""
    found = matches(wanted, names)
    if not found:
        message = f"{owner} has no {noun} `{wanted}`; it has {listed(names)}"
        raise data_error(message, nearest_hint(wanted, filter(None, names)) if wanted else None)
    if len(found) > 1:
        alike = listed([names[k] for k in found])
        raise data_error(f"{owner} has several {noun}s for `{wanted}`: {alike}", "rename one")
    return found[0]


def listed(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _MOST_LISTED} more" * (len(names) > _MOST_LISTED)
    return ", ".join(f"`{name}`" for name in names[:_MOST_LISTED]) + rest or "none"


def field_names(names: Sequence[str], taken: Container[str] = ()) -> list[str]:
    """Distinct variables' names. A keyword, a name of the Prelude or a `taken` one gains a `_`."""
    fields: dict[str, None] = {}
    for place, name in enumerate(names, 1):
        field = "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name)))
        field = field.lower() if field.isupper() or "_" in field else field[:1].lower() + field[1:]
        if not field[:1].isalpha() or field[0].isupper():
            field = f"column{field or place}"
        while _is_reserved(field) or field in taken or field in fields:
            field += "_"
        fields[field] = None
    return [*fields]


def column_name(label: str) -> str:
    """A field can be called `type_` but not `type`, and a column can."""
    bare = label.removesuffix("_")
    return bare if _is_reserved(bare) else label


def _is_reserved(name: str) -> bool:
    return name in RESERVED or name in library_context().scope.values
