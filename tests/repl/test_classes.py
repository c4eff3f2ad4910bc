"""Sum types, classes and instances at the prompt."""

from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from arrlang.cli.repl.commands import Session
from arrlang.cli.repl.terminal import _Names

SHAPES = (
    "data Shape = Circle Double",
    "  | Rect { w :: Double, h :: Double }",
    "  deriving Eq",
    "class Sized a where",
    "  size :: a -> Double",
    "instance Sized Shape where",
    "  size = \\case",
    "    Circle r -> r",
    "    Rect a b -> a * b",
)


def test_a_later_instance_replaces_an_earlier(piped):
    assert piped(
        *SHAPES,
        "[Circle 1, Rect 2 3]",
        "map size it",
        "instance Sized Shape where size _ = 7",
        "size (Circle 1)",
        'instance Show Shape where show _ = "a shape"',
        "Just (Circle 1)",
    ) == ["[Circle 1.0,Rect {w = 2.0, h = 3.0}]", "[1.0,6.0]", "7.0", "Just a shape"]


def test_kept_values(piped):
    lines = (
        "Just (Just 'a')",
        "fmap (fmap succ) it",
        's <- "hi"',
        "s ++ s",
        "2 ^ 9 :: Integer",
        "it + 1",
    )
    assert piped(*lines) == ["Just (Just 'a')", "Just (Just 'b')", '"hihi"', "512", "513"]


def test_blocks(piped):
    definition = "f m = do", "  a <- m", "  pure (g a)", "  where", "    g = (+ 1)"
    expression = ":{", "do a <- Just 1", "   f (Just a)", ":}"
    opened = "do", "  a <- Just 1", "  b <- Just 2", "  pure (a + b)"
    assert piped(*definition, *expression, *opened) == ["Just 2", "Just 3"]
    cases = "case Just 1 of", "  Nothing -> 0", "  Just a -> a"
    assert piped(*cases, "if | 1 > 2 -> 1 | otherwise -> 2") == ["1", "2"]


def test_a_long_array_of_them_is_abridged(piped):
    [line] = piped("map (\\k -> if even k then Just k else Nothing) (iota 300)")
    assert line.startswith("[Just 0,Nothing,") and line.endswith("Nothing]  -- 300 elements")


def test_descriptions(piped):
    assert piped(*SHAPES, ":type size", ":type Rect", ":info Sized Shape Circle size") == [
        "size :: Sized a => a -> Double",
        "Rect :: Double -> Double -> Shape",
        "class Sized a where",
        "  size :: a -> Double",
        "instance Sized Shape",
        "",
        "data Shape = Circle Double | Rect { w :: Double, h :: Double }",
        "  deriving (Eq)",
        "instance Sized Shape",
        "",
        "Circle :: Double -> Shape",
        "-- A constructor of Shape.",
        "",
        "size :: Sized a => a -> Double",
        "-- A method of Sized.",
        "-- Defined at the prompt.",
    ]
    assert {"instance Monad Maybe", "instance Monad []"} <= set(piped(":info Monad"))


def test_completion():
    session = Session()
    session.enter("\n".join(SHAPES))
    for start, name in ("Cir", "Circle"), ("Siz", "Sized"), ("siz", "size"), ("insta", "instance"):
        assert name in [
            c.text for c in _Names(session).get_completions(Document(start), CompleteEvent())
        ]


def test_a_missing_case_is_shown_once(piped):
    output = piped("f (Just v) = v", "f (Just 1)")
    assert "".join(output).count("warning[MissingCase]") == 1 and output[-1] == "1"


def test_a_method_cannot_use_a_kept_value(piped):
    output = piped(
        *SHAPES, "2.5", "instance Sized Int where size _ = it", "size (Circle 1)", status=1
    )
    assert "a method cannot use `it`, which is a kept value" in output[1] and output[-1] == "1.0"
