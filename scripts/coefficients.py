"""Writes stdlib/Arr/Math/Coefficients.arr: every polynomial and constant of the Math library.

With `--check` it writes nothing, and fails if the file is not what it would write. All arithmetic
is mpmath's, so the output is the same on every machine.
"""

import argparse
import sys
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from mpmath import MPContext

OUTPUT = Path(__file__).resolve().parents[1] / "stdlib/Arr/Math/Coefficients.arr"

Real: TypeAlias = Any  # an `mpf`, or a number that converts to one; mpmath has no annotations
Sample: TypeAlias = tuple[Real, Real]

mp = MPContext()
mp.prec = 320  # the normal equations of the longest fit lose about half of these bits

NODES_PER_TERM = 6
REWEIGHTINGS = 6
HORNER_TERMS = 7  # a longer polynomial takes its terms two at a time

# These describe the reductions in the library, and must change with them.
EXP_RADIUS = mp.ln2 / 2 * 1.001  # the multiple of ln 2 is chosen with a rounded product
ANGLE_RADIUS = mp.pi / 4 * 1.001
LOG_RADIUS = (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)
TANH_SPLIT = mp.mpf(0.8125)
ERF_SPLIT = mp.mpf(1.15625)  # where the rounding errors of the two methods meet, at 1.8 ULP
ERF_POWER = 8
ERFC_SPLIT, ERFC_POLE, ERFC_END = mp.mpf(0.46875), 3, 28
FLOAT_ERFC_END = mp.mpf(10.25)
ERFINV_SPLIT = mp.mpf(6.25)
GAMMA_LOW, GAMMA_MIDDLE, GAMMA_HIGH = mp.mpf(0.75), mp.mpf(1.5), mp.mpf(3)
DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.46)
DIGAMMA_SLOPE = mp.mpf(2.375)


@dataclass(frozen=True)
class Format:
    name: str
    word: str
    precision: int
    exponent_bits: int
    quadrant_bits: int  # the quick reduction of angles takes fewer than 2 ^ this quarter turns

    def round(self, x: Real) -> Real:
        return rounded(x, self.precision)

    def show(self, x: Real) -> str:
        """The shortest decimal that reads back as the nearest number of this format."""
        x = self.round(x)
        decimals = (f"{float(x):.{digits}e}" for digits in range(17))
        return repr(float(next(text for text in decimals if self.round(mp.mpf(text)) == x)))

    def show_all(self, xs: Iterable[Real]) -> str:
        return f"({', '.join(map(self.show, xs))})"


DOUBLE = Format("Double", "Word64", precision=53, exponent_bits=11, quadrant_bits=23)
FLOAT = Format("Float", "Word32", precision=24, exponent_bits=8, quadrant_bits=11)


def rounded(x: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +x


def parts(x: Real, *widths: int) -> list[Real]:
    """`x` as a sum of numbers with so many significant bits each."""
    found: list[Real] = []
    for width in widths:
        found.append(rounded(x - mp.fsum(found), width))
    return found


def fixed_point_parts(x: Real, *places: int) -> list[Real]:
    """`x` as a sum of multiples of 2 ^ -place, and what is left over."""
    found: list[Real] = []
    for place in places:
        found.append(mp.ldexp(mp.nint(mp.ldexp(x - mp.fsum(found), place)), -place))
    return [*found, x - mp.fsum(found)]


# Fitting


@dataclass(frozen=True)
class Curve:
    """A function to fit on an interval.

    `sample x` gives its value, and the relative error that a unit error in that value causes in
    the elementary function's result.
    """

    low: Real
    high: Real
    sample: Callable[[Real], Sample]


def fit(curve: Curve, terms: int, form: Format, poles: int = 0) -> tuple[list[Real], Real]:
    """A polynomial with nearly the least maximum error, lowest term first, and that error.

    This is Lawson's algorithm: least squares on Chebyshev nodes, repeated with more weight where
    the error was large. The coefficients are then rounded one at a time, and the later ones are
    fitted again to make up for each rounding.

    With `poles`, that many more coefficients follow: those of q, in p(x) / (1 + x q(x)). Such a
    ratio is y where p(x) - x y q(x) is, which is linear too.
    """
    size = terms + poles
    count = NODES_PER_TERM * size
    middle, radius = (curve.high + curve.low) / 2, (curve.high - curve.low) / 2
    xs = [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * count)) for i in range(count)]
    values, scales = zip(*map(curve.sample, xs), strict=True)
    basis = [[x**k for x in xs] for k in range(terms)]
    basis += [[-y * x ** (k + 1) for x, y in zip(xs, values, strict=True)] for k in range(poles)]

    def errors(coefficients: list[Real]) -> list[Real]:
        fitted = (mp.fdot(coefficients, row) for row in zip(*basis, strict=True))
        return [abs((p - y) * s) for p, y, s in zip(fitted, values, scales, strict=True)]

    def solve(weights: list[Real], keep: Callable[[Real], Real]) -> list[Real]:
        rows: list[list[Real]] = []
        for k, row in enumerate(basis):  # the normal equations are symmetric
            weighted = [w * b for w, b in zip(weights, row, strict=True)]
            known = [earlier[k] for earlier in rows]
            rows.append(known + [mp.fdot(weighted, other) for other in (*basis[k:], values)])
        # Eliminating from the highest term down leaves row k with the terms up to k alone.
        for k in reversed(range(size)):
            for i in range(k):
                factor = rows[i][k] / rows[k][k]
                rows[i] = [a - factor * b for a, b in zip(rows[i], rows[k], strict=True)]
        found: list[Real] = []
        for k, row in enumerate(rows):
            found.append(keep((row[-1] - mp.fdot(found, row[:k])) / row[k]))
        return found

    weights = [scale**2 for scale in scales]
    for _ in range(REWEIGHTINGS):
        weights = [w * e for w, e in zip(weights, errors(solve(weights, mp.mpf)), strict=True)]
    coefficients = solve(weights, form.round)
    return coefficients, max(errors(coefficients))


