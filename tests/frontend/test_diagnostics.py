"""Each mistake gets its code, its place, and words that help."""

import random

import pytest

from arrlang.lang.diagnostics import CompileError

# The program, with `§` where the error must point; its code; and words that it must contain.
ERRORS = [
    ("it = §(1 + 2\nb = 1", "SyntaxError", "never closed"),
    ("it = [1, 2§)", "SyntaxError", "expected `]`"),
    ("it = 1§)", "SyntaxError", "closes nothing"),
    ("it = 1 §{- {- -}", "SyntaxError", "never closed"),
    ("it c = if c then 1§", "SyntaxError", "`else`"),
    ("it c = if c §= 1 then 1 else 2", "SyntaxError", "`==`"),
    ("it §=\nb = 1", "SyntaxError", "indent"),
    ("it = map §\\x -> x", "SyntaxError", "parentheses"),
    ("it §type = 1", "SyntaxError", "keyword"),
    ("it = 1 < 2 §< 3", "SyntaxError", "cannot be chained"),
    ("it a = a * §- a", "SyntaxError", "(-b)"),
    ("it = §(^ 1 + 1)", "SyntaxError", "section"),
    ("it xs = xs §!0", "SyntaxError", "`xs ! i`"),
    ("it §(n + 1) = n", "SyntaxError", "not a pattern"),
    ("it 0 = 1\n§it = 2", "SyntaxError", "numbers of arguments"),
    ('it = error §"open', "SyntaxError", "not closed"),
    ("a = 1\n§import Data.List", "SyntaxError", "before"),
    ("§{-# LANGUAGE NegativeLiterals #-}", "Unsupported", "NegativeLiterals"),
    ("class §C a b", "Unsupported", "several types"),
    ("class C a\ninstance C §a", "Unsupported", "every type"),
    ("§deriving instance Eq T", "Unsupported", "standalone"),
    ("main = do { §print 1; print 2 }", "Unsupported", "tuple"),
    ("data L = L Int §L", "Unsupported", "recursive types"),
    ("it = §do { x <- [1] }", "SyntaxError", "end in an expression"),
    ("class C a where { f :: a }\ninstance C Int where { §g = 1 }", "UnknownName", "not a method"),
    ("class C a where { f :: §Int }", "InvalidType", "must mention `a`"),
    ("class D a => §C a\nclass C a => D a", "InvalidType", "its own superclass"),
    ("instance Functor §Int", "InvalidType", "still takes 1 argument"),
    ("it :: Functor §f => f -> Int\nit _ = 1", "InvalidType", "0 elsewhere"),
    ("it :: forall a. a -> §b -> a\nit x _ = x", "InvalidType", "does not name `b`"),
    ("instance §Num [a]", "DuplicateName", "`newtype`"),
    ("data V = V deriving §Eq\ninstance Eq V", "DuplicateName", "already"),
    ("data V = V\ninstance §Ord V", "TypeMismatch", "`Eq`"),
    ("class C a where { f :: a -> Int }\nit = §f True", "TypeMismatch", "`instance C Bool`"),
    ("it = §mempty == mempty", "TypeMismatch", "nothing says which type"),
    ("it :: f a -> f a\nit = §fmap id", "TypeMismatch", "`Functor f`"),
    ("data T = A | B Int deriving §Enum", "TypeMismatch", "several constructors"),
    ("data T a = T (a -> Int) deriving §Functor", "TypeMismatch", "cannot derive"),
    ("data S = C { r :: Int } | D { §r :: Bool }", "TypeMismatch", "different types"),
    ("f x = x\nit = f §@Int 1", "TypeMismatch", "no signature"),
    ("it = §sconcat", "Unsupported", "`foldl1 (<>)`"),
    ('foreign import §prim "add" f :: Int', "Unsupported", "ccall"),
    ("it = §revrese", "UnknownName", "did you mean `reverse`?"),
    ("it weight = §wieght", "UnknownName", "did you mean `weight`?"),
    ("it :: §Doubel\nit = 1", "UnknownName", "did you mean `Double`?"),
    ("§it :: Int", "UnknownName", "no definition"),
    ("data P = P { width :: Int }\nit = P { §widht = 1 }", "UnknownName", "`width`"),
    ("import §Data.Map.Strict", "ImportError", "`lookup`"),
    ("import §Data.Kind", "ImportError", "Prelude"),
    ("it a §a = a", "DuplicateName", "guard"),
    ("it 0 = 1\nb = 2\n§it n = n", "DuplicateName", "adjacent"),
    ("it :: §Vector Int\nit = []", "InvalidType", "`Vector n a`"),
    ("it :: Vector n §n\nit = []", "InvalidType", "size and as a type"),
    ("type V = Vector §n Int", "InvalidType", "not a parameter"),
    ("foreign import ccall f :: §(Int -> Int) -> Int", "InvalidType", "`Int -> Int`"),
    ("it = (1 :: Float) §+ (2 :: Double)", "DTypeMismatch", "`realToFrac`"),
    ("it :: [Int] -> [Double]\nit xs = §xs", "DTypeMismatch", "`map fromIntegral`"),
    ("it xs = sum xs §/ length xs", "TypeMismatch", "`fromIntegral`"),
    ("it n = §even n && n > 0.5", "TypeMismatch", "must be a fractional number"),
    ("it xs = if §length xs then 1 else 2", "TypeMismatch", "the condition should be `Bool`"),
    ("it = not True §False", "TypeMismatch", "takes 1 argument, but is given 2"),
    ("it :: Int\nit = §max 1", "TypeMismatch", "1 more argument"),
    ("it :: Int -> Int\n§it a b = a", "TypeMismatch", "2 parameters"),
    ("it = abs -§1", "TypeMismatch", "`f (-1)`"),
    ("it f = f §f", "TypeMismatch", "contain itself"),
    ("it :: t -> t\nit x = §abs x", "TypeMismatch", "`Num t`"),
    ("it :: a -> b\nit x = §x", "TypeMismatch", "should be `b`, but it is `a`"),
    ("it x = y where { y :: a; y = §x }", "TypeMismatch", "local signature"),
    ("it = [1, 2] §> 0", "TypeMismatch", "`map`"),
    ("it xs = §map (+) xs", "TypeMismatch", "argument missing"),
    ("data P = P Int\nit = P 1 §== P 2", "TypeMismatch", "deriving"),
    ("data P = P Int\nit = P 1 §+ P 2", "TypeMismatch", "`deriving (Num)`"),
    ("data P = P Int deriving Num\nit = P 1 §== P 2", "TypeMismatch", "`Eq`"),
    ("data P = P { n :: §[Int] } deriving Floating", "TypeMismatch", "the field `n` is `[Int]`"),
    ("data P = P deriving §Num", "TypeMismatch", "no fields"),
    ("it = (1, 2) §+ True", "TypeMismatch", "`(t1, t2)` and `Bool`"),
    ("it = (1 :: Float, 2 :: Double) §* (3 :: Float)", "DTypeMismatch", "`realToFrac`"),
    ("it n = n // §2", "TypeMismatch", "`div`"),
    ("data P = P { a, b :: Int }\nit = §P { a = 1 }", "TypeMismatch", "`b`"),
    ("it s = zeros §s", "TypeMismatch", "list literal"),
    ("it = §ones [2] :: [[Int]]", "TypeMismatch", "axes"),
]


