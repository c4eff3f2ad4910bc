"""Arr's words for the names of NumPy, SciPy, PyTorch, pandas and Python.

Each entry is a whole call, since the arguments often come in another order. `x` and `y` are
vectors, `m` and `w` are matrices, `t` has any rank, `ix` holds indices and `n` is a count.
An entry gives the same numbers as the original, or says how it differs.
"""

import re
from collections.abc import Container


def _by_name(table: dict[str, str]) -> dict[str, str]:
    return {name: advice for names, advice in table.items() for name in names.split()}


def _reduction(whole: str, along: str) -> str:
    return f"write `{whole} x`; for a matrix, `{whole} (flatten m)`, or `{along} 0 m` on one axis"


def _of_numbers(name: str) -> str:
    return f"write `{name} (filter (not . isNaN) x)`"


# One call says it all.
_CALLS = _by_name({
    # Element by element
    "arcsin": "asin x", "arccos": "acos x", "arctan": "atan x", "arctan2": "zipWith atan2 y x",
    "arcsinh": "asinh x", "arccosh": "acosh x", "arctanh": "atanh x", "ln": "log x",
    "absolute fabs": "abs x", "sign": "signum x", "negative neg": "negate x",
    "reciprocal": "recip x", "square sqr": "x ^ 2", "power pow float_power": "x ** y",
    "add": "x + y", "sub": "x - y", "multiply mul": "x * y", "divide true_divide": "x / y",
    "floor_divide": "map (`div` n) ix", "remainder": "map (`mod` n) ix", "divmod": "divMod n 2",
    "ceil": "map fceil x", "rint around": "map fround x", "trunc": "map truncate x",
    "clip": "map (clamp (0, 1)) x", "exp10": "10 ** x", "deg2rad radians": "x * pi / 180",
    "rad2deg degrees": "x * 180 / pi", "inf Inf infty": "infinity", "tau": "2 * pi",
    "isnan isna isnull": "map isNaN x", "isinf": "map isInfinite x",
    "isfinite": "map (\\v -> not (isNaN v || isInfinite v)) x",
    "sinc": "map (\\v -> if v == 0 then 1 else sin (pi * v) / (pi * v)) x",
    "logaddexp": "zipWith (\\a b -> NN.logSumExp [a, b]) x y",
    "gammaln": "lgamma x", "psi": "digamma x", "factorial": "product [1 .. n]",
    "real": "realPart (1 :+ 2)", "imag": "imagPart (1 :+ 2)", "conj": "conjugate (1 :+ 2)",
    "angle": "phase (1 :+ 2)", "complex": "1 :+ 2",
    "logical_and": "zipWith (&&) (map (> 0) x) (map (> 0) y)",
    "logical_or": "zipWith (||) (map (> 0) x) (map (> 0) y)",
    "logical_not": "map not (map (> 0) x)",
    "bitwise_and": "n .&. 1", "bitwise_or": "n .|. 1", "bitwise_xor": "xor n 1",
    "left_shift <<": "shiftL n 1", "right_shift": "shiftR n 1",
    "where": "zipWith (\\a b -> if a > 0 then a else b) x y",
    "array_equal": "x == y",
    "allclose": "and (zipWith (\\a b -> abs (a - b) <= 1e-8 + 1e-5 * abs b) x y)",
    "isclose": "zipWith (\\a b -> abs (a - b) <= 1e-8 + 1e-5 * abs b) x y",
    # Making arrays
    "identity": "eye n", "zeros_like": "map (const 0) x", "ones_like": "map (const 1) x",
    "full_like": "map (const 7) x", "fromfunction": "generate (2, 3) (\\(i, j) -> i * j)",
    "meshgrid": "(map (const x) y, map (replicate (length x)) y)",
    "logspace": "10 ** linspace 0 1 n", "enumerate": "zip [0 ..] x",
    "one_hot": "gather ix (eye n)",
    # Shapes and indices
    "len": "length x", "ndim dim": "length (shape t)", "numel": "product (shape t)",
    "ravel": "flatten t", "T": "transpose m", "swapaxes moveaxis": "permute [1, 0, 2] t",
    "view": "reshape [2, 6] m", "broadcast_to expand": "broadcast [2, 4] x",
    "stack": "[x, y]", "column_stack": "transpose [x, y]", "tile": "concat (replicate n x)",
    "repeat_interleave": "concatMap (replicate n) x", "reversed flipud": "reverse x",
    "fliplr": "map reverse m", "diagonal": "diag m", "index_select": "gather ix x",
    "put": "scatter x ix (take 3 y)", "sliding_window_view unfold": "windows n x",
    "flatnonzero": "findIndices (/= 0) x", "count_nonzero": "length (filter (/= 0) x)",
    "bincount": "scatterWith (+) (zeros [maximum ix + 1]) ix (map (const 1) ix)",
    "apply_along_axis vectorize vmap": "map sum m",
    # Totals and order
    "cumprod": "scan (*) x", "cummax": "scan max x", "cummin": "scan min x",
    "accumulate": "scan (+) x", "diff ediff1d": "tail x - init x", "sorted": "sort x",
    "searchsorted": "map (searchSorted (sort y)) x", "lexsort": "argsort (zip y x)",
    "ptp": "maximum x - minimum x", "isin in1d": "map (`elem` [1, 2]) ix",
    "percentile": "Stats.quantile (25 / 100) x", "zscore": "(x - mean x) / Stats.std x",
    "topk": "Stats.topK n x", "value_counts": "zip (Stats.unique ix) (runLengths (sort ix))",
    "groupby": "Stats.reduceByKey (+) ix (take 3 x)", "dropna": "filter (not . isNaN) x",
    "fillna": "map (\\v -> if isNaN v then 0 else v) x",
    "corrcoef": "Stats.cov m / sqrt (outer (diag (Stats.cov m)) (diag (Stats.cov m)))",
    # Linear algebra and signals
    "inner": "dot x y", "mm": "matmul m w", "mv": "matvec m x", "bmm": "batchMatmul t t",
    "inverse": "LinAlg.inv m", "determinant": "LinAlg.det m",
    "pinv": "LinAlg.lstsq m (eye (length m))", "eigvalsh": "fst (LinAlg.eigh m)",
    "matrix_power": "iterateN n (matmul m) (eye (length m))",
    "cdist": "[[norm (a - b) | b <- m] | a <- m]",
    "polyval": "map (\\v -> foldl' (\\total c -> total * v + c) 0 y) x",
    "kron": "[[a * b | a <- p, b <- q] | p <- m, q <- w]",

    "rows": "length m", "cols columns": "shape m ! 1", "<.>": "dot x y", "#>": "matvec m x",
    "digitize": "map (\\v -> length (takeWhile (<= v) y)) x",
    "rfftfreq": "map fromIntegral [0 .. div n 2] / fromIntegral n",
    "fftconvolve": "FFT.convolve x y", "fftshift": "roll (length x `div` 2) x",
    # Layers, derivatives and random numbers
    "expit": "NN.sigmoid x", "swish": "NN.silu x", "logsumexp": "NN.logSumExp x",
    "logit": "log (x / (1 - x))", "softplus": "map (\\v -> NN.logSumExp [0, v]) x",
    "leaky_relu": "map (\\v -> if v > 0 then v else 0.01 * v) x",
    "elu": "map (\\v -> if v > 0 then v else expm1 v) x",
    "linear": "matvec m x + 1", "mse_loss": "mean ((x - y) ^ 2)",
    "scaled_dot_product_attention": "NN.attention m m m",
    "backward autograd": "Diff.grad sum x", "detach": "Diff.stopGradient x",
    "rand random": "Random.uniform 42 n", "randn standard_normal": "Random.normal 42 n",
    "randint": "Random.integers 42 0 10 n", "randperm": "Random.permutation 42 n",
})  # fmt: skip

