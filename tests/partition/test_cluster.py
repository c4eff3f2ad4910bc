"""On a cluster of worker processes, which talk over the loopback interface."""

import os
import signal

import dask
import dask.array as da
import numpy as np
import pytest
from chunking import leaves
from distributed import Client, LocalCluster
from sampling import full

import arrlang

MEMORY_LIMIT = 400 << 20
WORKERS = 2
PATIENCE = 600  # seconds

STATS = """
import Helpers (square)

summary xs ks m = (z, argmax xs, map mean (windows 5 (cumsum xs)), filter (> 0) z, bins, gram)
  where
    z = (xs - mean xs) / sqrt (mean (map square (xs - mean xs)))
    bins = scatterWith (+) (zeros [4]) ks xs
    gram = matmul (transpose m) m

pick :: [Double] -> [Double] -> [Double]
pick table xs = imap (\\i x -> x + table ! i) xs
"""


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": MEMORY_LIMIT}
    cluster = LocalCluster(WORKERS, threads_per_worker=1, processes=True, **settings)
    with cluster, Client(cluster, set_as_default=False) as connected:
        yield connected


@pytest.fixture(scope="module")
def stats(tmp_path_factory):
    """Its files are gone before any worker hears of it."""
    folder = tmp_path_factory.mktemp("stats")
    files = {folder / "Stats.arr": STATS, folder / "Helpers.arr": "square x = x * x\n"}
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")
    module = arrlang.load(folder / "Stats.arr")
    for path in files:
        path.unlink()
    return module


def data():
    rng = np.random.default_rng(0)
    local = rng.normal(size=500), rng.integers(4, size=500), rng.normal(size=(500, 3))
    chunks = ((0, 200, 1, 0, 2, 97, 200, 0),), ((150, 0, 350),), (64, 2)
    return local, [da.from_array(x, chunks=c) for x, c in zip(local, chunks, strict=True)]


def assert_agree(client, lazy, wanted):
    for got, want in zip(dask.compute(*lazy, scheduler=client), leaves(wanted), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-10, atol=1e-12)


@full
def test_answers_match_on_uneven_and_empty_chunks(client, stats):
    local, chunked = data()
    assert_agree(client, stats.summary(*chunked), stats.summary(*local))


def test_each_worker_compiles_a_stage_once(client):
    def count_loads():
        from arrlang.driver.dask import program

        loads, original = [], program.Executable
        program.Executable = lambda *parts: loads.append(os.getpid()) or original(*parts)
        program.loads = loads

    def loads():
        from arrlang.driver.dask import program

        return len(program.loads)

    client.run(count_loads)
    for size in 300, 500:
        result = arrlang.evaluate("xs * 7", xs=da.arange(size, chunks=10))
        assert result.compute(scheduler=client)[-1] == 7 * (size - 1)
    assert max(client.run(loads).values()) == 1


def test_an_error_on_a_worker_has_its_position_and_the_global_index(client, stats):
    with pytest.raises(arrlang.RunError, match=r"index 99 is out of range .* length 99") as error:
        stats.pick(np.zeros(99), da.ones(100, chunks=30)).compute(scheduler=client)
    assert (error.value.code, error.value.line) == ("IndexOutOfRange", 11)
    assert "table ! i" in str(error.value)


def test_an_array_of_four_times_all_the_workers_memory_is_reduced(client):
    n = 4 * WORKERS * MEMORY_LIMIT // 8
    xs = da.arange(n, chunks=2 << 20, dtype=float)
    pids = client.run(os.getpid)
    mean, peak = arrlang.evaluate("(mean xs, argmax (map (negate . abs . subtract 1e8) xs))", xs=xs)
    assert dask.compute(mean, peak, scheduler=client) == (pytest.approx((n - 1) / 2), 10**8)
    spilled = client.run(
        lambda dask_worker: dask_worker.data.cumulative_metrics["disk-write", "count"]
    )
    assert (client.run(os.getpid), set(spilled.values())) == (pids, {0})


def test_answers_match_when_a_worker_is_killed_midway(client, stats, tmp_path):
    def kill_once(chunk, _mean):
        try:
            (tmp_path / "killed").touch(exist_ok=False)
        except FileExistsError:
            return chunk
        os.kill(os.getpid(), signal.SIGKILL)

    local, (xs, ks, m) = data()
    # By the time of the mean, both workers hold chunks and have run stages.
    xs = da.map_blocks(kill_once, xs, arrlang.evaluate("mean xs", xs=xs), meta=local[0][:0])
    before = set(client.run(os.getpid).values())
    assert_agree(client, stats.summary(xs, ks, m), stats.summary(*local))
    client.wait_for_workers(WORKERS, timeout=PATIENCE)
    assert len(before - set(client.run(os.getpid).values())) == 1
