"""Whether a variant gives the default's answer."""

import numpy as np
from differential.reference.run import epsilon, is_exact, wide


def agree(results, expected):
    """Floats in half of their digits, since a sum that is regrouped may cancel."""
    return all(map(_is_close, map(np.asarray, results), map(np.asarray, expected)))


def _is_close(got, want):
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return False
    if (is_same := got.tobytes() == want.tobytes()) or is_exact(want):
        return is_same
    with np.errstate(all="ignore"):
        share, got, want = epsilon(want.dtype) ** 0.5, wide(got), wide(want)
        finite = abs(want[np.isfinite(want)])
        usual = np.median(finite) if finite.size else 0
        return np.allclose(got, want, share, share * usual, equal_nan=True)
