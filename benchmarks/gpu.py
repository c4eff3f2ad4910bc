"""Arr on a GPU, against PyTorch, `torch.compile`, JAX and the device's own rate of copying.

All the data start on the device and stay there, but for Arr's scalar results. Each call is waited
for, since Arr's are. It needs an estimated 40 GB of the card's memory.
"""

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or JAX takes the whole card

import jax
import jax.numpy as jnp
import torch
from race import duration, print_cells, print_header
from torch.nn import functional

import arrlang

DEVICE = "cuda"
LONG, ROWS = 1 << 28, 1 << 16
ROUNDS, CALLS = 7, 10
SWEEPS = 10
PEERS = ["PyTorch", "torch.compile", "JAX"]


@dataclass(frozen=True)
class Row:
    """`kernel` is a function of the CPU's benchmarks, or an expression. `inputs` gives its data.

    A peer's function takes its array library first.
    """

    name: str
    kernel: str
    inputs: Callable[[], list[Any]]
    peer: Callable[..., Any]
    is_memory_bound: bool = True


def floats(*shape: int) -> torch.Tensor:
    return torch.rand(shape, device=DEVICE)


def doubles(*shape: int) -> torch.Tensor:
    return torch.rand(shape, device=DEVICE, dtype=torch.float64)


def black_scholes(xp: Any, rate: float, vol: float, spot: Any, strike: Any, years: Any) -> Any:
    def cdf(x: Any) -> Any:
        return 0.5 * (1 + (jax.lax.erf if xp is jnp else torch.erf)(x * 0.5**0.5))

    spread = vol * xp.sqrt(years)
    d = (xp.log(spot / strike) + (rate + vol**2 / 2) * years) / spread
    return spot * cdf(d) - strike * xp.exp(-rate * years) * cdf(d - spread)


def softmax(xp: Any, m: Any) -> Any:
    return jax.nn.softmax(m, axis=1) if xp is jnp else m.softmax(1)


def layer_norm(xp: Any, gain: Any, bias: Any, m: Any) -> Any:
    if xp is torch:
        return functional.layer_norm(m, gain.shape, gain, bias, 1e-5)
    centred = m - m.mean(axis=1, keepdims=True)
    return centred * jax.lax.rsqrt((centred**2).mean(axis=1, keepdims=True) + 1e-5) * gain + bias


def log_sum_exp(xp: Any, x: Any) -> Any:
    return jax.nn.logsumexp(x) if xp is jnp else x.logsumexp(0)


def forces(xp: Any, *bodies: Any) -> Any:
    *places, masses = bodies
    dx, dy, dz = gaps = [x - x[:, None] for x in places]
    squares = dx * dx + dy * dy + dz * dz + 1e-3
    return tuple((masses / (squares * xp.sqrt(squares)) * gap).sum(1) for gap in gaps)


def jacobi(xp: Any, u: Any) -> Any:
    u = u if xp is jnp else u.clone()
    for _ in range(SWEEPS):
        inner = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        if xp is jnp:
            u = u.at[1:-1, 1:-1].set(inner)
        else:
            u[1:-1, 1:-1] = inner
    return u


def nearest(xp: Any, centres: Any, points: Any) -> Any:
    return ((centres**2).sum(1) - 2 * (points @ centres.T)).argmin(1)


def histogram(xp: Any, x: Any) -> Any:
    return jnp.bincount((x * 256).astype(int), length=256) if xp is jnp else x.histc(256, 0, 1)


def attention(xp: Any, q: Any, k: Any, v: Any) -> Any:
    if xp is torch:
        return functional.scaled_dot_product_attention(q[None], k[None], v[None])[0]
    return jax.nn.softmax(q @ k.mT * q.shape[-1] ** -0.5) @ v


def conv_block(xp: Any, weights: Any, *others: Any) -> Any:
    centre, variance, gain, bias = (x[:, None, None] for x in others[:-1])
    if xp is torch:
        sums = functional.conv2d(others[-1], weights)
    else:
        sums = jax.lax.conv(others[-1], weights, (1, 1), "VALID")
    return ((sums - centre) * (gain / xp.sqrt(variance + 1e-5)) + bias).clip(0)


