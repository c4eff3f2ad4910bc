"""The ways to read a column as a type. Each is SQL that gives NULL if a cell does not fit.

DuckDB's own casts round `1.5` to 2 and take `1e400` for infinity, so each cast here has its guard.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...core_ir.specialise.base.boundary import is_enumeration
from ...frontend.types import Record, Scalar, Type
from ...lang.dtypes import DType
from ...lang.numbers import FORMATS
from .columns import is_text
from .engine import quoted

SQL_TYPES = {
    DType.Bool: "BOOLEAN",
    DType.Int8: "TINYINT",
    DType.Int16: "SMALLINT",
    DType.Int32: "INTEGER",
    DType.Int64: "BIGINT",
    DType.Word8: "UTINYINT",
    DType.Word16: "USMALLINT",
    DType.Word32: "UINTEGER",
    DType.Word64: "UBIGINT",
    DType.Float: "FLOAT",
    DType.Double: "DOUBLE",
}
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none")  # in lower case
# A text that starts so is written after a `'`. A spreadsheet would run it, or it would be read as
# an empty row, or it has such a `'` of its own.
FORMULA = r"'*([-=+@\t\r]|[\s\xa0]+$)"

CAST = "<cast>"

_INTEGERS = {name for dtype, name in SQL_TYPES.items() if dtype.is_integer}
_DATE = r"\d{4}[-/]\d\d?[-/]\d\d?"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d{1,6}0*)?)?"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
_NAMED_MONTHS = [
    form.replace("%b", month)
    for form in ("%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y")
    for month in ("%b", "%B")
]
_GAP = r"[ \x{a0}\x{202f}]"


class Habits(NamedTuple):
    """The way in which a CSV file is written."""

    is_csv: bool = False
    keeps_margins: bool = False  # the spaces around a text
    has_semicolons: bool = False
    has_decimal_commas: bool = False


class Reading(NamedTuple):
    type: Type
    sql: str
    manner: str = ""  # which tells it from its rivals
    cast: str = "NULL"  # what `sql` calls CAST: DuckDB would compute it again for each use


Rivals = list[Reading]  # all that fit a whole column must agree


def dtype_of(cell: Type) -> DType:
    """That of a number, or of an enumeration's tag."""
    number = cell.fields[0] if isinstance(cell, Record) else cell
    assert isinstance(number, Scalar)
    return number.dtype


def is_missing(column: str) -> str:
    words = ", ".join(map(quoted, MISSING))
    return f"({column} IS NULL OR lower({trimmed(f'{column}::VARCHAR')}) IN ({words}))"


def trimmed(text: str) -> str:
    return f"trim({text}, ' \t\r\n\u00a0')"


def readings(column: str, stored: str, cell: Type, habits: Habits) -> Iterator[Rivals]:
    """In the order to try them, for a column that DuckDB has as the type `stored`."""
    text = column if stored == "VARCHAR" else f"{column}::VARCHAR"
    if is_text(cell):
        yield [Reading(cell, _text(text, habits))]
    elif isinstance(cell, Record) and is_enumeration(cell):
        yield [Reading(cell, _tag(text, cell))]
    elif (dtype := dtype_of(cell)) is DType.Bool:
        yield [Reading(cell, f"try_cast({text if stored == 'BOOLEAN' else trimmed(text)} AS BOOL)")]
    elif sql := _stored_number(column, stored, dtype):
        yield [Reading(cell, sql)]
    else:
        yield from _numbers(text, cell, habits)
        if not dtype.is_float or dtype is DType.Double:
            yield from _times(text, cell)


def own_readings(column: str, stored: str, habits: Habits) -> Iterator[Rivals]:
    """Those of the numbers that a column may be, where no type is asked for."""
    int_, word, double = (Scalar(dtype) for dtype in (DType.Int64, DType.Word64, DType.Double))
    if stored != "VARCHAR":
        own = {name: Scalar(dtype) for dtype, name in SQL_TYPES.items()}.get(stored)
        if own or stored.startswith(("DATE", "TIMESTAMP", "DECIMAL")):
            yield from readings(column, stored, own or [int_, double]["DECIMAL" in stored], habits)
    elif habits.is_csv:
        yield [_as_printed(column, int_, "BIGINT")]
        yield [Reading(int_, _digits(column, DType.Int64))]
        plain, *others = _numbers(column, double, habits)
        is_truth = f"lower({trimmed(column)}) IN ('true', 'false')"
        yield [Reading(word, _digits(column, DType.Word64))]
        yield plain
        yield [Reading(Scalar(DType.Bool), _if(is_truth, f"{trimmed(column)} ILIKE 'true'"))]
        bare = f"regexp_replace({column}, {quoted(_GAP)}, '', 'g')"
        is_spaced = _is(column, rf"-?(\d+|\d{{1,3}}({_GAP}\d{{3}})+)")
        spaced = Reading(int_, _if(is_spaced, _digits(bare, DType.Int64)))
        yield from [*_times(column, int_), [spaced], *others]