def exp_curve(result: Callable[[Real], Real]) -> Curve:
    return Curve(-EXP_RADIUS, EXP_RADIUS, lambda r: ((mp.expm1(r) - r) / r**2, r**2 / result(r)))


def odd_curve(function: Callable[[Real], Real], radius: Real, *known: Real) -> Curve:
    """What follows the `known` terms of an odd function's series, as a function of the square."""

    def sample(z: Real) -> Sample:
        x = mp.sqrt(z)
        start = mp.fsum(c * x ** (2 * k + 1) for k, c in enumerate(known))
        factor = x ** (2 * len(known) + 1)
        return (function(x) - start) / factor, factor / function(x)

    return Curve(0, mp.mpf(radius) ** 2, sample)


def log_ratio(s: Real) -> Real:
    return 2 * mp.atanh(s)


def cos_sample(z: Real) -> Sample:
    cosine = mp.cos(mp.sqrt(z))
    return (cosine - 1 + z / 2) / z**2, z**2 / cosine


def erf_sample(z: Real) -> Sample:
    x = mp.sqrt(z)
    return mp.erf(x) / x - 1, x / mp.erf(x)


def erfc_root_sample(t: Real) -> Sample:
    tail = mp.erfc(ERF_SPLIT + t)
    root = mp.root(tail, ERF_POWER)
    return root, ERF_POWER * tail / root / (1 - tail)


def erfc_sample(t: Real) -> Sample:
    x = (ERFC_SPLIT + ERFC_POLE * t) / (1 - t)
    divisor = mp.exp(-x * x) / mp.erfc(x)
    return divisor - mp.sqrt(mp.pi) * x, 1 / divisor


def float_erfc_sample(u: Real) -> Sample:
    x = ERFC_POLE / u - ERFC_POLE
    scaled = mp.erfc(x) * mp.exp(x * x) / u
    return scaled, 1 / scaled


def exp2_sample(r: Real) -> Sample:
    return (2**r - 1) / r, r / 2**r


def cbrt_sample(f: Real) -> Sample:
    return mp.cbrt(1 + f), 1 / mp.cbrt(1 + f)


def erfinv_sample(w: Real) -> Sample:
    square = mp.erfinv(mp.sqrt(-mp.expm1(-w))) ** 2
    return square / w - 1, w / square / 2


def erfinv_near_sample(t: Real) -> Sample:
    return erfinv_sample(t + ERFINV_SPLIT / 2)


def erfinv_tail(form: Format) -> Curve:
    """Up to the w of the last number below 1."""
    end = (form.precision - 1) * mp.ln2
    return Curve(end**-0.5 - 0.25, ERFINV_SPLIT**-0.5 - 0.25, erfinv_tail_sample)