_ADVICE = {name: f"write {f'``{c}``' if '`' in c else f'`{c}`'}" for name, c in _CALLS.items()}
_ADVICE |= {f"nan{name}": _of_numbers(name) for name in ("sum", "mean")}
_ADVICE |= {f"nan{name}": _of_numbers(f"Stats.{name}") for name in ("median", "std", "var")}
_ADVICE |= _by_name({
    "nanmax": _of_numbers("maximum"), "nanmin": _of_numbers("minimum"),
    "nanprod": _of_numbers("product"),
    "amax": _reduction("maximum", "maximumAxis"), "amin": _reduction("minimum", "minimumAxis"),
    "prod": _reduction("product", "productAxis"), "average avg": _reduction("mean", "meanAxis"),
    "fmax fmin": "`zipWith max x y` and `zipWith min x y` differ from it only in keeping a NaN",
    "erfcinv": "`erfinv (1 - x)` is the same, but is not accurate for a small x",
    "gradient": (
        "`Diff.grad sum x` differentiates a function, and `(drop 2 x - slice 0 (-2) 1 x) / 2` has "
        "the central differences inside an array"
    ),
    "interp": "find each interval with `map (searchSorted x) y`, and weigh its two ends",
    "nanargmax nanargmin": (
        "first replace each NaN by `-infinity` for `argmax x`, or by `infinity` for `argmin x`"
    ),
    "cross": "for vectors of 3, write `roll (-1) x * roll 1 y - roll 1 x * roll (-1) y`",
    "fromList": "leave it out: a list is an array already",
    "is": "to compare, write `x == y`; to test for an empty array, write `null x`",
    "?": "write `if n > 0 then 1 else 2`",
    "fmod": "for integers, write `rem n 2`, which has the sign of the dividend",
    "stdev stddev variance": "`Stats.std x` and `Stats.var x` divide by n, and not by n - 1",
    "mode": "write `Stats.unique ix ! argmax (runLengths (sort ix))`",
    "size": "`length m` counts the rows, `product (shape m)` the elements, and `shape m` both",
    "arange range": "write `iota n` to count from 0, or `[2 .. n - 1]`, which includes its end",
    "array asarray tensor list tolist copy clone item": (
        "leave it out: `[1, 2, 3]` is an array, and no value is ever changed"
    ),
    "concatenate hstack vstack cat": (
        "`m ++ m` joins along the first axis, `concatAxis 1 m m` along another, and `[x, y]` stacks"
    ),
    "append extend": "write `x ++ y`, or `x ++ [1]` for one element",
    "split array_split chunk": "`splitAt n x` cuts once, and `chunksOf n x` makes blocks of n",
    "squeeze": "`head m` drops a first axis of size 1, and `map head m` a second",
    "unsqueeze expand_dims newaxis": "`[x]` adds a first axis, and `map singleton x` a second",
    "argwhere nonzero": "write `findIndices (/= 0) x`",
    "einsum tensordot": "write the loops out, as in `[[dot a b | b <- m] | a <- m]`",
    "correlate": "for the whole windows, write `map (dot y) (windows (length y) x)`",
    "eig eigvals": "Arr has only `LinAlg.eigh m`, which is for a symmetric or Hermitian matrix",
    "solve_triangular": "write `LinAlg.solveLower m x` or `LinAlg.solveUpper m x`",
    "astype float double float32 float64": (
        "write `fromIntegral n` for an integer or `realToFrac 0.5` for a float, and `map` it"
    ),
    "int long int32 int64": "`truncate 2.5` rounds a float towards zero, and `fromEnum True` is 1",
    "str repr": "write `show n`",
    "seed manual_seed default_rng": "each function takes its own seed, as in `Random.uniform 42 n`",
    "None": "a value that may be missing is `Nothing` or `Just 1`",
    "lambda": "write `\\v -> v + 1`",
    "def": "a definition is its name, its parameters and `=`, as in `f x y = x + y`",
    "while": "write a loop as `until (> 100) (* 2) 1`, `iterateN n (* 2) 1` or a recursion",
    "elif": "write `else if`, or use guards",
    "!=": "inequality is written `x /= y`; for each pair of elements, write `zipWith (/=) x y`",
    "#": "a comment starts with `--`",
    "+= -= *= ++= :=": "nothing is assigned to: give the new value a name of its own",
    "exit quit help": "the commands of the REPL start with a colon: try `:help` or `:quit`",
})  # fmt: skip

