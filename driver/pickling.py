"""What a pickle holds. People store pickles, so this is a format that later releases must read.

A pickle names one function, `arrlang._restore`, and gives it the format's number, a kind, and a
dictionary of plain data. None of the compiler's own classes appears, so they are free to change.

    kind          fields
    module        sources, schedule         sources: (name, text) of a module, then of its imports
    definition    sources, schedule, name
    expression    sources, schedule, variables
    record        name, labels, fields
    constructor   type, tag, fields         type: a sum type, as JSON of `stored_types.py`
    library       path, name                without a name, the whole of a built library
    gradient      of, argnums, with_value   of: the format, kind and fields of the function

Beside a schedule there may be a device, which is otherwise "cpu", and check_nan, otherwise false.

A kind may be added, and so may a field if its absence has a meaning. Any other change needs a new
FORMAT, and `unpickling.py` goes on reading the old ones.
"""

from collections.abc import Iterable
from typing import Any

from .. import _restore
from ..lang.source import Source
from .request import Options

FORMAT = 1


def reduced(kind: str, **fields: object) -> tuple[Any, ...]:
    """The value for a `__reduce__` method."""
    return _restore, (FORMAT, kind, fields)


def stored(options: Options) -> dict[str, object]:
    return {"schedule": options.schedule, "device": options.device, "check_nan": options.check_nan}


def plain(sources: Iterable[Source]) -> list[tuple[str, str]]:
    return [(source.name, source.text) for source in sources]
