"""A function for a GPU, as Python and the shell see it."""

import ctypes
import itertools
import pickle
import time
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import dask.array
import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner
from gpu.simulator import TOTAL_BYTES
from lenders import Tensor
from sampling import full, sampled

import arrlang
from arrlang.backend.cuda import driver, program
from arrlang.backend.cuda.arrays import DeviceArray, borrow, download, tensor_in, upload
from arrlang.backend.cuda.driver import gpu_at
from arrlang.cli.main import main


def on_gpu(expression):
    return arrlang.function(expression, device="cuda")


def to_device(array):
    return upload(gpu_at(0), array)


def to_host(array):
    return download(borrow(array))


class Foreign:
    """Another library's array, which has queued work on a stream of its own that fills it."""

    def __init__(self, array, pending=None):
        self.array, self.pending = array, pending

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream=None):
        if self.pending:
            self.pending(stream)
        return self.array.__dlpack__(stream=stream)

    def __array_namespace__(self):
        return Foreign

    @staticmethod
    def from_dlpack(array):
        return Foreign(borrow(array))


def test_arrays_on_the_device_stay_there(simulated):
    xs, ones = to_device(np.zeros(5)), to_device(np.ones(5))

    def make_stream_wait(stream):
        assert stream == 1
        with gpu_at(0):
            gpu_at(0).copy(xs.address, ones.address, 40)

    simulated.calls.clear()
    doubled, total = on_gpu("\\k xs -> (map (* k) xs, sum xs)")(2, Foreign(xs, make_stream_wait))
    assert "cuMemcpyHtoD" not in simulated.calls
    assert (type(doubled), to_host(doubled).tolist(), total) == (Foreign, [2] * 5, 5)


@pytest.mark.parametrize("dtype", sampled([bool, "u1", "i4", "f2", ml_dtypes.bfloat16, "c8"], 2))
def test_device_arrays_of_any_type_and_strides(device, dtype):
    m = np.arange(12).reshape(3, 4).astype(dtype)
    whole, size = to_device(m), m.itemsize
    view = DeviceArray(0, whole.address + 8 * size, m.dtype, (2, 3), (2 * size, -4 * size), whole)
    result = on_gpu("\\(m, rows) -> m ++ rows")((view, m[:1, :3]))
    np.testing.assert_array_equal(to_host(result), np.r_[m[::-1, ::2].T, m[:1, :3]], strict=True)


def test_capsules_as_other_libraries_make_them(device):
    def changed(array, change):
        capsule = array.__dlpack__()
        change(tensor_in(capsule))
        return Foreign(
            SimpleNamespace(__dlpack__=lambda stream: capsule, __dlpack_device__=lambda: (2, 0))
        )

    def reverse(tensor):  # CuPy's stride of -1
        tensor.byte_offset, tensor.strides[0] = 16, (2**64 - 8) // 8

    def null(tensor):  # PyTorch's empty tensor, and an old library's strides
        tensor.data, tensor.strides = 0, ctypes.cast(0, type(tensor.strides))

    add, xs = on_gpu("\\k xs -> map (+ k) xs"), to_device(np.arange(3.0))
    assert to_host(add(to_device(np.array(1.0)), changed(xs, reverse))).tolist() == [3, 2, 1]
    assert to_host(add(1, changed(to_device(np.zeros(0)), null))).shape == (0,)
    for field, value in ("bits", 8), ("code", 3), ("lanes", 2):
        with pytest.raises(arrlang.ArgumentError, match="element type"):
            add(1, changed(xs, lambda tensor: setattr(tensor, field, value)))  # noqa: B023