def totals_by_key(xp: Any, bins: Any, keys: Any, values: Any) -> Any:
    return bins.at[keys].add(values) if xp is jnp else bins.index_add(0, keys, values)


def keyed() -> list[Any]:
    return [
        floats(100_000),
        torch.randint(100_000, (LONG // 32,), device=DEVICE),
        floats(LONG // 32),
    ]


def prices() -> list[Any]:
    return [0.03, 0.3, *(doubles(LONG // 8) + least for least in (9, 9, 0.5))]


TABLE = [
    Row("1 map . map", "law1", lambda: [floats(LONG)], lambda xp, x: (2 * x - 1) ** 2 + 1),
    Row(
        "2 zipWith of maps",
        "law2",
        lambda: [floats(LONG), floats(LONG)],
        lambda xp, x, y: (x + 1) * (y - 0.5),
    ),
    Row("3 sum . map", "law3", lambda: [floats(LONG)], lambda xp, x: ((x - 0.5) ** 2).sum()),
    Row(
        "4 foldl' . map, Int",
        "law4",
        lambda: [torch.randint(1000, (LONG,), device=DEVICE)],
        lambda xp, x: (x * x + 1).sum(),
    ),
    Row("Black-Scholes", "blackScholes", prices, black_scholes),
    Row("softmax", "rowSoftmax", lambda: [floats(ROWS, 1000)], softmax),
    Row(
        "layer norm",
        "rowLayerNorm",
        lambda: [floats(768), floats(768), floats(ROWS, 768)],
        layer_norm,
    ),
    Row(
        "column sums", "columnSquares", lambda: [doubles(ROWS, 1000)], lambda xp, m: (m * m).sum(0)
    ),
    Row("cumsum", "runningSquares", lambda: [doubles(LONG // 8)], lambda xp, x: (x * x).cumsum(0)),
    Row(
        "matmul",
        "product32",
        lambda: [floats(ROWS // 16, ROWS // 16) for _ in range(2)],
        lambda xp, a, b: a @ b,
        False,
    ),
    Row("log-sum-exp", "logSumExps", lambda: [doubles(LONG // 4)], log_sum_exp, False),
    Row("n-body", "forces", lambda: [doubles(ROWS // 4) for _ in range(4)], forces, False),
    Row(
        "Jacobi",
        "jacobi",
        lambda: [SWEEPS, doubles(4096, 4096)],
        lambda xp, _, u: jacobi(xp, u),
        False,
    ),
    Row(
        "nearest centre", "nearest", lambda: [doubles(32, 16), doubles(1 << 20, 16)], nearest, False
    ),
    Row("histogram", "histogram", lambda: [doubles(LONG // 4)], histogram),
    Row(
        "attention", "attention", lambda: [floats(48, 1024, 64) for _ in range(3)], attention, False
    ),
    Row(
        "convolution",
        "convBlock",
        lambda: [
            floats(64, 64, 3, 3),
            *(floats(64) + 0.5 for _ in range(4)),
            floats(128, 64, 58, 58),
        ],
        conv_block,
        False,
    ),
    Row(
        "sort",
        "sort",
        lambda: [floats(1 << 22)],
        lambda xp, x: jnp.sort(x) if xp is jnp else x.sort()[0],
        False,
    ),
    Row("`scatterWith (+)`, Float", "scatterWith (+)", keyed, totals_by_key, False),
    Row(
        "FFT of rows",
        "map FFT.rfft",
        lambda: [floats(ROWS // 8, 1024)],
        lambda xp, x: xp.fft.rfft(x),
        False,
    ),
    Row(
        "solve",
        "LinAlg.solve",
        lambda: [doubles(1024, 1024), doubles(1024)],
        lambda xp, a, b: xp.linalg.solve(a, b),
        False,
    ),
    Row(
        "a call, on 1,000 numbers", "map (* 2)", lambda: [floats(1000)], lambda xp, x: x * 2, False
    ),
]


def waited(function: Callable[..., Any], *arguments: Any) -> Any:
    result = function(*arguments)
    torch.get_device_module(DEVICE).synchronize()
    return result


def medians(calls: dict[str, Callable[[], Any]]) -> dict[str, float]:
    """Seconds for one call of each. They take turns."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            call()
            start = time.perf_counter()
            for _ in range(CALLS):
                call()
            samples[name].append((time.perf_counter() - start) / CALLS)
    return {name: statistics.median(times) for name, times in samples.items()}


def parts_of(answer: Any) -> list[torch.Tensor]:
    parts = answer if isinstance(answer, tuple) else [answer]
    tensors = (torch.from_dlpack(x) if hasattr(x, "__dlpack__") else torch.tensor(x) for x in parts)
    return [x.to(DEVICE) for x in tensors]


def race(row: Row, function: Callable[..., Any]) -> float:
    """Gives the fastest peer's time over Arr's."""
    arguments = row.inputs()
    for_jax = [jnp.from_dlpack(x) if torch.is_tensor(x) else jnp.asarray(x) for x in arguments]
    jitted = jax.jit(partial(row.peer, jnp))
    # Or PyTorch would take each row for a new case of the last, and soon give up compiling.
    torch.compiler.reset()
    compiled = torch.compile(lambda *xs: row.peer(torch, *xs), fullgraph=True, dynamic=False)
    calls = {
        "Arr": partial(function, *arguments),
        PEERS[0]: partial(waited, row.peer, torch, *arguments),
        PEERS[1]: partial(waited, compiled, *arguments),
        PEERS[2]: lambda: jax.block_until_ready(jitted(*for_jax)),
    }
    wanted = parts_of(row.peer(torch, *arguments))
    for name, call in calls.items():
        for got, part in zip(parts_of(call()), wanted, strict=True):
            if got.shape != part.shape or not (got - part).abs().max() <= 1e-4 * part.abs().max():
                raise SystemExit(f"{row.name}: {name} is wrong.")
    traffic = sum(x.nbytes for x in [*arguments, *wanted] if torch.is_tensor(x))
    source, target = floats(traffic // 8), floats(traffic // 8)
    seconds = medians(calls | {"copy": partial(waited, target.copy_, source)})
    rates = [f"{traffic / seconds['Arr'] / 1e9:.0f}", f"{seconds['copy'] / seconds['Arr']:.0%}"]
    ratios = (f"{seconds[peer] / seconds['Arr']:.2f}" for peer in PEERS)
    print_cells(
        row.name, duration(seconds["Arr"]), *ratios, *(rates if row.is_memory_bound else ["", ""])
    )
    return min(seconds[peer] for peer in PEERS) / seconds["Arr"]


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")  # as Arr's and PyTorch's are
    torch.backends.cudnn.allow_tf32 = False  # which would keep only 10 bits of each operand
    files = (Path(__file__).with_name(f"{name}.arr") for name in ("laws", "kernels"))
    modules = [arrlang.load(file, device=DEVICE) for file in files]
    functions = {name: module[name] for module in modules for name in module}
    print(f"- {jax.devices()[0].device_kind}; torch {version('torch')}, jax {version('jax')}")
    print("\nA peer's column is its time over Arr's. The last is Arr's share of a copy's rate.\n")
    print_header("Kernel", "Arr", *PEERS, "GB/s", "Of a copy")
    ratios = []
    for row in TABLE:
        function = functions.get(row.kernel) or arrlang.function(row.kernel, device=DEVICE)
        ratios.append(race(row, function))
        torch.cuda.empty_cache()  # the three libraries cannot use each other's idle memory
    mean = statistics.geometric_mean(ratios)
    print(f"\nAgainst each row's fastest peer: geometric mean {mean:.2f}, worst {min(ratios):.2f}.")


if __name__ == "__main__":
    if not torch.cuda.is_available():
        raise SystemExit("This benchmark needs an NVIDIA GPU, and PyTorch's build for it.")
    main()
