"""Records from dicts and dataclasses, and arrays of them from tables, in every library."""

import inspect
import io
import subprocess
import sys
from collections import namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import arrlang
from arrlang import ArgumentError

M = arrlang.compile("""
data Way = North | South | East
data Trip = Trip { km :: Double, stops :: Int }
data Columns = Columns { x' :: [Float], from :: [Int] }
data Gappy = Gappy { count :: Maybe Int, size :: Maybe Double, way :: Maybe Way }
data Leg = Leg { trip :: Trip, point :: [Double] }
data Net = Net { layer :: Columns, rate :: Double }
data Box a = Box { item :: a }
data Shape = Circle { radius :: Double } | Dot
trips :: [Trip] -> [Trip]
trips ts = ts
cost :: Trip -> Double
cost t = km t * 10 + fromIntegral (stops t)
total ts = sum (map (\\t -> km t ^ 2) ts)
columns :: Columns -> Columns
columns c = c
gaps :: [Gappy] -> [(Int, Double, Int)]
gaps = map (\\g -> (fromMaybe (-1) (count g), fromMaybe (-1) (size g), maybe (-1) turn (way g)))
  where turn w = case w of { North -> 0; South -> 1; East -> 2 }
legs :: [Leg] -> [Leg]
legs ls = ls
score net = rate net * realToFrac (sum (x' (layer net)))
items boxes = map item boxes
summed boxes = sum (map item boxes)
ints :: [Int] -> [Int]
ints xs = xs
doubles :: [Double] -> [Double]
doubles xs = xs
ways :: [Way] -> [Way]
ways ws = ws
filled xs = map (fromMaybe 0) xs
area (Circle r) = r * r
area Dot = 0
minus x' from out = x' - from - out
""")
KM, STOPS = np.array([1.5, 2.5, 4.0]), np.array([3, 0, 1])
TRIPS = {"stops": STOPS, "note": ["a", None, "ccc"], "km": KM}


@dataclass
class Trip:
    note: str
    stops: int
    km: float


def forms(table):
    """An Arrow table as each library holds it."""
    halves = pa.concat_tables([table[:1], table[:0], table[1:]])
    sliced = pa.concat_tables([table, table]).combine_chunks()[len(table) :]
    frames = table.to_pandas(types_mapper=pd.ArrowDtype), pl.from_arrow(table)
    return [table, halves, sliced, *frames]


def column_forms(values, type_=None):
    return [table["x"] for table in forms(pa.table({"x": pa.array(values, type_)}))]


def refused(words, function, *arguments, **keywords):
    with pytest.raises(ArgumentError) as caught:
        function(*arguments, **keywords)
    assert all(word in str(caught.value) for word in words), caught.value


def test_one_record():
    row = namedtuple("Row", "Index stops km")(9, 3, 1.5)
    structured = np.array([(3, 1.5)], [("stops", "i8"), ("km", "f8")])
    values = [{"stops": 3, "km": 1.5, 0: None}, Trip("", 3, 1.5), row, structured[0]]
    values += [pd.DataFrame(TRIPS).iloc[0], pa.scalar({"stops": 3, "km": 1.5})]
    assert [M.cost(value) for value in values * 2] == [18] * 12
    assert np.isnan(M.cost({"stops": 3, "km": None}))
    refused(["field `stops` of argument `t`", "missing"], M.cost, {"stops": None, "km": 1})


def test_tables():
    frame = pd.DataFrame(TRIPS, index=pd.Index([7, 7, 2], name="km"))
    tables = [TRIPS, frame, frame.convert_dtypes(), *forms(pa.table(TRIPS)), pa.record_batch(TRIPS)]
    tables += [pd.DataFrame(TRIPS).to_records(), pa.table(TRIPS).to_struct_array()]
    tables += [pl.DataFrame(TRIPS).lazy(), pa.table(TRIPS).to_reader(), Trip("", STOPS, KM)]
    tables += [frame.to_dict("records"), [Trip("", s, k) for s, k in zip(STOPS, KM, strict=True)]]
    for table in tables:
        got = M.trips(table)
        assert_array_equal(got.km, KM, strict=True)
        assert_array_equal(got.stops, STOPS, strict=True)


