"""What inference gives."""

import pytest

import arrlang
from arrlang.frontend import hir
from arrlang.frontend.printer import show_type

TYPES = {
    "it f g x = f (g x)": "(a -> b) -> (c -> a) -> c -> b",
    "it = 1": "Num a => a",
    "it x = x / 2 > 1": "(Ord a, Fractional a) => a -> Bool",
    "it x = (x + 1, even x)": "Integral a => a -> (a, Bool)",
    "it = let twin x = (x, x) in (twin True, twin [False])": "((Bool, Bool), ([Bool], [Bool]))",
    "it = let sq x = x * x in (sq 2 :: Int, sq 2 :: Float)": "(Int, Float)",
    "it = (a :: Int8, a :: Half) where (a, _) = (1, 2)": "(Int8, Half)",
    "it = (id :: a -> a) True": "Bool",
    "it [] = True\nit (_ : rest) = other rest\nother xs = it xs": "[a] -> Bool",
    "it z = realPart (z * (0 :+ 1))": "RealFloat a => Complex a -> a",
    "it (a :+ _) = a": "Complex a -> a",
    "it xs = exp [xs]": "Floating a => a -> [a]",
    "it = (1, 2.5) * 2": "(Num a, Fractional b) => (a, b)",
    "it a b = (a, b) * (2 :: Float)": "Float -> Float -> (Float, Float)",
    "data P a = P a [a] deriving Floating\nit x = sqrt (P x [x]) + 1": "Floating a => a -> P a",
    "it = (1, True) < (2, False)": "Bool",
    "data P a = P { u :: a, n :: Int }\nit p = p { u = True }": "P a -> P Bool",
    "data P = P Int deriving Ord\nit = max (P 1)": "P -> P",
    "type Two a = (a, a)\nit x = x :: Two UInt8": "(Word8, Word8) -> (Word8, Word8)",
    "type Matrix = [[Int]]\nit m = m :: Matrix": "[[Int]] -> [[Int]]",
    'it = error $ "no"': "a",
    "it n = zeros [n, n, 2]": "Num a => Int -> [[[a]]]",
    "it = flatten [[[True]]]": "[Bool]",
    "it x = flatten x": "Elem a b => a -> [b]",
    "it x = permute [1, 0] x": "[[a]] -> [[a]]",
    "size :: a -> Int\nsize x = length (flatten x)\nit = size [[True]]": "Int",
}


@pytest.mark.parametrize("text", TYPES)
def test_inferred(text, type_of):
    assert type_of(text) == TYPES[text]


def test_ambiguous_numbers_default(hir_of):
    text = hir_of("main = print (2 ^ 3, 1 / 2)")
    assert "main :: (Int, Double)" in text
    assert "(Arr.Base.^) @Int @Int" in text


def test_a_recursive_use_has_the_binding_s_own_variables(check):
    binding = check("it x y = it x y").exports["it"]
    assert binding.body.body.function.types == binding.variables


ARRAYS = "v = [1] :: [Double]\nm = [[1]] :: [[Double]]\ns = 1 :: Double\n"

# An expression, its type, and what is stretched.
LIFTS = [
    ("v * v", "[Double]", []),
    ("m + v", "[[Double]]", ["stretch 1 Main.v"]),
    ("s / m", "[[Double]]", ["stretch 2 Main.s"]),
    ("2 ** v", "[Double]", ["stretch 1 (2 :: Double)"]),
    ("(1 - s) * v", "[Double]", ["stretch 1 ((Arr.Base.-) @Double"]),
    ("m - [1, 2]", "[[Double]]", ["stretch 1 ([1, 2] :: [Double])"]),
    ("map (* s) m", "[[Double]]", ["stretch 1 Main.s"]),
    ("\\x -> x + v", "[Double] -> [Double]", []),
    ("\\x -> x - mean x", "Fractional a => [a] -> [a]", ["stretch 1 (Arr.Statistics.mean @a x)"]),
    ("foldl (\\total row -> total + row) 0 m", "[Double]", []),
    ("centre v where centre x = x - s", "[Double]", ["stretch 1 Main.s"]),
    ("scale s v where scale k x = k * x", "[Double]", ["stretch 1 k"]),
    ("(\\k -> (k * v, k > 0)) 2", "([Double], Bool)", ["stretch 1 k"]),
]


@pytest.mark.parametrize(("expression", "type_", "stretches"), LIFTS)
def test_lifting(expression, type_, stretches, type_of, hir_of):
    text = f"{ARRAYS}it = {expression}"
    assert type_of(text) == type_
    shown = hir_of(text)
    assert shown.count("stretch") == len(stretches)
    assert all(stretch in shown for stretch in stretches)


def test_a_polymorphic_constant_lifts(hir_of):
    assert "stretch 1 (Arr.Statistics.mean @a" in hir_of("xs = [1, 2]\nit = xs - mean xs")


SIZES = {
    "Vector (1 + n) a -> Matrix _ (n * 2) a": "Vector (n + 1) a -> Matrix _ (2 * n) a",
    "Tensor '[b, 3, n `div` 2] Int": "Tensor [b, 3, (div n 2)] Int",
    "Square (k - 1)": "Matrix (k - 1) (k - 1) Float",
    "Square _": "[[Float]]",
    "Two (Vector 3 Int)": "(Vector 3 Int, Vector 3 Int)",
}


@pytest.mark.parametrize("written", SIZES)
def test_sizes_pass_through_synonyms(written, check):
    binding = check(f"""
        type Square n = Matrix n n Float
        type Two a = (a, a)
        it :: {written}
        it = error "unused"
    """).exports["it"]
    assert show_type(binding.type, binding.sizes) == SIZES[written]


def test_sizes_pass_through_records_and_annotations(check):
    body = (
        check("""
        data Layer n = Layer { gain :: Double, bias :: Vector n Double }
        it layer = layer :: Layer 4
    """)
        .exports["it"]
        .body.body
    )
    assert isinstance(body, hir.Sized)
    gain, bias = body.sizes.fields
    assert (gain, bias.size.value) == (None, 4)


def test_a_tuple_of_sizes_leaves_the_measured_array_polymorphic():
    grid = arrlang.compile("grid u f = generate (length u, length (head u)) (uncurry f)").grid
    assert grid.type == "[[a]] -> (Int -> Int -> b) -> [[b]]"