def test_a_second_call_of_a_kind_is_as_the_first(device):
    scale = on_gpu("\\(k, m) -> map (map (* k)) m")
    for dtype, factors in ("f4", [0.1, 1e300, 3, 2**60 + 2**36 + 1]), ("u1", [3, 255]):
        m = np.arange(1, 7, dtype=dtype).reshape(2, 3)
        for k, order in itertools.product(factors * 2, ([0, 1], [1, 0])):
            want = arrlang.function("\\(k, m) -> map (map (* k)) m")((k, m.transpose(order)))
            got = to_host(scale((k, to_device(m).transposed(order))))
            np.testing.assert_array_equal(got, want, strict=True)
    with pytest.raises(arrlang.ArgumentError, match="256, which does not fit"):
        scale((256, to_device(m)))


def test_memory_that_was_lent_waits_for_every_stream(simulated):
    result = on_gpu("map (+ 1)")(to_device(np.zeros(3)))
    capsule = result.__dlpack__(stream=1)
    simulated.calls.clear()
    del result
    assert simulated.calls == []
    del capsule
    assert simulated.calls[1] == "cuCtxSynchronize"


def test_a_freed_result_serves_the_next_until_memory_runs_short(simulated):
    f, xs = on_gpu("map (+ 1)"), to_device(np.zeros(3000))
    kept, address = f(xs), f(xs).address
    simulated.calls.clear()
    assert f(xs).address == address != kept.address
    assert "cuMemAlloc" not in simulated.calls
    with gpu_at(0):
        everything = gpu_at(0).allocate(TOTAL_BYTES - simulated.used_bytes() + 8)
    assert everything and address not in simulated.shareable
    gpu_at(0).free(everything)


def test_a_result_that_stays_on_the_device_can_be_shared(simulated):
    f, gpu = on_gpu("\\xs -> (map (+ 1) xs, filter (> 0) xs, xs)"), gpu_at(0)
    for idle_bytes in 0, TOTAL_BYTES:  # the pool has to give back what it keeps
        simulated.idle_bytes = idle_bytes
        results = f(to_device(np.arange(3.0)))
        assert [to_host(r).tolist() for r in results] == [[1, 2, 3], [1, 2], [0, 1, 2]]
        with gpu:
            assert [gpu._cuda.cuIpcGetMemHandle(r.address)[0] for r in results] == [0, 0, 0]
    simulated.calls.clear()
    f(np.arange(3.0))
    assert "cuMemAlloc" not in simulated.calls


def test_an_empty_table_may_have_the_address_of_the_next(device, monkeypatch):
    constant = program._Run.constant

    def after_an_empty_one(run, table, size):
        constant(run, table, 0)
        return constant(run, table, size)

    monkeypatch.setattr(program._Run, "constant", after_an_empty_one)
    assert on_gpu("\\is -> gather is [1.5, 2.5, 3.5]")([2, 0]).tolist() == [3.5, 1.5]


def test_signs_masks_and_outputs_that_overlap(device):
    f, xs = on_gpu("\\xs -> (map (+ 1) xs, map (* 2) xs)"), np.arange(1.0, 4.0)
    for _ in range(2):
        assert to_host(f(Tensor(xs, neg=True, move=to_device))[1]).tolist() == [-2, -4, -6]
    assert to_host(f(Tensor(xs * 1j, conj=True, move=to_device))[1]).tolist() == [-2j, -4j, -6j]
    assert f(Tensor(xs, neg=True))[1].tolist() == [-2, -4, -6]
    here, whole = np.zeros(3), to_device(np.zeros(6))
    parts = [DeviceArray(0, whole.address + 8 * k, xs.dtype, (3,), (8,), whole) for k in range(4)]
    for out, words in [
        ((here, here), "share memory"),
        ((parts[0], parts[2]), "share memory"),
        ((parts[0], np.ma.array(here)), "masked"),
        ((here, Tensor(xs, neg=True, move=to_device)), "negative or conjugate"),
    ]:
        with pytest.raises(arrlang.ArgumentError, match=words):
            f(xs, out=out)
    f(xs, out=(parts[0], parts[3]))
    assert to_host(whole).tolist() == [2, 3, 4, 2, 4, 6]