def _if(condition: str, value: str) -> str:
    return f"CASE WHEN {condition} THEN {value} END"


def _is(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {quoted(pattern)})"


def _text(text: str, habits: Habits) -> str:
    if not habits.is_csv:
        return text
    text = text if habits.keeps_margins else f"trim({text}, ' ')"
    is_guarded = f"starts_with({text}, '''') AND regexp_matches({text}, {quoted('^' + FORMULA)})"
    return f"nullif(CASE WHEN {is_guarded} THEN {text}[2:] ELSE {text} END, '')"


def _tag(text: str, enumeration: Record) -> str:
    """A name in another case, or with spaces, serves if only one constructor is like it."""

    def loose(name: str) -> str:
        return rf"regexp_replace(lower(nfc_normalize({name})), '[\s\x{{a0}}_-]', '', 'g')"

    names = [variant.name for variant in enumeration.variants]
    exact = " ".join(f"WHEN {quoted(name)} THEN {tag}" for tag, name in enumerate(names))
    keys = [name.lower().replace("_", "") for name in names]
    alike = ", ".join(quoted(key) if keys.count(key) == 1 else "NULL" for key in keys)
    other = _if(f"{text} IS NOT NULL", f"list_position([{alike}]::VARCHAR[], {loose(text)}) - 1")
    return f"(CASE {text} {exact} ELSE {other} END)::{SQL_TYPES[dtype_of(enumeration)]}"


def _stored_number(column: str, stored: str, dtype: DType) -> str | None:
    """From one of Parquet's numbers or times. Its other types are read from their text."""
    if stored == "DATE":
        return _from_integer(_days(column), dtype)
    if stored.startswith("TIMESTAMP"):
        is_whole = f"epoch_ns({column}) % 1000 = 0" if stored == "TIMESTAMP_NS" else "true"
        return _from_integer(_if(is_whole, f"epoch_us({column})"), dtype)
    if stored == SQL_TYPES.get(dtype):
        return column
    if stored in _INTEGERS:
        return _from_integer(column, dtype)
    if stored not in ("FLOAT", "DOUBLE"):
        return None
    if dtype.is_integer:
        return _if(f"{column} = trunc({column})", f"try_cast({column} AS {SQL_TYPES[dtype]})")
    wide = f"{column}::DOUBLE"
    return _if(f"NOT isfinite({wide}) OR {wide} = 0 OR {_in_range(wide, dtype)}", wide)


def _from_integer(integer: str, dtype: DType) -> str:
    if dtype.is_integer:
        return f"try_cast({integer} AS {SQL_TYPES[dtype]})"
    wide = f"({integer})::DOUBLE"
    is_small = f"abs({wide}) < {2.0 ** FORMATS[dtype][0]!r}"
    is_held = f"{_in_range(wide, dtype)} AND {_is_exact(integer, wide, dtype)}"
    return f"CASE WHEN {is_small} THEN {wide} WHEN {is_held} THEN {wide} END"


def _in_range(wide: str, dtype: DType) -> str:
    """Whether the nearest number of the type is neither zero nor infinite."""
    if dtype is DType.Double:
        return f"isfinite({wide}) AND {wide} <> 0"
    precision, top = FORMATS[dtype]
    least, most = 2.0 ** (1 - top - precision), 2.0**top * (2 - 2.0**-precision)
    return f"abs({wide}) > {least:.17e} AND abs({wide}) < {most:.17e}"


def _is_exact(integer: str, wide: str, dtype: DType) -> str:
    """Whether the type has this integer, which is `wide` as a `Double`."""
    is_double = f"try_cast({integer} AS HUGEINT) = try_cast({wide} AS HUGEINT)"
    if dtype is DType.Double:
        return is_double
    step = f"pow(2, floor(log2(greatest(abs({wide}), 1))) - {FORMATS[dtype][0] - 1})"
    return f"{is_double} AND {wide} % {step} = 0"


def _numbers(text: str, cell: Type, habits: Habits) -> Iterator[Rivals]:
    dtype = dtype_of(cell)
    number: Callable[[str, DType], str] = _float if dtype.is_float else _integer
    tidy = f"replace({trimmed(text)}, '\u2212', '-')"

    def grouped(marks: str, point: str, manner: str) -> Reading:
        form = rf"[-+]?(\d{{1,3}}({marks}\d{{3}})+|\d*)(\{point}\d+)?([eE][-+]?\d+)?"
        bare = f"replace(regexp_replace({tidy}, {quoted(marks)}, '', 'g'), '{point}', '.')"
        return Reading(cell, _if(_is(tidy, form), number(bare, dtype)), manner)

    plain = Reading(cell, number(tidy, dtype), "with a decimal point")
    # `1.500` is no integer unless the file shows that its points stand between thousands.
    has_points = habits.has_decimal_commas or dtype.is_float
    comma = grouped(f"(?:\\.|{_GAP})" if has_points else _GAP, ",", "with a decimal comma")
    if habits.has_decimal_commas:
        yield [plain, comma]
        return
    yield [
        _usual_float(text, cell) if dtype.is_float else _as_printed(text, cell, SQL_TYPES[dtype])
    ]
    yield [plain]
    thousands = grouped(",", ".", "with commas between thousands")
    yield [comma] if habits.has_semicolons else [comma, thousands]


