"""Arrays as pictures in the terminal: a vector as a line, pairs as points, a matrix as an image."""

from typing import Any

import numpy as np
import plotille

from ...lang.diagnostics import ArrError, Diagnostic

_AXIS_COLUMNS = 30  # what plotille puts to the left and to the right of its canvas
_MOST_POINTS = 20_000
_DARK_TO_LIGHT = np.array(
    [(68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)]
)
# The order in which a patch of dots lights up as its value grows.
_DITHER = (np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]]) + 0.5) / 16


def plot(value: Any, columns: int, lines: int, *, in_colour: bool) -> str:
    """`value` is a function's result. The picture fits in a terminal of this size."""
    arrays = [np.asarray(part) for part in (value if isinstance(value, tuple) else [value])]
    ranks = [array.ndim for array in arrays]
    is_pairs = ranks == [1, 1] and arrays[0].shape == arrays[1].shape
    if ranks not in ([1], [2]) and not is_pairs:
        raise _error("`:plot` takes a vector, a matrix, or pairs of numbers")
    if any(array.dtype.kind == "c" for array in arrays):
        raise _error("complex numbers cannot be plotted", "plot their `magnitude` or `realPart`")
    height = max(4, min(20, lines - 6))
    if ranks == [2]:
        return _image(arrays[0], columns - 1, height, in_colour)
    width = max(10, min(100, columns - _AXIS_COLUMNS) // 10 * 10)
    if is_pairs:
        step = 1 + len(arrays[0]) // _MOST_POINTS
        return _graph(arrays[0][::step], arrays[1][::step], width, height, is_joined=False)
    return _graph(*_outline(arrays[0], 2 * width), width, height, is_joined=True)


def _outline(values: Any, dots: int) -> tuple[Any, Any]:
    """The extremes within each column of dots, so that no spike is lost from a long vector."""
    if len(values) <= 2 * dots:
        return np.arange(len(values)), values
    starts = np.arange(dots) * len(values) // dots
    extremes = [extreme.reduceat(values, starts) for extreme in (np.fmin, np.fmax)]
    return np.repeat(np.linspace(0, len(values) - 1, dots), 2), np.stack(extremes, 1).ravel()


def _graph(xs: Any, ys: Any, width: int, height: int, *, is_joined: bool) -> str:
    points = np.stack([xs.astype(float), ys.astype(float)])
    xs, ys = points[:, np.isfinite(points).all(axis=0)]
    figure = plotille.Figure()
    figure.width, figure.height, figure.with_colors, figure.origin = width, height, False, False
    figure.x_label, figure.y_label = ("i", "x ! i") if is_joined else ("fst", "snd")
    figure.set_x_limits(*_limits(xs))
    figure.set_y_limits(*_limits(ys))
    figure.x_ticks_fkt = figure.y_ticks_fkt = _tick
    draw = figure.plot if is_joined and len(xs) > 1 else figure.scatter
    draw(xs.tolist(), ys.tolist())
    return str(figure.show())


def _tick(value: Any, following: Any) -> str:
    is_zero = abs(value) < abs(following - value) / 100
    return f"{0 if is_zero else value:.4g}".replace("e+0", "e").replace("e-0", "e-")


def _limits(values: Any) -> tuple[float, float]:
    """plotille leaves out a point that is on the upper limit, so that is a little higher."""
    low, high = _extremes(values)
    if low == high:
        low, high = low - max(1, abs(low)), high + max(1, abs(high))
    return low, float(np.nextafter(high + (high - low) * 1e-9, np.inf))


def _extremes(values: Any) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    if not finite.size:
        raise _error("there is no finite number to plot")
    return float(finite.min()), float(finite.max())


def _image(matrix: Any, columns: int, lines: int, in_colour: bool) -> str:
    # A character is twice as tall as it is wide, and holds 4 x 2 dots.
    rows, across = matrix.shape
    scale = min(lines / max(1, rows), columns / max(1, 2 * across))
    height, width = max(1, round(rows * scale)), max(1, round(2 * across * scale))
    height, width = max(height, min(rows, lines)), max(width, min(across, 8))
    pixels = _resample(matrix, *((height, width) if in_colour else (4 * height, 2 * width)))
    low, high = _extremes(pixels)
    levels = np.clip(np.nan_to_num((pixels - low) / (high - low or 1)), 0, 1)
    canvas = plotille.Canvas(width, height, mode="rgb")
    if in_colour:
        stops = np.linspace(0, 1, len(_DARK_TO_LIGHT))
        channels = [np.interp(levels.ravel(), stops, channel) for channel in _DARK_TO_LIGHT.T]
        canvas.image([tuple(pixel) for pixel in np.stack(channels, 1).astype(int).tolist()])
    else:
        row, column = np.indices(levels.shape) % len(_DITHER)
        canvas.braille_image((255 * (levels > _DITHER[row, column])).ravel().tolist())
    ends = ("dark", "light") if in_colour else ("blank", "full")
    return (
        f"{canvas.plot()}\n{rows} x {across}, from {low:.4g} ({ends[0]}) to {high:.4g} ({ends[1]})"
    )


def _resample(matrix: Any, height: int, width: int) -> Any:
    if not matrix.size:
        return np.empty(0)
    rows = np.arange(height) * matrix.shape[0] // height
    columns = np.arange(width) * matrix.shape[1] // width
    return matrix[np.ix_(rows, columns)].astype(float)


def _error(message: str, hint: str | None = None) -> ArrError:
    return ArrError(Diagnostic("CommandError", message, None, hint))