def test_keywords_tables_and_a_new_part_of_out():
    source = "data P = P { x :: Double, y :: Double }\nf ps = (map x ps, map y ps)"
    f, out = arrlang.compile(source, device="cuda").f, np.zeros(2)
    xs, ys = f(ps={"y": [3, None], "x": np.ones(2)}, out=(None, out))
    assert ys is out
    np.testing.assert_equal((xs, ys), ([1, 1], [3, np.nan]))


def test_named_tuples_are_matched_by_name(device):
    source = "data P = P {x, y :: [Double]}\nf p = P (x p - y p) (y p)"
    f, swapped = arrlang.compile(source, device="cuda").f, namedtuple("P", "y x")
    ones, fives = to_device(np.ones(2)), to_device(np.full(2, 5.0))
    for p in [swapped(y=ones, x=fives), (fives, ones)] * 2:
        out = f(p, out=swapped(np.zeros(2), np.zeros(2)))
        assert (out.x.tolist(), out.y.tolist()) == ([4, 4], [1, 1])


def test_pytorch_cupy_and_jax_keep_their_streams_order(device, monkeypatch):
    if device:
        pytest.skip("they need a card")
    torch, double = pytest.importorskip("torch"), on_gpu("\\xs -> xs * 2")
    with torch.cuda.stream(torch.cuda.Stream()):
        xs = torch.zeros(1 << 26, device="cuda")
        for _ in range(50):
            xs += 1
        result = double(xs[::2])
        assert result.is_cuda and bool((result == 100).all())
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        ys = cupy.zeros(1 << 26)
        for _ in range(50):
            ys += 1
        result = double(ys[::-1])
        assert isinstance(result, cupy.ndarray) and bool((result == 100).all())
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    zs = jax.numpy.zeros((1 << 13, 1 << 13))
    for _ in range(50):
        zs += 1
    result = double(zs)
    assert isinstance(result, jax.Array) and bool((result == 100).all())
    with pytest.raises(arrlang.ArgumentError, match="never change"):
        double(zs, out=zs)


def test_out_behaves_as_if_the_inputs_were_read_first(device):
    flip, m = on_gpu("transpose"), np.arange(4.0).reshape(2, 2)
    there = to_device(m)
    assert flip(there, out=there) is there
    assert flip(m.T.copy().T, out=m) is m
    assert to_host(there).tolist() == m.tolist() == [[0, 2], [1, 3]]
    for wrong in np.zeros((2, 3)), to_device(np.zeros((2, 2), "f4")), there.transposed([1, 0]):
        with pytest.raises(arrlang.ArgumentError, match="`out`"):
            flip(m, out=wrong)


def test_wrong_arguments(device):
    add = arrlang.compile("f :: [Float] -> [Float] -> [Float]\nf a b = a + b", device="cuda").f
    xs = to_device(np.zeros(2, "f4"))
    elsewhere = DeviceArray(1, xs.address, xs.dtype, xs.shape, xs.strides, xs)
    for other, message in [
        (to_device(np.zeros(2)), "astype"),
        (elsewhere, "GPUs 0 and 1"),
        ([xs, xs], "list of arrays on a GPU"),
        (dask.array.zeros(2, dtype="f4").map_blocks(pytest.fail, meta=np.zeros(0, "f4")), "Dask"),
    ]:
        with pytest.raises(arrlang.ArgumentError, match=message):
            add(xs, other)
    with pytest.raises(arrlang.ArgumentError, match='device="cuda"'):
        arrlang.function("sum")(xs)


def test_records_pickles_and_threads(device):
    source = "data P = P { top :: Float, rest :: [Float] }\nf xs = P (maximum xs) (tail xs)"
    f = pickle.loads(pickle.dumps(arrlang.compile(source, device="cuda"))).f
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(f, (np.arange(n, dtype="f4") for n in range(1, 21))))
    assert [(r.top, len(r.rest)) for r in results] == [(n, n) for n in range(20)]
    assert ".entry" in pickle.loads(pickle.dumps(f)).ir("asm")