def erfinv_tail_sample(t: Real) -> Sample:
    return erfinv_sample((t + 0.25) ** -2)


def stirling_sample(t: Real) -> Sample:
    x = 1 / t
    return (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2) * x, t


def gamma_curve(centre: Real, pole: Real, sample: Callable[[Real], Sample]) -> Curve:
    """In the variable (x - centre) / (x + pole)."""
    low, high = ((x - centre) / (x + pole) for x in (GAMMA_LOW, GAMMA_HIGH))
    return Curve(low, high, sample)


def lgamma_sample(v: Real) -> Sample:
    x = GAMMA_MIDDLE * (1 + v) / (1 - v)
    ratio = mp.loggamma(x) / ((x - 1) * (x - 2))
    return ratio - 0.5, 1 / ratio


def digamma_sample(v: Real) -> Sample:
    ratio = mp.digamma((DIGAMMA_ROOT + v) / (1 - v)) / v
    return ratio - DIGAMMA_SLOPE, 1 / ratio


def digamma_tail_sample(t: Real) -> Sample:
    return (-mp.log(t) - t / 2 - mp.digamma(1 / t)) / t**2, t**2


def sinc_sample(z: Real) -> Sample:
    sinc = mp.sincpi(mp.sqrt(z))
    return (sinc - 1 + mp.zeta(2) * z) / z**2, z**2 / sinc


def erf_end(form: Format) -> Real:
    """The first multiple of 1/16 at which erf rounds to 1 with room to spare."""
    sixteenths = (mp.mpf(k) / 16 for k in range(200))
    return next(x for x in sixteenths if mp.erfc(x) < mp.ldexp(1, -form.precision - 2))


def shared_curves(form: Format) -> dict[str, tuple[Curve, int]]:
    """The polynomials that `Format` describes, each with its number of terms."""
    curves = {
        "expCurve": (exp_curve(mp.exp), 10, 5),
        "expm1Curve": (exp_curve(mp.expm1), 11, 6),
        "logCurve": (odd_curve(log_ratio, LOG_RADIUS, 2), 7, 3),
        "sinCurve": (odd_curve(mp.sin, ANGLE_RADIUS, 1), 6, 3),
        "cosCurve": (Curve(0, ANGLE_RADIUS**2, cos_sample), 6, 3),
        "erfCurve": (Curve(0, ERF_SPLIT**2, erf_sample), 13, 7),
        "erfcRoot": (Curve(0, erf_end(form) - ERF_SPLIT, erfc_root_sample), 17, 7),
        "exp2Curve": (Curve(-0.5, mp.mpf(0.5), exp2_sample), 11, 6),
        "cbrtCurve": (Curve(mp.sqrt(0.5) - 1, mp.sqrt(2) - 1, cbrt_sample), 5, 3),
        "erfinvCurve": (Curve(-ERFINV_SPLIT / 2, ERFINV_SPLIT / 2, erfinv_near_sample), 23, 10),
        "erfinvTail": (erfinv_tail(form), 25, 6),
    }
    return {
        name: (curve, double if form is DOUBLE else single)
        for name, (curve, double, single) in curves.items()
    }


DOUBLE_CURVES = [
    (
        "powCurve",
        "log ((1 + s) / (1 - s)) = 2 s + 2/3 s^3 + s^5 * powCurve (s^2), for |s| <= 0.172",
        odd_curve(log_ratio, LOG_RADIUS, 2, mp.mpf(2) / 3),
        7,
    ),
    (
        "asinCurve",
        "asin x = x + x^3 * asinCurve (x^2), for |x| <= 1/2",
        odd_curve(mp.asin, 0.5, 1),
        13,
    ),
    (
        "atanCurve",
        "atan x = x + x^3 * atanCurve (x^2), for |x| <= 1/2",
        odd_curve(mp.atan, 0.5, 1),
        12,
    ),
    (
        "erfcCurve",
        "erfc x = exp (-x^2) / (sqrt pi * x + erfcCurve ((x - erfcSplit) / (x + erfcPole)))",
        Curve(0, (ERFC_END - ERFC_SPLIT) / (ERFC_END + ERFC_POLE), erfc_sample),
        24,
    ),
    (
        "floatErfcCurve",
        "To a Float's digits, erfc x = exp (-x^2) * u * floatErfcCurve u, at u = 3 / (x + 3)",
        Curve(ERFC_POLE / (FLOAT_ERFC_END + ERFC_POLE), mp.one, float_erfc_sample),
        10,
    ),
    (
        "floatExpCurve",
        "To a Float's digits, exp r = 1 + r + r^2 * floatExpCurve r, for |r| <= ln 2 / 2",
        exp_curve(mp.exp),
        5,
    ),
    (
        "sincCurve",
        "sin (pi r) / (pi r) = 1 - zetaTwo * r^2 + r^4 * sincCurve (r^2), for |r| <= 1/2",
        Curve(0, mp.mpf(0.25), sinc_sample),
        7,
    ),
]

