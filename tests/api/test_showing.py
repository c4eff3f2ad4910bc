"""How `arr run` and `arr eval` print and read sum types, characters and `Integer`."""

import numpy as np
import pytest
from click.testing import CliRunner

from arrlang.cli.main import main

PROGRAM = """
infixr 5 :|
data Pair = Int :| Int
data Way = North | South
data Shape = Circle Double | Rect { w :: Double, h :: Double } | Empty
data Money = Money Int
data Price = Price Double
instance Show Money where show (Money n) = '$' : show n
instance Show Price where show (Price _) = error "no text"

same v = v
pair :: Pair -> Maybe Pair
pair = Just
money = [Just (Money 3), Nothing]
price = Price 2
"""


@pytest.fixture
def arr(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.arr").write_text(PROGRAM, encoding="utf-8")

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, arguments)
        assert result.exit_code == status, result.output
        return result.output.strip()

    return run


@pytest.mark.parametrize(
    "text",
    [
        "(Just (-3),Just Nothing,Just (Just ()),Left 'a',Right LT)",
        '([Nothing,Just 2.5],[North,South],(1,[Just "ab",Nothing]))',
        "([Circle 1.0,Rect {w = 1.0, h = -2.0},Empty],Just (Rect {w = 1.0, h = 2.0}))",
        r"""('\'','"',"\"'\\\n\1234",["ab","cd"],"")""",
    ],
)
def test_what_is_printed_reads_back(arr, text):
    assert arr("run", "p.arr", "-e", "same", text) == text


def test_control_characters_have_names(arr):
    codes = "map toEnum [0, 127, 233, 49, 14, 72] :: String"
    assert arr("eval", codes) == r'"\NUL\DEL\233\&1\SO\&H"'


def test_operators_and_integers(arr):
    assert arr("run", "p.arr", "-e", "pair", "1 :| (-2)") == "Just (1 :| -2)"
    assert arr("eval", "(Just (toInteger n), m)", "n=-5", "m=Just 1") == "(Just (-5),Just 1)"


def test_a_users_show_is_used_or_said_to_fail(arr):
    assert arr("run", "p.arr", "-e", "money") == "[Just $3,Nothing]"
    output = arr("run", "p.arr", "-e", "price")
    assert output.startswith("warning: `show` fails for `Price`") and output.endswith("\nPrice 2.0")


def test_files_hold_sum_types(arr):
    text = '([Circle 1.0,Empty],Just "ab",South)'
    arr("run", "p.arr", "-e", "same", text, "-o", "v.npz")
    assert np.load("v.npz")["arr_0.tag"].tolist() == [0, 2]
    assert arr("run", "p.arr", "-e", "same", "v.npz") == text
    assert "name a .npz" in arr("eval", "Just 1", "-o", "v.npy", status=1)
    arr("eval", "[GT, LT]", "-o", "v.npy")
    assert arr("eval", "v :: [Ordering]", "v=v.npy") == "[GT,LT]"


def test_a_missing_case_is_shown(arr, tmp_path):
    (tmp_path / "q.arr").write_text("f (Just v) = v")
    for output in arr("run", "q.arr", "Just 2"), arr("eval", "case Just 2 of Just v -> v"):
        assert output.count("warning[MissingCase]") == 1 and output.endswith("\n2")