@pytest.mark.parametrize(
    "endless",
    [
        "\\n -> map (until (< 0) (\\x -> (x * 5 + 1) `mod` 1000003)) [1 .. n]",  # in a kernel
        "\\n -> until ((< 0) . head) (map abs . reverse) [1 .. n]",  # around kernels
    ],
)
def test_ctrl_c_stops_a_call_and_the_next_works(device, monkeypatch, endless):
    """Python drops an exception in the simulator's callbacks, so it is raised between them."""
    looks = itertools.count()

    def monotonic():
        if next(looks) == 100:
            raise KeyboardInterrupt
        return time.monotonic()

    monkeypatch.setattr(driver, "time", SimpleNamespace(monotonic=monotonic, sleep=time.sleep))
    with pytest.raises(KeyboardInterrupt):
        on_gpu(endless)(20000)
    assert on_gpu("sum")([1, 2]) == 3


def test_what_cannot_be_mapped_is_a_compile_error():
    source = 'foreign import ccall "cbrt" root :: Double -> Double\nf :: [Double] -> [Double]\n'
    with pytest.raises(arrlang.CompileError, match="C function `cbrt`") as caught:
        arrlang.compile(f"module M (f) where\n{source}f xs = map root xs", device="cuda")
    assert (caught.value.code, caught.value.line) == ("Unsupported", 4)
    with pytest.raises(arrlang.FusionError):
        arrlang.compile("f :: [Int] -> Int\nf xs = fused (sum (sort xs))", device="cuda")


@full
def test_a_report_shows_the_grid_and_the_devices_memory(device):
    function = on_gpu("\\xs -> scanl (\\a x -> a / 2 + x) 0 (map (/ sum (map abs xs)) xs)")
    data = function.report(to_device(np.ones(99)), measure=True).to_dict()
    assert {a["region"] for a in data["allocations"]} == {"DeviceMemory"}
    first = data["kernels"][0]
    assert (first["laws"], first["grid"], first["measured_ns"] > 0) == ([3], "many blocks", True)
    assert "one thread of a GPU" in str(function.report())


def test_the_command(device, tmp_path):
    (tmp_path / "a.arr").write_text("main xs = cumsum xs")
    done = CliRunner().invoke(main, ["run", str(tmp_path / "a.arr"), "[1, 2]", "--device", "cuda"])
    assert (done.exit_code, done.output) == (0, "[1,3]\n")


@pytest.mark.parametrize(
    ("setting", "message"),
    [("sys.modules['cuda'] = None", "`cuda` extra"), ("", "NVIDIA's driver")],
)
def test_without_a_gpu_the_message_says_what_is_missing(run_python, setting, message):
    script = f"""
        import sys, arrlang
        {setting}
        try:
            arrlang.function("sum", device="cuda")([1, 2])
        except arrlang.RunError as error:
            print(error)
    """
    said = run_python(script, CUDA_VISIBLE_DEVICES="")
    assert "error[NoDevice]" in said and message in said


def test_sum_types_come_from_the_host_and_go_back_to_it(device):
    doubled = on_gpu("map (fmap (* 2)) :: [Maybe Double] -> [Maybe Double]")
    assert doubled([1.0, None]).tolist() == [2, None]
    with pytest.raises(arrlang.ArgumentError, match="a Maybe must come from the host"):
        doubled(to_device(np.ones(2)))
    some = on_gpu(r"\e -> map (\x -> if x > either id negate e then Just x else Nothing)")
    assert some(arrlang.Right(-1.0), to_device(np.arange(3.0))).tolist() == [None, None, 2]
    following = on_gpu("succ :: Ordering -> Ordering")
    assert following(0).name == "EQ"
    with pytest.raises(arrlang.ArgumentError, match="from 0 to 2"):
        following(3)