# Each of these is fitted twice: with the terms for a Double's digits, and with those for a Float's.
GAMMA_CURVES = [
    (
        "stirlingCurve",
        "lgamma x = (x - 1/2) log x - x + log (2 pi) / 2 + stirlingCurve (1 / x) / x, from 2",
        Curve(0, mp.mpf(0.5), stirling_sample),
        (15, 6),
    ),
    (
        "lgammaCurve",
        "lgamma x = (x - 1) (x - 2) (1/2 + lgammaCurve ((x - 3/2) / (x + 3/2))), from 3/4 to 3",
        gamma_curve(GAMMA_MIDDLE, GAMMA_MIDDLE, lgamma_sample),
        (21, 11),
    ),
    (
        "digammaCurve",
        "digamma x = v * (19/8 + digammaCurve v) at v = (x - digammaRoot) / (x + 1), likewise",
        gamma_curve(DIGAMMA_ROOT, 1, digamma_sample),
        (23, 12),
    ),
    (
        "digammaTail",
        "digamma x = log x - 1 / (2 x) - digammaTail (1 / x) / x^2, from 3",
        Curve(0, 1 / GAMMA_HIGH, digamma_tail_sample),
        (12, 5),
    ),
]


# Writing


def wrap(items: list[str], indent: int) -> str:
    """Fills lines with the items, and breaks none of them."""
    text = " ".join(item.replace(" ", "\0") for item in items)
    margin = " " * indent
    filled = textwrap.fill(
        text, 100, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False
    )
    return filled.replace("\0", " ")


def terms_of(coefficients: list[Real], form: Format) -> list[str]:
    *rest, last = map(form.show, coefficients)
    # The lowest terms decide the rounding error, so they always stay in Horner's form.
    single = len(rest) if len(coefficients) <= HORNER_TERMS else 2 - len(rest) % 2
    pairs = zip(rest[single::2], rest[single + 1 :: 2], strict=True)
    return [
        *(f"{c} +>" for c in rest[:single]),
        *(f"({c}, {d}) +>>" for c, d in pairs),
        f"const ({last})",
    ]


def error_note(error: Real) -> str:
    return f"  -- relative error 2^{float(mp.log(error, 2)):.1f}\n"


def polynomial(curve: Curve, terms: int, form: Format, indent: int) -> str:
    coefficients, error = fit(curve, terms, form)
    return error_note(error) + wrap(terms_of(coefficients, form), indent)


def tanh_ratio(form: Format) -> str:
    terms, poles = (3, 3) if form is DOUBLE else (2, 1)
    coefficients, error = fit(odd_curve(mp.tanh, TANH_SPLIT, 1), terms, form, poles)
    above = " ".join(terms_of(coefficients[:terms], form))
    below = " ".join(terms_of([mp.one, *coefficients[terms:]], form))
    return f"{error_note(error)}      ( {above}\n      , {below} )"


