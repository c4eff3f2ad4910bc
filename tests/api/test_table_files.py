"""CSV and Parquet files as arguments and results, and what is said of those that do not fit."""

import gzip
import os
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import arrlang
from arrlang.cli.data import engine, scanning
from arrlang.cli.data.arguments import open_data
from arrlang.cli.data.sources import open_source, split_name
from arrlang.cli.files import write_result
from arrlang.cli.literals import show
from arrlang.cli.main import main
from arrlang.cli.notation import Notation
from arrlang.driver.calls.results import nested, nesting_of
from arrlang.driver.calls.values import python_value
from arrlang.driver.workspace import Workspace

TYPES = """
import Text
data Way = North | SouthWest | NA
data P = P {x :: Int, unitPrice :: Double}
data Vectors = Vectors {a :: [Int], b :: [Double]}
data Nest = Nest {type_ :: Way, p :: P}
"""
CLEAN = "x,unitPrice\n1,2.5\n3,4.5\n"
ROWS = "[P {x = 1, unitPrice = 2.5},P {x = 3, unitPrice = 4.5}]"
MANY = "1,2.5\n" * (2 * scanning.SAMPLE)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@cache
def workspace():
    return Workspace.empty().define(TYPES)


@cache
def type_of(written):
    identity = workspace().check(f"(\\x -> x) :: ({written}) -> ({written})")
    return identity.exports["it"].type.result


def value(written, name):
    type_ = type_of(written)
    arrays = open_data(open_source(*split_name(name)), type_).read(type_).arrays
    return python_value(nested(nesting_of(type_), (array[()] for array in arrays)), type_)


def read(written, text=None, name="t.csv"):
    """The file at that type, as it prints. Nothing is compiled."""
    if text is not None:
        Path(split_name(name)[0]).write_bytes(text if isinstance(text, bytes) else text.encode())
    return show(value(written, name), type_of(written), Notation())


def refusal(*arguments, **options):
    with pytest.raises(arrlang.ArrError) as raised:
        read(*arguments, **options)
    return str(raised.value)