@pytest.mark.parametrize(("marked", "code", "words"), ERRORS)
def test_error(marked, code, words, error_of):
    error = error_of(marked.replace("§", ""))
    assert (error.code, error.diagnostic.span.start) == (code, marked.index("§")), str(error)
    assert words in str(error)


def chain(first, step, count):
    return "\n".join([first, *(step.format(new=k + 1, old=k) for k in range(count))])


TOO_MUCH = {
    "brackets": "it = " + "(" * 201 + "1" + ")" * 201,
    "blocks": "it = " + "let a = " * 201 + "1" + " in a" * 201,
    "rank": "it = " + "[" * 17 + "1" + "]" * 17,
    "digits": "it = " + "9" * 5000,
    "inferred type": chain("f0 x = (x, x)", "f{new} = f{old} . f{old}", 20),
    "local type": chain("it x0 = 0 where", "  x{new} = (x{old}, x{old})", 50),
    "synonym": chain("type T0 = Int", "type T{new} = (T{old}, T{old})", 50),
    "size": "type V a b c = Vector (" + " * ".join(["(a + b + c)"] * 50) + ") Int",
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_limit(name, error_of):
    assert error_of(TOO_MUCH[name]).code == "LimitExceeded"


def test_long_programs_are_ordinary(type_of):
    assert type_of("it x = " + " + ".join(["x"] * 2000)) == "Num a => a -> a"
    assert type_of("it = " + "(" * 200 + "True" + ")" * 200) == "Bool"


def test_damaged_programs_give_only_compile_errors(check):
    program = """
        module M ( it , P ( .. ) ) where { import Data.List as L ; infixl 5 # ; type V n = Vector
        ( n + 1 ) Int ; data P a = P { x , y :: a } deriving ( Eq ) ; it :: Real a => P a -> [ a ] ;
        it p @ ( P 0 _ ) | let z = - 1 , [ w ] <- [ z ] = [ w * k | k <- map ( # 2 ) [ x p ] ] ;
        it p = case p { y = 1 } of { P { y = b } -> ( \\ ( c , d ) -> c : d ) ( b , zeros [ 2 ] ) }
        where { ( e , f ) = ( 1.5 :: Double , error "no" ) } ; a # b = if True then a else b }
    """
    words = program.split()
    check(" ".join(words))
    generator = random.Random(0)
    rejected = 0
    for _ in range(400):
        damaged = words.copy()
        at = generator.randrange(len(words))
        damaged[at : at + generator.randrange(3)] = generator.sample(words, generator.randrange(2))
        try:
            check(" ".join(damaged))
        except CompileError as error:
            assert str(error).startswith("test.arr:1:")
            rejected += 1
    assert rejected > 200


@pytest.mark.parametrize(
    ("clauses", "case"),
    [
        ("it A = 1\nit (B _) = 2", "C"),
        ("it (Just A) [] = 1\nit Nothing _ = 2", "(Just (B _)) _"),
        ("it x = case x of { (Left _, True) -> 1; (Right _, _) -> 2 }", "(Left _, False)"),
        ("it (Just 0) = 1\nit Nothing = 2", "Just _"),
        ("it (Just x) | x > 0 = 1 | x <= 0 = 2\nit Nothing = 3", None),
        ("it [] = 0\nit (Just _ : _) = 1\nit (Nothing : _) = 2", None),
        ("it 0 = 1\nJust x = Just 1", None),
    ],
)
def test_a_missing_case_is_a_warning(check, clauses, case):
    warnings = check("data T = A | B Int | C\n" + clauses).warnings
    assert [w.message.partition("has no case for ")[2] for w in warnings] == [f"`{case}`"] * bool(
        case
    )