def format_record(name: str, form: Format) -> str:
    p, q = form.precision, form.quadrant_bits
    bias = 2 ** (form.exponent_bits - 1) - 1
    fields = {
        "toBits": "bitcast",
        "fromBits": "bitcast",
        "fractionBits": p - 1,
        "bias": bias,
        "rounder": 3 * 2 ** (p - 2),
        "ln2": form.show_all(parts(mp.ln2, p - form.exponent_bits, p)),
        "log2e": form.show_all(parts(1 / mp.ln2, p // 2, p)),
        "log10e": form.show_all(parts(1 / mp.ln10, p // 2, p)),
        "log10Two": form.show_all(parts(mp.ln2 / mp.ln10, p - form.exponent_bits, p)),
        "expNormal": int((bias - 2) * mp.ln2),
        "expEnd": int((bias + p + 2) * mp.ln2),
        "twoOverPi": form.show(2 / mp.pi),
        "quarterTurn": form.show_all(fixed_point_parts(mp.pi / 2, p - q - 1, p, 2 * p - q)),
        "nearAngle": int((2**q - 1) * mp.pi / 2),
        "erfEnd": form.show(erf_end(form)),
    }
    lines = [
        f"{field} = {value}" if len(str(value)) < 80 else f"{field} =\n      {value}"
        for field, value in fields.items()
    ]
    for field, (curve, terms) in shared_curves(form).items():
        lines.append(f"{field} ={polynomial(curve, terms, form, indent=6)}")
    lines.append(f"tanhRatio ={tanh_ratio(form)}")
    body = "\n  , ".join(lines)
    return f"{name} :: Format {form.name} {form.word}\n{name} = Format\n  {{ {body}\n  }}"


def constants(comment: str, type_: str, **values: str) -> str:
    lines = [f"-- {comment}", f"{', '.join(values)} :: {type_}"]
    return "\n".join(lines + [f"{name} = {value}" for name, value in values.items()])


def twice_fitted(name: str, comment: str, curve: Curve, terms: tuple[int, int]) -> str:
    names = name, f"float{name[0].upper()}{name[1:]}"
    lines = (
        f"{each} ={polynomial(curve, count, DOUBLE, indent=2)}"
        for each, count in zip(names, terms, strict=True)
    )
    return "\n".join([f"-- {comment}", f"{', '.join(names)} :: Double -> Double", *lines])


def two_over_pi_table(words: int = 20) -> str:
    with mp.workprec(64 * words + 64):
        bits = int(mp.ldexp(2 / mp.pi, 64 * (words - 1)))
    items = [f"0x{bits >> 64 * k & 2**64 - 1:016x}," for k in reversed(range(words))]
    return (
        "-- The bits of 2 / pi. The binary point follows the first word.\n"
        f"twoOverPiBits :: [Word64]\ntwoOverPiBits =\n  [ {wrap(items, 4).strip(' ,')} ]"
    )


def source() -> str:
    def pair(x: Real) -> str:
        return DOUBLE.show_all(parts(x, 53, 53))

    sections = [
        "-- Written by scripts/coefficients.py. Change that, not this.\n"
        "module Arr.Math.Coefficients where",
        "import Arr.Base\nimport Arr.Math.Format",
        format_record("double", DOUBLE),
        format_record("float", FLOAT),
        constants(
            "Where a function changes from one method to another.",
            "Fractional a => a",
            tanhSplit=DOUBLE.show(TANH_SPLIT),
            erfSplit=DOUBLE.show(ERF_SPLIT),
            erfinvSplit=DOUBLE.show(ERFINV_SPLIT),
            gammaLow=DOUBLE.show(GAMMA_LOW),
            gammaHigh=DOUBLE.show(GAMMA_HIGH),
        ),
        "---- For Double alone",
        constants(
            "The intervals of the curves for erfc, and the constant in their change of variable.",
            "Double",
            erfcSplit=DOUBLE.show(ERFC_SPLIT),
            erfcEnd=DOUBLE.show(mp.mpf(ERFC_END)),
            floatErfcEnd=DOUBLE.show(FLOAT_ERFC_END),
            erfcPole=DOUBLE.show(mp.mpf(ERFC_POLE)),
        ),
        constants(
            "The nearest Double, and the rest.",
            "(Double, Double)",
            halfPi=pair(mp.pi / 2),
            sqrtPi=pair(mp.sqrt(mp.pi)),
            twoThirds=pair(mp.mpf(2) / 3),
            zetaTwo=pair(mp.zeta(2)),
            logRootTwoPi=pair(mp.log(2 * mp.pi) / 2),
            digammaRoot=pair(DIGAMMA_ROOT),
        ),
        *(
            f"-- {comment}\n{name} :: Double -> Double\n"
            f"{name} ={polynomial(curve, terms, DOUBLE, indent=2)}"
            for name, comment, curve, terms in DOUBLE_CURVES
        ),
        *(twice_fitted(*row) for row in GAMMA_CURVES),
        two_over_pi_table(),
    ]
    return "\n\n".join(sections) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare with the file instead")
    if not parser.parse_args().check:
        OUTPUT.write_text(source(), encoding="utf-8")
    elif OUTPUT.read_text(encoding="utf-8") != source():
        sys.exit(f"{OUTPUT} is out of date: run {sys.argv[0]}")


if __name__ == "__main__":
    main()