def test_empty_tables():
    empty = pa.table(TRIPS)[:0]
    for table in [*forms(empty), pd.DataFrame(columns=["km", "stops"]), {"km": [], "stops": []}]:
        assert M.trips(table).km.shape == (0,)


def test_columns_are_read_in_place():
    numbers = {"km": KM, "stops": STOPS}
    structured = np.rec.fromarrays([STOPS, KM], names="stops, km")
    for table in numbers, pd.DataFrame(numbers, copy=False), *forms(pa.table(numbers))[::3]:
        assert np.shares_memory(M.trips.prepare(table).flattened[0], KM)
    for table in pl.DataFrame(numbers), structured:
        assert np.shares_memory(M.trips.prepare(table).flattened[0], np.asarray(table["km"]))


def test_records_of_arrays_and_of_records():
    xs = KM.astype("f4")
    for names in ("x'", "from"), ("x_", "from_"):
        for table in forms(pa.table([xs, STOPS], names))[::2]:
            np.testing.assert_equal(tuple(M.columns(table)), (xs, STOPS))
    np.savez(file := io.BytesIO(), rate=2.0, **{"layer.x'": xs, "layer.from": STOPS})
    nested = {"rate": 2, "layer": {"x'": xs, "from": STOPS}}
    assert [M.score(n) for n in (np.load(io.BytesIO(file.getvalue())), nested, nested)] == [16] * 3
    rows = [{"trip": {"stops": k, "km": k / 2}, "point": [k, 0.5]} for k in range(3)]
    table = pa.Table.from_pylist(rows)
    fixed = table.set_column(1, "point", table["point"].cast(pa.list_(pa.float64(), 2)))
    for value in rows, *forms(table), *forms(fixed), table.to_pandas(), pd.json_normalize(rows):
        got = M.legs(value)
        assert (got.trip.km.tolist(), got.point[:, 0].tolist()) == ([0, 0.5, 1], [0, 1, 2])
    rows[1]["point"] = [1.0]
    refused(["`point`", "lengths 1 and 2"], M.legs, pa.Table.from_pylist(rows))


def test_an_open_field_keeps_its_dtype():
    for dtype in "i1", "f4", "?":
        values = np.array([1, 0, 1], dtype)
        for table in forms(pa.table({"item": values})):
            assert_array_equal(M.items(table), values, strict=True)
    assert np.isnan(M.summed([{"item": 1.5}, {"item": None}]))


def test_missing_values():
    data = {"count": [1, None, 3], "size": [None, 0.5, 2.0], "way": ["East", "North", None]}
    table = pa.table(data)
    coded = table.set_column(2, "way", table["way"].dictionary_encode())
    frames = [pd.DataFrame(data).astype({"count": "Int64"}), pd.DataFrame(data, dtype=object)]
    for value in data, table.to_pylist(), *forms(table), *forms(coded), *frames:
        assert [x.tolist() for x in M.gaps(value)] == [[1, -1, 3], [-1, 0.5, 2], [2, 0, -1]]
    for value in forms(pa.table({name: pa.nulls(2) for name in data})):
        assert np.array(M.gaps(value)).tolist() == [[-1, -1]] * 3
    for value in forms(pa.table({"km": [None, 1.0], "stops": [1, 2]})):
        assert_array_equal(M.trips(value).km, [np.nan, 1])
    for value in forms(pa.table({"km": KM, "stops": [1, None, None]})):
        refused(["column `stops` of argument `ts`", "2 missing", "Maybe Int"], M.trips, value)


