"""A program's types, classes and instances: random ones, and lawful ones that are written out."""

from .datatypes import BOOL, CHAR, DOUBLE, INT, INTEGER, Constructor, Data, Type, data, list_of

# By the name that a program must mention to get the text.
WRITTEN = {
    "Vec": """
data Vec = Vec Int Int deriving (Eq, Ord)
instance Num Vec where
  Vec a b + Vec c d = Vec (a + c) (b + d)
  Vec a b * Vec c d = Vec (a * c) (b * d)
  negate (Vec a b) = Vec (negate a) (negate b)
  abs (Vec a b) = Vec (abs a) (abs b)
  signum (Vec a b) = Vec (signum a) (signum b)
  fromInteger n = Vec (fromInteger n) (fromInteger n)""",
    "Tangent": """
data Tangent a = Tangent a a deriving Eq
instance Num a => Num (Tangent a) where
  Tangent a b + Tangent c d = Tangent (a + c) (b + d)
  Tangent a b - Tangent c d = Tangent (a - c) (b - d)
  Tangent a b * Tangent c d = Tangent (a * c) (a * d + b * c)
  abs (Tangent a b) = Tangent (abs a) (signum a * b)
  signum (Tangent a _) = Tangent (signum a) 0
  fromInteger n = Tangent (fromInteger n) 0""",
    "Mat": """
data Mat = Mat Int Int Int deriving Eq
instance Num Mat where
  Mat a b c + Mat d e g = Mat (a + d) (b + e) (c + g)
  Mat a b c * Mat d e g = Mat (a * d) (a * e + b * g) (c * g)
  negate (Mat a b c) = Mat (-a) (-b) (-c)
  abs = id
  signum _ = 1
  fromInteger n = Mat (fromInteger n) 0 (fromInteger n)""",
    "Mod": """
newtype Mod = Mod Int deriving (Eq, Ord)
instance Num Mod where
  Mod a + Mod b = Mod ((a + b) `mod` 101)
  Mod a * Mod b = Mod (a * b `mod` 101)
  negate (Mod a) = Mod (negate a `mod` 101)
  abs = id
  signum (Mod a) = Mod (signum a)
  fromInteger n = Mod (fromInteger (n `mod` 101))""",
    "Metres": """
newtype Metres = Metres Int deriving (Eq, Ord, Num, Enum, Real, Integral, Bounded)""",
    "Keyed": """
data Keyed = Keyed Int Int
instance Eq Keyed where Keyed a _ == Keyed b _ = a `mod` 4 == b `mod` 4
instance Ord Keyed where compare (Keyed a _) (Keyed b _) = compare (a `mod` 4) (b `mod` 4)""",
    "Rev": """
data Rev = Bottom | Rev Int Bool
instance Eq Rev where a /= b = not (a <= b && b <= a)
instance Ord Rev where
  Bottom <= _ = True
  Rev a _ <= Rev b _ = b <= a
  _ <= Bottom = False""",
    "Affine": """
data Affine = Affine Int Int deriving (Eq, Ord)
instance Semigroup Affine where Affine a b <> Affine c d = Affine (a * c) (b * c + d)
instance Monoid Affine where mempty = Affine 1 0""",
    "Ends": """
data Ends = Empty | Ends Int Int | Broken Int deriving (Eq, Ord)
instance Semigroup Ends where
  Broken a <> _ = Broken a
  _ <> Broken b = Broken b
  Ends a _ <> Ends _ d = Ends a d
  Empty <> b = b
  a <> Empty = a
instance Monoid Ends where mempty = Empty""",
    "Logged": """
data Logged a = Logged Affine a deriving (Eq, Functor, Foldable)
instance Applicative Logged where
  pure = Logged mempty
  Logged a g <*> Logged b x = Logged (a <> b) (g x)
instance Monad Logged where
  Logged a x >>= g = let Logged b y = g x in Logged (a <> b) y""",
    "Stateful": """
newtype Stateful s a = Stateful (s -> (a, s))
instance Functor (Stateful s) where fmap g m = m >>= pure . g
instance Applicative (Stateful s) where
  pure x = Stateful (x,)
  g <*> m = g >>= (<$> m)
instance Monad (Stateful s) where
  Stateful m >>= g = Stateful (\\s -> let { (x, t) = m s; Stateful n = g x } in n t)""",
}
_WRITTEN_TYPES = {
    Type("Vec"): data("Vec Int Int", "Eq Ord Num"),
    Type("Tangent", (INT,)): data("Tangent a a", "Eq Num"),
    Type("Mat"): data("Mat Int Int Int", "Eq Num"),
    Type("Mod"): data("Mod Int", "Eq Ord Num", normal="(\\(Mod n) -> Mod (n `mod` 101))"),
    Type("Metres"): data("Metres Int", "Eq Ord Num"),
    Type("Keyed"): data("Keyed Int Int", "Eq Ord"),
    Type("Rev"): data("Bottom | Rev Int Bool", "Eq Ord"),
    Type("Affine"): data("Affine Int Int", "Eq Ord Monoid"),
    Type("Ends"): data("Empty | Ends Int Int | Broken Int", "Eq Ord Monoid"),
    Type("Logged", (INT,)): data("Logged Affine a", "Eq"),
}
_WRAPPERS = [
    *(Type(name, (INT,)) for name in ("Sum", "Product", "Min", "Max", "First", "Last")),
    *map(Type, ("Any", "All", "Ordering")),
]
NUMBERS = (INT, INT, INT, DOUBLE, INTEGER, CHAR, BOOL, Type("Int8"), Type("Float"))
_CLASSES = """
class Measured a where
  measure :: a -> Int
  scaled :: Int -> a -> Int
  scaled k x = k * measure x + 1
class (Measured a, Eq a) => Centred a where
  centre :: a
  offset :: a -> Int
  offset x = if x == centre then 0 else scaled 2 x - measure (centre `asTypeOf` x)
instance Measured Int where measure = negate
instance Measured a => Measured (Maybe a) where
  measure = maybe 7 measure
  scaled k = maybe k (scaled (k + 1))
instance (Measured a, Measured b) => Measured (a, b) where measure (a, b) = scaled (measure a) b"""


