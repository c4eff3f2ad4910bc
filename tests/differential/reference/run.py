"""The state of one evaluation: its fuel, its failures and how exact it is.

Arr may round an inexact function otherwise than NumPy does, and any later comparison may magnify
that. So the reference can be run again with noise, of the size of each function's error bound. How
far a result then moves is how far Arr's may lie from it.
"""

from contextlib import contextmanager

import ml_dtypes
import numpy as np

ELEMENTS_IN_A_STEP = 1000  # NumPy handles about so many in the time that one term takes
LONGEST_CHAIN = 1280  # of additions in order, in a sum that is as accurate as a pairwise one
_BFLOAT16 = np.dtype(ml_dtypes.bfloat16)


class Failure(Exception):
    """A run-time error. Unless it `is_certain`, it may lie in a value that nothing needs."""

    def __init__(self, code, is_certain=True):
        super().__init__(code)
        self.code, self.is_certain = code, is_certain


class Uneven(Failure):
    """A zip of lengths that differ by what was dropped or added. Arr may give Haskell's answer."""


class Exhausted(Exception):
    """The evaluation would take more than its fuel."""


class Unknown(Exception):
    """A function has no meaning here."""


class Divergent(Exception):
    """A lambda cannot be applied to all the elements at once."""


class Noise:
    """With an odd seed, equal numbers get equal errors, which add up where others would cancel.

    With one seed in ten, a number that is within its error of zero is exactly zero.
    """

    def __init__(self, seed):
        self._random, self._is_by_value = np.random.default_rng(seed), seed % 2
        self.cancels = seed % 10 == 9
        self._salt, self._factor = self._random.integers(2**64, size=2, dtype=np.uint64) | 1

    def draws(self, x):
        """One from -0.5 to 0.5 for each element."""
        if not self._is_by_value:
            return self._random.uniform(-0.5, 0.5, np.shape(x))
        bits = (np.array(x, float).view(np.uint64) ^ self._salt) * self._factor
        return (bits ^ bits >> 32) * self._factor / 2.0**64 - 0.5


class Run:
    def start(self, fuel, noise=None, truncates=False):
        self.fuel, self.noise = fuel, noise
        self.truncates = truncates  # such a zip gives Haskell's answer, and is not `Uneven`
        self.former = {}  # for a length that dropping or adding gave, those that it came from
        self.elements = 0  # that have been computed
        self.depth = 0  # of the calls of local functions
        self.is_inexact = False
        self.has_doubts = False  # the language leaves open some value that was used
        self.has_lost_rows = False  # it made an array with inner sizes and no rows to show them
        self.longest_sum = 0  # of those that must be as accurate as a pairwise one
        self.orders = []  # those into which it sorted by a key, which a rounding may change
        # While a lambda is applied to whole vectors in place of scalars, the lanes that count.
        self.active = None

    def spend(self, elements):
        self.elements += elements
        self.fuel -= 1 + elements / ELEMENTS_IN_A_STEP
        if self.fuel < 0:
            raise Exhausted

    def doubt(self, condition=True):
        if np.any(condition):
            self.has_doubts = True

    @property
    def excuses(self):
        """What lets a result differ from the reference's."""
        return self.is_inexact, self.has_doubts, self.has_lost_rows

    @excuses.setter
    def excuses(self, values):
        self.is_inexact, self.has_doubts, self.has_lost_rows = values

    def resize(self, old, new):
        self.former.setdefault(new, set()).add(old)

    def lineage(self, length):
        """The length, and all that it came from."""
        found, new = set(), {length}
        while new:
            found |= new
            new = {old for n in new for old in self.former.get(n, ())} - found
        return found

    def add_up(self, count):
        self.longest_sum = max(self.longest_sum, count)

    @contextmanager
    def lanes(self, active):
        before, self.active = self.active, active
        try:
            yield
        finally:
            self.active = before


run = Run()


def require(holds, code, is_certain=True):
    is_wrong = np.logical_not(holds)
    if (is_wrong if run.active is None else is_wrong & run.active).any():
        raise Failure(code, is_certain)


@contextmanager
def maybe_unneeded():
    try:
        yield
    except Failure as failure:
        failure.is_certain = False
        raise


def is_exact(x):
    return x.dtype.kind in "biu"


def limits(dtype):
    return ml_dtypes.finfo(dtype)


def epsilon(dtype):
    return float(limits(dtype).eps)


def wide(x):
    """As `float64` or `complex128`."""
    return x.astype(complex if x.dtype.kind == "c" else float)


def roomy(x):
    """As `longdouble` or `clongdouble`, whose range holds every `Double`'s square."""
    return wide(x).astype(np.clongdouble if x.dtype.kind == "c" else np.longdouble)


def rounded(x, dtype):
    """The nearest value. NumPy's own way to `bfloat16` rounds twice."""
    x = np.asarray(x)
    if dtype == _BFLOAT16 and x.dtype != dtype:
        x = x.astype(np.longdouble if x.dtype.kind in "iu" else float)
        last_bit = np.maximum(np.frexp(x)[1], -125) - 8
        x = np.ldexp(np.rint(np.ldexp(x, -last_bit)), last_bit).astype(np.float32)
    return x.astype(dtype)[()]


def disturbed(x, error):
    """`x` itself, unless the run has noise."""
    run.is_inexact = True
    if run.noise is None:
        return x

    def noise(part):
        draws = run.noise.draws(part)
        return (draws + np.copysign(0.5, draws)) * error

    moved = x + (noise(x.real) + 1j * noise(x.imag) if np.iscomplexobj(x) else noise(x))
    if run.noise.cancels:
        moved = np.where(abs(x) < error, 0, moved)
    return np.where(np.isfinite(x), moved, x)


def approximately(x, dtype, roundings=4, error=0):
    """`x` is wide. Arr's value may be off by some roundings, and by an absolute error."""
    least = float(limits(dtype).smallest_subnormal)
    return rounded(disturbed(x, (abs(x) * epsilon(dtype) + least) * roundings + error), dtype)


def doubt_extremes(*operands):
    """A function of several steps is not followed near the ends of its type's range."""
    for x in operands:
        size, top = abs(wide(x)), float(limits(x.dtype).max) ** 0.5
        run.doubt(~(size < top) | ((size > 0) & (size < 1 / top)))