def test_single_columns():
    for column in *column_forms([2.5, None]), pd.Series([2.5, None]):
        assert M.filled(column).tolist() == [2.5, 0]
        assert_array_equal(M.doubles(column), [2.5, np.nan])
    for column in *column_forms([2, None]), pd.array([2, None]), np.ma.masked_equal([2, 9], 9):
        assert_array_equal(M.filled(column), np.array([2, 0]), strict=True)
    for column in column_forms([2, None]):
        refused(["argument `xs`", "1 missing value"], M.ints, column)
    rows = [pa.array([1, None]), pl.Series([2, 3]), pa.nulls(2)]
    assert arrlang.evaluate("map (map (fromMaybe 0)) m", m=rows).tolist() == [
        [1, 0],
        [2, 3],
        [0, 0],
    ]
    assert np.isnan(M.filled(pa.array([np.nan, None]))[0])  # to Arrow, NaN is a value


def test_maybes_are_converted_in_bulk():
    column, calls = pa.array(np.arange(50_000), mask=np.arange(50_000) % 2 == 0), []
    M.filled(column)
    sys.setprofile(lambda *_: calls.append(None))
    try:
        assert M.filled(column).sum() == 25_000**2
    finally:
        sys.setprofile(None)
    assert len(calls) < 10_000


def test_times_have_one_unit():
    days = [date(1969, 12, 31), date(2024, 2, 29)]
    stamps = [datetime(1969, 12, 31, 23, 59, 59), datetime(2024, 2, 29, 1)]
    in_utc, spans = [s.replace(tzinfo=UTC) for s in stamps], [timedelta(1), timedelta(0, -2)]
    dates = [days, np.array(days, "M8[D]"), pd.Series(days)]
    dates += column_forms(days, pa.date32()) + column_forms(days, pa.date64())[:4]
    times = [stamps, [s.astimezone(timezone(timedelta(hours=5))) for s in in_utc]]
    durations = [spans, list(pd.to_timedelta(spans))]
    for unit in "s", "ms", "us", "ns":
        aware = pa.array(in_utc, pa.timestamp(unit, "Asia/Tokyo"))
        times += [np.array(stamps, f"M8[{unit}]"), aware.to_pandas(), *column_forms(aware)]
        times += [pd.DatetimeIndex(stamps).as_unit(unit), *column_forms(stamps, pa.timestamp(unit))]
        durations += [np.array(spans, f"m8[{unit}]"), *column_forms(spans, pa.duration(unit))]
    for columns, expected in [
        (dates, [-1, 19782]),
        (times, [-(10**6), (19782 * 24 + 1) * 3600 * 10**6]),
        (durations, [86400 * 10**6, -2 * 10**6]),
    ]:
        for column in columns:
            assert M.ints(column).tolist() == expected, column


def test_times_that_are_missing_or_do_not_fit():
    stamps = np.array([5, "NaT"], "M8[us]")
    for column in stamps, list(stamps), pd.Series(stamps), list(pd.Series(stamps)):
        assert M.filled(column).tolist() == [5, 0]
        assert_array_equal(M.doubles(column), [5, np.nan])
        refused(["missing"], M.ints, column)
    fine = np.array([1500], "M8[ns]")
    for column in fine, pl.Series(fine), pa.array(fine), list(pd.Series(fine)):
        refused(["`stops`", "microsecond"], M.trips, {"km": [1], "stops": column})
    refused(["64 bits"], M.ints, np.array([2**60], "M8[s]"))
    refused(["different units"], M.ints, [date(2020, 1, 1), datetime(2020, 1, 1)])


def test_categories():
    names, order = ["South", "East", "South"], ["Unused", "East", "South"]
    coded = [pd.Series(pd.Categorical(names, order)), pl.Series(names, dtype=pl.Enum(order))]
    coded += [pa.DictionaryArray.from_arrays([2, 1, 2], order)]
    for column in coded:
        assert M.ints(column).tolist() == [2, 1, 2]
    chunks = pa.chunked_array([pa.array(x).dictionary_encode() for x in (names[:1], names[1:])])
    assert M.ints(chunks).tolist() == [0, 1, 0]
    for column in *coded, chunks, pl.Series(names, dtype=pl.Categorical), *column_forms(names):
        assert M.ways(column).tolist() == [1, 2, 1]
    refused(["'West'", "North, South, East"], M.ways, pd.Categorical(["West"]))
    assert M.ints(pd.Categorical([20, 10])).tolist() == [20, 10]