# Arr has these names too, with another meaning.
_FALSE_FRIENDS = _by_name({
    "flip": "`flip` swaps a function's arguments; to reverse an array, write `reverse x`",
    "repeat": "`repeat` is endless; to repeat each element, write `concatMap (replicate n) x`",
    "empty": "an array starts with values: write `zeros [2, 3]`, or `generate n (\\i -> i * i)`",
    "return": "a function's result needs no `return`: leave it out",
    "for": "a loop is a `map`, a fold, or a comprehension such as `[2 * v | v <- x]`",
})  # fmt: skip

# And these with a meaning that is close, so that a literal translation would check.
_DIFFERENCES = _by_name({
    "sum": _reduction("sum", "sumAxis"), "mean": _reduction("mean", "meanAxis"),
    "max": _ADVICE["amax"], "min": _ADVICE["amin"],
    "maximum": "write `zipWith max x y`, or `map (max 0) x`",
    "minimum": "write `zipWith min x y`, or `map (min 0) x`",
    "dot": "write `dot x y` for vectors, `matvec m x` for a matrix and a vector, or `matmul m w`",
    "matmul": "write `matmul m w` for two matrices, `matvec m x` for a matrix and a vector",
    "sort": "write `sort x`, or `map sort m` to sort each row",
    "argsort": "write `argsort x`, or `map argsort m` for each row",
    "all": "write `all (> 0) x`, or `and (map (> 0) x)`",
    "any": "write `any (> 0) x`, or `or (map (> 0) x)`",
    "take": "write `gather ix x`", "gather": "write `gather ix x`, with `zipWith` for each row",
    "round": "write `map fround x`", "floor": "write `map ffloor x`",
    "subtract": "write `x - y`", "mod": "write ``map (`mod` n) ix``",
    "reshape": "write `reshape [2, 6] m`; for a size of -1, use `chunksOf 2 x` or `flatten m`",
    "transpose": "write `transpose m`, or `permute [2, 1, 0] t` for more axes",
    "diag": "`diag m` takes a diagonal out, and `eye (length x) * x` makes a matrix",
    "zeros": "write `zeros [2, 3]`", "ones": "write `ones [2, 3]`", "full": "write `full [2, 3] 7`",
    "roll": "write `roll n x`", "pad": "write `pad 1 2 0 x`", "clamp": _ADVICE["clip"],
    "delete": "write `take n x ++ drop (n + 1) x`", "insert": "write `take n x ++ [7] ++ drop n x`",
    "e": "write `exp 1`", "softmax": "write `NN.softmax x`, or `map NN.softmax m` for each row",
    "quantile": "write `Stats.quantile 0.25 x`", "histogram": "write `Stats.histogram 10 (0, 1) x`",
    "normal": _ADVICE["randn"], "uniform": _ADVICE["rand"],
    **{
        name.rpartition(".")[2]: f"write `{name} x`; for all of a matrix, `{name} (flatten m)`"
        for name in ("argmax", "argmin", "cumsum", "norm", "Stats.median", "Stats.unique")
    },
    **{
        name: f"write `Stats.{name} x`, which divides by n; for all of a matrix, `flatten` it first"
        for name in ("std", "var")
    },
})  # fmt: skip