def arr(*words, piped=None, status=0):
    result = CliRunner().invoke(main, words, piped, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output.strip()


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": "Prices, 2024\n" + CLEAN.replace(",", ";").replace(".", ","),
    "header": CLEAN.replace("x,unitPrice", '\ufeff"X", Unit Price '),
    "line ends": "x,unitPrice\r\n1,2.5\n3,4.5\r",
    "empty rows": "\n\nx,unitPrice\n\n1,2.5\n,\n  \n3,4.5\n,,\n\n",
    "title": "Prices of 2024\n\n" + CLEAN,
    "padded title": "Prices,\n,\n" + CLEAN,
    "stray quote": '"Best" prices\n' + CLEAN,
    "remarks": "# made by hand, on Monday\n# x,unitPrice\n1,2.5\n3,4.5\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "margin": ",,\n,x,unitPrice\n,1,2.5\n,3,4.5\n",
    "exponents": "x,unitPrice\n1.000e+00,25e-1\n+3.0,4.5\n",
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_means_the_same_however_it_is_saved(text):
    assert read("[P]", text) == ROWS
    assert read("[[Double]]") == "[[1.0,2.5],[3.0,4.5]]"


@pytest.mark.parametrize(
    ("type_", "text", "expected"),
    [
        ("[P]", 'note,UNIT_PRICE,x\n"a,\nb",2.5,1\n,4.5,3\n', ROWS),
        ("[P]", "x,unitPrice\n", "[]"),
        ("P", "x,unitPrice\n1,\n", "P {x = 1, unitPrice = nan}"),
        ("Vectors", "b,a\n1,2\n", "Vectors {a = [2], b = [1.0]}"),
        (
            "[Nest]",
            "p.x,p.unitPrice,type\n1,2,south west",
            "[Nest {type_ = SouthWest, p = P {x = 1, unitPrice = 2.0}}]",
        ),
        (
            "[(Way, Maybe Int)]",
            "North,\nNA,NA\nNA,2\n",
            "[(North,Nothing),(NA,Nothing),(NA,Just 2)]",
        ),
        ("[Way]", "North\n\nNorth\n", "[North,North]"),
        ("[(Text, Int)]", "s,n\n a ,1\n", '[("a",1)]'),
        ("[Text]", 's\n" a "\n', '[" a "]'),
        ("[(Text, Int, Int)]", "land,2023,2024\nA,1,2\n", '[("A",1,2)]'),
        ("[[Maybe Double]]", '"",\nnan,NA\n', "[[Nothing,Nothing],[Just nan,Nothing]]"),
        ("[Text]", 's\n\'=1\n""\nNA\n"\' "\n', '["=1","","NA"," "]'),
        ("[Bool]", "yes\nFALSE\n", "[True,False]"),
        ("[[Double]]", "1,5;2,5\n3,5;4\n", "[[1.5,2.5],[3.5,4.0]]"),
        ("[[Int]]", "A matrix\n1,2\n3,4\n", "[[1,2],[3,4]]"),
        ("[[Int]]", "Report,Sales,\nRows,1,\na,b,c\n1,2,3\n", "[[1,2,3]]"),
        ("[Double]", 'All prices\n\nprice\n"1,234.5"\n\u22122\n', "[1234.5,-2.0]"),
        ("[Word]", "18446744073709551615\n", "[18446744073709551615]"),
        ("[Int]", "9.223372036854775807e18\n", "[9223372036854775807]"),
        ("[Half]", "0.1\n65504\n-inf\n", "[0.1,65500.0,-infinity]"),
        ("[Int]", "1970-01-02\n1969/12/31\n", "[1,-1]"),
        ("[Int]", "01/02/1970\n13/01/1970\n", "[31,12]"),
        ("[Int]", "day\n2 Jan 1970\n", "[1]"),
        ("[Int]", "1970-01-01 00:00:01.5\n1970-01-01T02:00:00+02:00\n", "[1500000,0]"),
        (
            "[(Text, String, Char)]",
            "a,b,c\nZoë,xy,1\n,zw,2\n",
            """[("Zo\\235","xy",'1'),("","zw",'2')]""",
        ),
    ],
)
def test_the_type_says_what_to_read(type_, text, expected):
    assert read(type_, text) == expected


@pytest.mark.parametrize(
    ("type_", "cell", "words"),
    [
        ("Int", "1.5", "does not fit `Int`"),
        ("Int", "1.500", "does not fit"),
        ("Int", "1.0000000000000000001", "does not fit"),
        ("Int", "12345678901234567890", "does not fit"),
        ("Int", "0x10", "does not fit"),
        ("Int", "", "is missing"),
        ("Word8", "300", "from 0 to 255"),
        ("Word8", "-1", "from 0 to 255"),
        ("Double", "1e400", "range"),
        ("Double", "1e-400", "range"),
        ("Double", "12345678901234567890", "rounded"),
        ("Double", '"1,234"', "ambiguous"),
        ("Double", "1_0", "does not fit"),
        ("Float", "1e39", "range"),
        ("Float", "16777217", "rounded"),
        ("Half", "2049", "rounded"),
        ("Maybe Int", "none at all", "does not fit"),
        ("Bool", "2", "true or false"),
        ("String", "12", "import Text"),
    ],
)
def test_a_late_value_that_does_not_fit_is_named_with_its_line(type_, cell, words):
    message = refusal(f"[({type_}, Text)]", f'Title\n\nn,s\n1,"a\nb"\n\n,\n{MANY}{cell},x\n1,y\n')
    assert f"line {8 + 2 * scanning.SAMPLE}, column `n`" in message and words in message


@pytest.mark.parametrize(
    ("type_", "text", "words"),
    [
        ("[P]", CLEAN + MANY + "5\n", f"line {4 + 2 * scanning.SAMPLE}: it has 1 field"),
        ("[P]", CLEAN + "5,6,7\n", "line 4: it has 3 fields, and the header on line 1 has 2"),
        ("[[Int]]", "1,2\n3,4,5\n6,7,8\n", "line 1: it has 2 fields"),
        ("[[Int]]", "a,b\n3,4,5\n6,7,8\n", "line 2: it has 3 fields"),
        ("[[Int]]", "1,x\n2,3\n", "line 1, column 2"),
        ("[Int]", "n\noops\n2\n", "line 2, column `n`"),
        ("[[Double]]", "0,1\n0.5,1.5\n", "line 1 is ambiguous"),
        ("[P]", CLEAN + '5,"6\n7,8\n', "line 4: a quote is not closed"),
        ("[P]", (CLEAN + "5,é\n").encode("latin-1"), "not UTF-8 text: line 4"),
        ("[P]", "x,price\n1,2\n", "no column `unitPrice`; it has `x`, `price`"),
        ("[P]", "x,x,unitPrice\n1,2,3\n", "several columns for `x`"),
        ("[P]", "1,2\n", "has no header"),
        ("[P]", "\n", "is empty"),
        ("[P]", "of,x,unitPrice\na,1,2\nb,3,4\nTotal,4,6\n", "line 4: this is a row of totals"),
        ("[Int]", CLEAN, "as in `t.csv:unitPrice`"),
        ("[Int]", "day\n01/02/2024\n03/04/2024\n", 'line 2, column `day`: "01/02/2024" is ambig'),
        ("[Int]", "2024-02-28\n2024-02-30\n", "line 2"),
        ("[Int]", "2024-01-01 00:00:00.1234567\n", "does not fit"),
        ("[Way]", "North\nUp\n", "its constructors are `North`"),
        ("[Either Int Int]", CLEAN, "a cell cannot hold"),
    ],
)
def test_a_table_that_does_not_suit_is_refused_with_the_cause(type_, text, words):
    assert words in refusal(type_, text)


@pytest.mark.parametrize("name", ["a[1].csv", "*.csv", 'it\'s "x".csv', "s3://b/x=1/a:b.csv"])
def test_a_name_is_a_plain_local_name(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path("a1.csv").write_text("9\n")
    assert read("[Int]", 'y,"a\'"";--"\n1,2\n', f"{name}:a'\";--") == "[2]"
    write_result(Path(name), np.array([7]), type_of("[Int]"))
    assert read("[Int]", name=name) == "[7]"
    assert sorted(os.listdir()) == sorted(["a1.csv", Path(name).parts[0]])


def test_a_compressed_table():
    assert read("[P]", gzip.compress(CLEAN.encode()), "t.csv.gz") == ROWS


@pytest.mark.parametrize(
    ("column", "type_", "expected"),
    [
        (pa.array([1, None], pa.int8()), "Maybe Int", "[Just 1,Nothing]"),
        (pa.array([2.0**62, np.nan]), "Maybe Int", "[Just 4611686018427387904,Nothing]"),
        (pa.array([Decimal("1.25"), None]), "Double", "[1.25,nan]"),
        (pa.array([date(1970, 1, 3)]), "Int32", "[2]"),
        (pa.array([datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC)]), "Int", "[1000000]"),
        (pa.array([2000], pa.timestamp("ns")), "Int", "[2]"),
        (pa.array(["NA", "north"]).dictionary_encode(), "Way", "[NA,North]"),
        (pa.array([{"x": 1, "unitPrice": 2.5}]), "(Int, Float)", "[(1,2.5)]"),
        (pa.array([1.0, 1.5]), "Int", None),
        (pa.array([1, None]), "Int", None),
        (pa.array([1, 300]), "Word8", None),
        (pa.array([1, 2**53 + 1]), "Double", None),
        (pa.array([1, 1e39]), "Float", None),
        (pa.array([1000, 1001], pa.timestamp("ns")), "Int", None),
    ],
)
def test_a_column_of_parquet(column, type_, expected):
    pq.write_table(pa.table({'c"': column}), "t.parquet")
    if expected:
        assert read(f"[{type_}]", name="t.parquet") == expected
    else:
        assert 'row 2, column `c"`' in refusal(f"[{type_}]", name="t.parquet")


def test_a_damaged_parquet_file():
    assert "t.parquet is not a Parquet file" in refusal("[Int]", CLEAN, "t.parquet")


@pytest.mark.parametrize("out", ["out.csv", "out.parquet"])
@pytest.mark.parametrize(
    ("type_", "text"),
    [
        ("[Double]", "0.1\nnan\n-inf\n-0.0\n5e-324\n1.7976931348623157e308\n1.2345678901234568e17"),
        ("[(Float, BFloat16)]", "7.038531e-26,0.1\n3.4028235e38,1e30\n1.2345679e12,1.2e9"),
        ("[[Maybe Double]]", '"",\nnan,1\n'),
        ("[Maybe Way]", '""\nNA\n""\n'),
        ("[Nest]", "type,p.x,p.unitPrice\nNorth,-1,2\n"),
        ("[[Bool]]", "true,false\n"),
        ("[Text]", 's\n=1+1\n\'\'@x\n""\n" a, ""b""\n"\nNA\n12\n"\' "\n'),
        ("[(String, Int)]", "s,n\nab,1\n-c,2"),
        ("[P]", "x,unitPrice"),
    ],
)
def test_what_is_written_is_read_back(out, type_, text):
    expected = read(type_, text)
    write_result(Path(out), value(type_, "t.csv"), type_of(type_))
    assert read(type_, name=out) == expected


def test_a_formula_is_written_as_text_and_a_failure_keeps_the_file():
    write_result(Path("t.csv"), (["=A1", "-2x"], np.array([-1, 2])), type_of("[(String, Int)]"))
    with pytest.raises(arrlang.ArrError, match="columns of 1 and 2 rows"):
        write_result(Path("t.csv"), (np.arange(1), np.arange(2)), type_of("([Int], [Int])"))
    assert Path("t.csv").read_text() == "_1,_2\n'=A1,-1\n'-2x,2\n" and os.listdir() == ["t.csv"]


def test_the_files_own_types_come_from_all_of_it():
    Path("t.csv").write_text(f"Length,Unit Price\n{MANY}0.5,x\n")
    assert arr("eval", "sum (map length_ t)", "t=t.csv") == f"{2 * scanning.SAMPLE}.5"
    message = arr("eval", "maximum (unit_price t)", "t=t.csv", status=1)
    assert f"line {2 + 2 * scanning.SAMPLE}, column `Unit Price`" in message


def test_a_polymorphic_function_takes_what_suits_it():
    Path("t.csv").write_text("id,name,n\n1,Ann,\n2,Bo,5\n")
    Path("p.arr").write_text("data R a = R {id :: a}\nf rows = take 1 rows\ng t = mean (id t)")
    assert arr("run", "p.arr", "-e", "f", "t.csv", "-o", "-") == "id,name,n\n1,Ann,"
    assert arr("run", "p.arr", "-e", "g", "t.csv") == "1.5"


def test_any_header_gives_fields_and_an_archive_keeps_them():
    Path("t.csv").write_text(",type,a,a,2nd b\n1,x,2,3,\n4,yy,5,6,7\n")
    arr("eval", "t", "t=t.csv", "-o", "t.npz")
    last = 'Row {column1 = 4, type_ = "yy", a = 5, a_ = 6, column2nd_b = Just 7}'
    assert arr("eval", "last t", "t=t.npz") == last


def test_texts_compare_without_their_padding():
    Path("t.csv").write_text("name\nBo\nAnnabel\nAnn\n")
    said = arr("eval", '(sort t, map (== pack "Ann") t, map (length . unpack) t)', "t=t.csv")
    assert said == '(["Ann","Annabel","Bo"],[False,False,True],[2,7,3])'


def test_standard_input():
    np.save("m.npy", np.array([[1, 2]]))
    for piped in "[[1, 2]]\n", "1,2\n", "1;2\r\n", Path("m.npy").read_bytes():
        assert arr("eval", "x", "x=-", piped=piped) == "[[1,2]]"
    assert arr("eval", "x", "x=-", piped="[nan,-infinity]") == "[nan,-infinity]"
    assert "only once" in arr("eval", "x", "x=-", "y=-", piped="1", status=2)


def test_the_repl():
    Path("t.csv").write_text("name,n\nAnn,\nBo,5\n")
    lines = [
        ":read t t.csv",
        ':write u.parquet filter ((== "Bo") . unpack . name) t',
        ":read u u.parquet",
        ":read v -:k :: [Word8]\nk\n7\n:}",
        "(map n t, u, v)",
    ]
    said = arr(piped="\n".join(lines)).splitlines()
    assert said[1] == "  Row {name :: Text, n :: Maybe Int}"
    assert said[-1] == '([Nothing,Just 5],[Row {name = "Bo", n = 5}],[7])'


def test_a_table_too_large_for_memory(monkeypatch):
    for module in engine, scanning:
        monkeypatch.setattr(module, "free_memory", lambda: 10_000)
    assert read("[P]", CLEAN) == ROWS
    assert "error[OutOfMemory]: t.csv is too large for memory" in refusal("[P]", CLEAN + MANY)


def test_without_duckdb_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert "arrlang[tables]" in refusal("[P]", CLEAN)