def test_errors_name_the_field():
    data = {"km": KM.astype("f4"), "stops": STOPS}
    for table, advice in [
        (data, '`ts["km"].astype(np.float64)`'),
        (Trip("", STOPS, data["km"]), "`ts.km.astype(np.float64)`"),
        (pd.DataFrame(data), '`ts["km"].astype("float64")`'),
        (pl.DataFrame(data), '`ts["km"].cast(pl.Float64)`'),
        (pa.table(data), '`ts["km"].cast(pa.float64())`'),
    ]:
        refused(["field `km` of argument `ts`", advice], M.trips, table)
    net = {"rate": 1, "layer": {"x_": KM, "from": STOPS}}
    refused(["field `layer.x'`", 'net["layer"]["x_"].astype(np.float32)'], M.score, net)
    gappy = pd.DataFrame({"count": [1, None], "size": 1.0, "way": "East"})
    refused(["`count`", 'astype("Int64")'], M.gaps, gappy)
    refused(["lacks `stops`", "columns km, Stops"], M.trips, pd.DataFrame({"km": KM, "Stops": 1}))
    twice = pa.table([KM, STOPS, KM, KM, KM], ["km", "stops", "x", "x", "km"])
    for table in twice, twice.to_pandas():
        refused(["more than one column named `km`"], M.trips, table)
    assert M.trips(twice.remove_column(4)).km.tolist() == KM.tolist()
    refused(["no named fields"], M.ints, {"a": 1})
    refused(["`km` has 3 and `stops` has 1"], M.trips, {"km": KM, "stops": [1]})
    refused(["lacks `km`"], M.trips, [{"km": 1, "stops": 1}, {"stops": 1}])


def test_a_dataclass_may_stand_for_a_constructor_or_a_tuple():
    @dataclass
    class Circle:
        radius: float

    assert M.area(Circle(3)) == 9
    assert arrlang.evaluate("let (_, n, x) = t in n * x", t=Trip("", 2, 1.5)) == 3


def test_gradients_reports_and_expressions():
    frame = pd.DataFrame(TRIPS)
    assert arrlang.grad(M.total)(ts=frame).km.tolist() == [3, 5, 8]
    assert M.total.report(ts=frame).to_dict()["kernels"]
    assert M.total.ir("tensor", ts=frame) == M.total.ir("tensor", (KM, STOPS))
    gappy = pd.DataFrame({"a": pd.array([1, None]), "b": [2, 3]})
    assert arrlang.evaluate("sum (map (fromMaybe 5) a * b)", **gappy) == 17


def test_keywords():
    assert str(inspect.signature(M.minus)) == "(x_, from_, out_, *, out=None)"
    assert M.minus(9, out_=1, from_=2) == M.minus(**{"x'": 9, "from": 2, "out_": 1}) == 6
    refused(["no argument named `y`", "x_, from_, out_"], M.minus, 1, 2, y=3)
    refused(["`x_` twice"], M.minus, 1, 2, x_=3)
    refused(["not given `from_`"], M.minus, 1, out_=3)


def test_a_dict_like_the_last_is_still_checked():
    assert [M.cost({"km": 1.0, "stops": 1}) for _ in range(2)] == [11, 11]
    assert M.cost({"km": 1.0, "stops": date(1970, 1, 3)}) == 12
    refused(["lacks `stops`"], M.cost, {"km": 1.0})
    refused(["field `stops`"], M.cost, {"km": 1.0, "stops": 1.5})


def test_no_library_of_tables_is_imported():
    code = (
        "import arrlang.driver.calls.caller, sys;"
        "assert not {'pandas', 'polars', 'pyarrow'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