PYTHON_MODULES = frozenset({
    "np", "numpy", "jnp", "jax", "scipy", "sp", "torch", "F", "nn", "tf", "pd", "pandas", "math",
    "linalg", "special", "stats", "signal", "random", "statistics", "itertools", "functools",
})  # fmt: skip

_TYPES = _by_name({
    "double float64 f64 number real": "`Double`",
    "float": "`Double` for Python's float, or `Float` for 32 bits",
    "f32 single": "`Float`",
    "long i64": "`Int`",
    "i32": "`Int32`",
    "boolean": "`Bool`",
    "str text": "`String`",
    "list array ndarray vec seq": "`[Double]` for a vector, and `[[Double]]` for a matrix",
    "tuple pair": "`(Int, Double)`",
    "optional option": "`Maybe a`",
})  # fmt: skip
_OWN_TYPES = (
    "Int Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64 Word Word8 Word16 Word32 Word64 Integer "
    "Half Float16 Float32 BFloat16 Complex Complex64 Complex128 Bool Char String Vector Matrix "
    "Tensor Maybe"
)
_TYPES |= {name.lower(): f"`{name}`" for name in _OWN_TYPES.split()}


def translation(name: str) -> str | None:
    """For a name that Arr lacks."""
    return _ADVICE.get(name)


def after_dot(name: str) -> str | None:
    """For the last part of `np.name` or `xs.name`, which is sure to have Python's meaning."""
    return _DIFFERENCES.get(name) or _FALSE_FRIENDS.get(name) or _ADVICE.get(name)


def false_friend(name: str) -> str | None:
    return _FALSE_FRIENDS.get(name)


def method_advice(name: str, subject: str) -> str:
    return f"Arr has no methods: {after_dot(name) or f'write `{name} {subject}`'}"


def with_imports(advice: str, scope: Container[str]) -> str:
    """With the import that a name such as `Stats.std` needs, if it is not in `scope`."""
    for name, module in re.findall(r"\b(([A-Z]\w+)\.\w+)", advice):
        if name not in scope:
            return f"{advice} (it needs `import {module}`)"
    return advice


def rank_advice(name: str, rank: int, wanted: int) -> str:
    """For an argument that comes from Python."""
    if rank < wanted:
        advice = f"`{name}[None]` adds a first axis, and `{name}[..., None]` a last one"
    elif wanted:
        advice = "to do this for each row, use `map` in Arr"
        advice += f"; for all the elements as one vector, pass `np.ravel({name})`" * (wanted == 1)
    else:
        advice = "pass one number, or use `map` in Arr to do this for each element"
    return f"its rank is {rank}, not {wanted}; {advice}"


def type_for(name: str) -> str | None:
    """For the name of a type that Arr lacks."""
    return f"write {_TYPES[name.lower()]}" if name.lower() in _TYPES else None


def type_for_variable(name: str) -> str | None:
    """For a type variable that is named like a type."""
    advice = type_for(name)
    return advice and f"`{name}` is a type variable, since a type starts with a capital: {advice}"
