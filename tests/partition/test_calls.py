"""What a caller sees of a call on Dask arrays, and the shape of the graph that it gives."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from chunking import uncounted
from dask.core import get_deps
from sampling import full

import arrlang
from arrlang.driver.dask import tasks

XS = np.arange(40.0)


@pytest.fixture(autouse=True)
def synchronous():
    with dask.config.set(scheduler="sync"):
        yield


def tens(array=XS):
    return da.from_array(array, chunks=10)


def sources(result, block, *arrays):
    """The numbers of the chunks of each array that a block of the result waits for."""
    needs, _ = get_deps(dict(result.dask))
    seen, pending = set(), [(result.name, block)]
    while pending:
        seen.add(key := pending.pop())
        pending += needs[key] - seen
    return [sorted(key[1] for key in seen if key[0] == array.name) for array in arrays]


def test_a_call_computes_nothing_and_keeps_no_array_of_the_callers():
    def explode(chunk):
        raise AssertionError("computed")

    f = arrlang.function(r"\xs w -> xs * head w - mean xs")
    weights, lazy = np.array([2.0]), tens().map_blocks(explode, meta=XS[:0])
    assert f(lazy, weights).chunks == lazy.chunks
    assert f.report(lazy, weights).to_dict()["stages"]
    result = f(tens(), weights)
    assert set(result.dask) == set(f(tens(), weights.copy()).dask)
    weights[0] = 3
    assert result.name != f(tens(), weights).name
    assert np.array_equal(result.compute(), XS * 2 - XS.mean())


@pytest.mark.parametrize(
    ("expression", "wrap", "waits_for"),
    [
        ("xs * 2", lambda x: x, [1]),
        ("xs - head xs", lambda x: x, [0, 1]),
        ("map sum (windows 3 xs)", lambda x: x, [1, 2]),
        ("reverse xs", lambda x: x, [2]),
        (r"imap (\i _ -> xs ! ((i - 15) `mod` length xs)) xs", lambda x: x, [0, 3]),
        ("cumsum xs", lambda x: x, [0, 1]),
        ("xs - mean xs", lambda x: x, [0, 1, 2, 3]),
        ("filter (> 0) (xs * 2)", uncounted, [1]),
        (r"imap (\i x -> x * fromIntegral i) xs", uncounted, [0, 1]),
    ],
)
def test_a_chunk_waits_only_for_what_it_needs(expression, wrap, waits_for):
    xs = tens()
    assert sources(arrlang.evaluate(expression, xs=wrap(xs)), 1, xs) == [waits_for]


def test_a_task_reads_no_more_than_a_chunk_or_two(monkeypatch):
    longest, convert = [], tasks._argument
    monkeypatch.setattr(
        tasks, "_argument", lambda x, p: longest.append(np.size(x)) or convert(x, p)
    )
    xs, ys = da.from_array(XS, chunks=((1,) * 10 + (30,),)), tens()
    result = arrlang.evaluate("(xs + ys, ys ++ ys, roll 15 ys)", xs=xs, ys=ys)
    assert np.array_equal(dask.compute(*result)[2], np.roll(XS, 15))
    assert max(longest) <= 20
    refusal = pytest.raises(arrlang.CompileError, match=r"`sum` .* would need 3. rows")
    with dask.config.set({"array.chunk-size": "32B"}), refusal:
        arrlang.evaluate("map sum (windows 30 ys)", ys=ys)


def test_other_axes_are_rechunked_without_gathering():
    m = np.arange(96.0).reshape(8, 12)
    with dask.config.set({"array.chunk-size": "64B"}):
        result = arrlang.evaluate("map cumsum m", m=da.from_array(m, chunks=(8, 3)))
    assert result.chunks == ((2, 2, 2, 2), (12,))
    assert np.array_equal(result.compute(), m.cumsum(axis=1))


def test_records_lazy_small_values_and_results_as_arguments():
    module = arrlang.compile("""
        data Range = Range { low :: Double, high :: Double }
        range xs = Range (minimum xs) (maximum xs)
        scale (Range a b) table = map (\\x -> sort table ! floor ((x - a) / (b - a) * 2))
    """)
    found = module.range(tens(XS.astype(">f8")))
    assert (found.low.shape, found.high.compute()) == ((), 39)
    scaled = module.scale(found, da.from_array([9, 7, 8]), tens())
    assert scaled.compute().tolist() == [7] * 20 + [8] * 19 + [9]


def test_the_report_shows_the_stages():
    f = arrlang.function(r"\xs m -> (map sum (windows 3 xs), mean m, cumsum xs)")
    arguments = tens(), da.ones((20, 3), chunks=(5, 3))
    report = f.report(*arguments)
    stages = {(s["purpose"], *s["ops"]): s for s in report.to_dict()["stages"]}
    assert {"name": "xs", "how": "chunk", "halo": [0, 2]} in stages["map", "map"]["reads"]
    assert (stages["reduce", "mean"]["tasks"], stages["combine", "mean"]["tasks"]) == (4, 1)
    assert stages["scan", "cumsum"]["runs"] == "on each chunk"
    assert "chunk of xs with 0 before and 2 after" in repr(report) + report._repr_html_()
    assert "stage 1, map, on each chunk:" in f.ir("tensor", *arguments)


@pytest.mark.parametrize(
    ("expression", "purpose"),
    [
        ("scatterWith (+) (zeros [40]) ks xs", "scatter"),
        (r"scatterWith (+) (zeros [40, 2]) ks (map (\x -> [x, 1]) xs)", "scatter"),
        (r"foldl' (\h (k, x) -> update k (h ! k + x) h) (zeros [40]) (zip ks xs)", "in order"),
        ("scanl1 (+) xs", "in order"),
    ],
)
def test_floats_are_regrouped_only_where_the_language_allows(expression, purpose):
    report = arrlang.function(rf"\ks xs -> {expression}").report(tens(np.arange(40)), tens())
    assert [s["purpose"] for s in report.to_dict()["stages"] if s["tasks"] == 4] == [purpose]


def test_stages_start_no_threads_and_leave_the_count_alone():
    f, before = arrlang.function(r"\m -> matmul (transpose m) (exp m)"), arrlang.get_threads()
    m = np.ones((400, 8))
    chunked = da.from_array(m, chunks=(100, 8))
    assert "call i32 @arr_parallel" in f.ir("llvm", m)
    assert "call i32 @arr_parallel" not in f.ir("llvm", chunked)
    assert np.allclose(f(chunked).compute(scheduler="threads"), f(m))
    assert arrlang.get_threads() == before


def test_sizes_that_cannot_fit():
    with pytest.raises(arrlang.RunError, match="lengths 40 and 39"):
        arrlang.evaluate("xs + ys", xs=tens(), ys=tens(XS[1:]))
    xs = tens()
    unaligned = arrlang.evaluate("xs + ys", xs=xs[xs > 4], ys=xs[xs < 35])
    with pytest.raises(arrlang.RunError, match="UnalignedChunks"):
        unaligned.compute()
    with pytest.raises(arrlang.ArgumentError, match=r"shape \(9,\), and its `chunks` say \(10,\)"):
        arrlang.evaluate("sum xs", xs=xs.map_blocks(np.diff)).compute()


@pytest.mark.parametrize("chunks", [(4, 4), (2, 4), (2, 2)])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda chunk: chunk + 0.5, "dtype float64, and its array declares int64"),
        (lambda chunk: chunk.astype("i4"), "dtype int32"),
        (np.ma.masked_invalid, "masked"),
        (lambda chunk: chunk[:, 1:], "shape"),
    ],
)
def test_a_chunk_must_be_as_its_array_declares(chunks, change, words):
    m = da.from_array(np.arange(16).reshape(4, 4), chunks=chunks)
    lying = m.map_blocks(lambda c: change(c) if 15 in c else c, meta=np.zeros((0, 0), int))
    with pytest.raises(arrlang.ArgumentError, match=words):
        arrlang.evaluate("map sum m", m=lying).compute()


def test_a_left_merge_that_leaves_gaps():
    left = dd.from_pandas(pd.DataFrame({"k": [1, 2, 3, 4]}), 2)
    column = left.merge(pd.DataFrame({"k": [1, 2, 3], "v": [5, 6, 7]}), how="left").v
    with pytest.raises(arrlang.ArgumentError, match="dtype float64, and its array declares int64"):
        arrlang.evaluate("sum v", v=column).compute()
    assert (
        arrlang.evaluate(
            "sum v", v=column.fillna(0).map_partitions(lambda v: v.astype(int))
        ).compute()
        == 18
    )


@full
def test_query_planning(run_python):
    script = """
        import arrlang, dask, dask.array as da, numpy as np
        m = np.arange(24.0).reshape(6, 4)
        f = arrlang.function(r"\\m w -> (transpose m, mean m + sum w, cumsum (map sum m))")
        lazy = f((da.from_array(m, chunks=(2, 3)) + 1)[1:], da.ones(3).rechunk(-1))
        expected = f(m[1:] + 1, np.ones(3))
        print(da.ARRAY_EXPR_ENABLED, *map(np.array_equal, dask.compute(*lazy), expected))
        print(arrlang.evaluate("sum xs", xs=lazy[2] * 2).compute(), (lazy[0] + 1).sum().compute())
        try:
            arrlang.evaluate("filter (> 1) xs", xs=lazy[2])
        except arrlang.CompileError as error:
            print(error.code, "query-planning" in str(error))
    """
    said = run_python(script, DASK_ARRAY__QUERY_PLANNING="True")
    assert said == "True True True True\n1420.0 310.0\nCannotPartition True"


def test_a_check_after_the_last_stage_is_still_made():
    step = r'\u -> let v = u * 2 in (if sum v > 2000 then error "big" else 0) `seq` v'
    loop = f"iterateN 2 ({step}) xs"
    signed = "(filter (> 0) xs :: Vector 3 Double)"
    for expression, message in (loop, "big"), (signed, "ShapeMismatch"):
        with pytest.raises(arrlang.RunError, match=message):
            arrlang.evaluate(expression, xs=tens()).compute()


def test_what_cannot_take_dask_arrays_says_so():
    f = arrlang.function("sum")
    calls = {
        "lazy result": lambda: f(tens(), out=np.zeros(())),
        "dask.array.stack": lambda: f([tens(), tens()]),
        "MaskedArray": lambda: f(da.ma.masked_less(tens(), 3)),
        "from_delayed": lambda: f(dask.delayed(XS)),
        "only a call on the CPU": lambda: arrlang.function("sum", device="cuda")(tens()),
    }
    for message, call in calls.items():
        with pytest.raises(arrlang.ArgumentError, match=message):
            call()


def test_other_calls_never_import_dask(run_python):
    script = """
        import sys, arrlang
        arrlang.function("sum").report([1.0])
        total = arrlang.evaluate("sum xs", xs=[1.0])
        print(total, [name for name in sys.modules if "dask" in name or "ir.partition" in name])
    """
    assert run_python(script) == "1.0 []"


def test_a_gradient_runs_chunk_by_chunk():
    loss = arrlang.function(r"\w xs -> sum (map (\x -> (w * x - 1) ^ 2) xs)")
    by_weight, by_element = dask.compute(*arrlang.grad(loss, (0, 1))(3, tens()))
    assert by_weight == (2 * (3 * XS - 1) * XS).sum()
    np.testing.assert_array_equal(by_element, 6 * (3 * XS - 1))


def test_sum_types_are_given_whole_and_used_inside():
    f = arrlang.function(r"\m -> map (\x -> compare x (fromMaybe 1 m))")
    assert f(None, tens()).compute()[:3].tolist() == [0, 1, 2]
    assert f(arrlang.Just(2.0), tens()).compute()[:3].tolist() == [0, 0, 1]
    total = arrlang.evaluate("sum xs :: Integer", xs=tens(np.arange(40)))
    assert total.compute() == 780
    with pytest.raises(arrlang.ArgumentError, match="gives a Maybe, which a Dask array cannot"):
        arrlang.evaluate("map Just xs", xs=tens())
    with pytest.raises(arrlang.ArgumentError, match="has a Dask array, and its type has a Maybe"):
        arrlang.evaluate("map (fromMaybe 0) xs", xs=tens())