def declare(w):
    """Gives the types that the writer should draw on."""
    w.declarations |= {name: text.strip() for name, text in WRITTEN.items()}
    w.universe.data |= {type_.name: own for type_, own in _WRITTEN_TYPES.items()}
    types = []
    for k in range(w.rng.randint(1, 3)):
        types.append(_random_type(w, f"T{k}", [*NUMBERS, *types, *types]))
    _container(w, [INT, BOOL, DOUBLE])
    _classes(w, types)
    return [*types, *types, *w.rng.sample([*_WRITTEN_TYPES], 3), w.rng.choice(_WRAPPERS)]


def rare_types():
    """For a class that none of the usual types is in."""
    return [*_WRITTEN_TYPES, *_WRAPPERS]


def _random_type(w, name, usual):
    def field():
        first, second = w.rng.choices(usual, k=2)
        wrapped = Type("Maybe", (first,)), Type("Either", (first, second))
        others = *wrapped, Type(",", (first, second)), list_of(INT)
        return w.rng.choices([first, *others], [24, 4, 1, 1, 1])[0]

    def constructor(letter, count):
        fields = tuple(field() for _ in range(count))
        if count == 2 and w.one_in(4):
            return Constructor(f":%{'+*<'[int(name[1:])]}{'+*<>'['abcd'.index(letter)]}", fields)
        labels = tuple(f"{name.lower()}{letter}{k}" for k in range(count * w.one_in(3)))
        return Constructor(f"{name}{letter}", fields, labels)

    is_enumeration = w.one_in(4)
    letters = "abcde"[: w.rng.choice([2, 3, 5] if is_enumeration else [1, 2, 2, 3, 4])]
    counts = [0] if is_enumeration else [0, 1, 1, 2, 3] if letters[1:] else [1, 2, 3]
    constructors = tuple(constructor(letter, w.rng.choice(counts)) for letter in letters)
    if not w.is_narrow(Type(",", tuple(field for c in constructors for field in c.fields))):
        return _random_type(w, name, usual)
    is_finite = not any(c.fields for c in constructors)
    classes = ["Eq", "Ord", *["Enum", "Bounded"] * is_finite]
    keyword = "newtype" if [len(c.fields) for c in constructors] == [1] and w.one_in(2) else "data"
    _add(w, f"{keyword} {name}", constructors, classes, ["Measured", *["Finite"] * is_finite])
    return Type(name)


def _container(w, usual):
    a = Type("a")
    kinds = [a, a, a, Type("Maybe", (a,)), Type(",", (INT, a)), *usual]
    counts = [w.rng.randint(1, 3), *w.rng.choices(range(3), k=w.rng.randint(0, 2))]
    constructors = tuple(
        Constructor(f"Box{letter}", (*[a] * (letter == "a"), *w.rng.choices(kinds, k=count)))
        for letter, count in zip("abc", counts, strict=False)
    )
    _add(w, "data Box a", constructors, ["Eq", "Ord", "Functor", "Foldable", "Traversable"])


def _add(w, head, constructors, derived, others=()):
    def written(c):
        if c.labels:
            fields = (f"{label} :: {t}" for label, t in zip(c.labels, c.fields, strict=True))
            return f"{c.name} {{ {', '.join(fields)} }}"
        text = c.applied(list(map(str, c.fields)))
        return text[1:-1] if c.fields else text

    name, text = head.split()[1], " | ".join(map(written, constructors))
    w.universe.data[name] = Data(constructors, frozenset([*derived, *others]))
    w.declarations[name] = f"{head} = {text} deriving ({', '.join(derived)})"
    for c in constructors:
        w.owners |= dict.fromkeys([c.name, *c.labels], name)


def _classes(w, types):
    lines = [_CLASSES.strip()]
    for type_ in types:
        lines.append(f"instance Measured {type_} where\n  measure = {w.digest(type_)}")
        lines += ["  scaled k x = measure x - k"] * w.one_in(2)
        lines.append(f"instance Centred {type_} where centre = {w.maker(type_)} 1")
        own = w.universe.data[type_.name]
        w.universe.data[type_.name] = Data(own.constructors, own.classes | {"Centred"})
    w.declarations["Measured"] = "\n".join(lines)
    w.owners |= dict.fromkeys(["measure", "scaled", "centre", "offset"], "Measured")
    for type_, own in _WRITTEN_TYPES.items():
        w.owners |= {c.name: type_.name for c in own.constructors}