def _as_printed(text: str, cell: Type, sql_type: str) -> Reading:
    """A short way for most columns: a value that prints as its own text has lost nothing."""
    value = _if(f"{CAST}::VARCHAR = {text}", CAST)
    value = _from_integer(_days(value), dtype_of(cell)) if sql_type == "DATE" else value
    return Reading(cell, value, cast=f"try_cast({text} AS {sql_type})")


def _digits(text: str, dtype: DType) -> str:
    return _if(_is(text, r"\s*[-+]?\d+\s*"), f"try_cast({text} AS {SQL_TYPES[dtype]})")


def _integer(text: str, dtype: DType) -> str:
    """`12.0` and `1.2e+01` are whole too. Their digits are moved, so nothing can round."""
    form = quoted(r"^([-+]?\d+)(?:\.(\d*?)0*)?(?:[eE]\+?(\d{1,2}))?$")
    whole, fraction, exponent = (f"regexp_extract({text}, {form}, {k})" for k in (1, 2, 3))
    zeros = f"coalesce(try_cast({exponent} AS INTEGER), 0) - length({fraction})"
    digits = f"{whole} || {fraction} || repeat('0', {zeros})"
    value = f"try_cast({digits} AS {SQL_TYPES[dtype]})"
    return f"coalesce({_digits(text, dtype)}, {_if(f'{zeros} >= 0', value)})"


def _cast_float(text: str, dtype: DType) -> str:
    return f"try_cast({text} AS {SQL_TYPES.get(dtype, 'DOUBLE')})"


def _usual_float(text: str, cell: Type) -> Reading:
    """A short way for most columns, whose numbers are far from the type's limits."""
    precision, top = FORMATS[dtype_of(cell)]
    is_usual = f"abs({CAST}) BETWEEN {2.0 ** (1 - top):.17e} AND {2.0**precision - 1:.17e}"
    is_special = _is(text, r"(?i)\s*[-+]?([0.]+(e[-+]?0+)?|nan|inf)\s*")
    is_usual += f" AND NOT contains({text}, '_')"
    value = f"CASE WHEN {is_usual} THEN {CAST} WHEN {is_special} THEN {CAST} END"
    return Reading(cell, value, cast=_cast_float(text, dtype_of(cell)))


def _float(text: str, dtype: DType) -> str:
    """A fraction takes the nearest number of the type, but an integer must be held exactly."""
    wide = f"try_cast({text} AS DOUBLE)"
    is_special = _is(text, r"(?i)[-+]?(inf|infinity|nan|[0.]+(e[-+]?\d+)?)")
    is_held = f"NOT {_is(text, r'[-+]?[0-9]+')} OR {_is_exact(text, wide, dtype)}"
    fits = f"{_in_range(wide, dtype)} AND NOT contains({text}, '_') AND ({is_held})"
    return _if(f"{is_special} OR ({fits})", _cast_float(text, dtype))


def _days(date: str) -> str:
    """Infinite dates have no number of seconds."""
    return f"(epoch({date}) / 86400)::BIGINT"


def _times(text: str, cell: Type) -> Iterator[Rivals]:
    """Days, or microseconds if a cell has a time of day, since 1970 in UTC."""
    dtype = dtype_of(cell)
    yield [_as_printed(text, cell, "DATE")]
    text = trimmed(text)

    def days(iso: str, manner: str = "") -> Reading:
        date = f"try_cast({iso} AS DATE)"
        return Reading(cell, _if(_is(iso, _DATE), _from_integer(_days(date), dtype)), manner)

    def microseconds(iso: str, manner: str = "") -> Reading:
        plain = f"{_DATE}([ T]{_CLOCK}Z?)?"
        zoned = rf"{_DATE}[ T]{_CLOCK} ?([-+]\d\d(:?\d\d)?|UTC|GMT)"
        count = (
            f"CASE WHEN {_is(iso, plain)} THEN epoch_us(try_cast({iso} AS TIMESTAMP)) "
            f"WHEN {_is(iso, zoned)} THEN epoch_us(try_cast({iso} AS TIMESTAMPTZ)) END"
        )
        return Reading(cell, _from_integer(count, dtype), manner)

    orders = {r"\3-\2-\1": "with the day first", r"\3-\1-\2": "with the month first"}
    yield [days(text)]
    yield [microseconds(text)]
    for unit in days, microseconds:
        yield [
            unit(f"regexp_replace({text}, '^{_YEAR_LAST}', '{order}')", manner)
            for order, manner in orders.items()
        ]
    named = f"try_strptime({text}, [{', '.join(map(quoted, _NAMED_MONTHS))}])::DATE"
    yield [Reading(cell, _if(_is(text, r".*\d{4}"), _from_integer(_days(named), dtype)))]
