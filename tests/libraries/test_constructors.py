"""Sum types, `Integer` and `Char` in a built library."""

from pathlib import Path

import pytest

import arrlang

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def built(arr_build, tmp_path_factory):
    library = tmp_path_factory.mktemp("shapes") / "libshapes.so"
    return library, arr_build(HERE / "shapes.arr", "-o", library, "--cpu", "native")


def test_c_passes_tags_and_payloads(built, compile_client, tool):
    header = " ".join(built[0].with_name("shapes.h").read_text().split())
    assert (
        "int8_t shape_tag, double shape_Circle, double shape_Rect_w, double shape_Rect_h," in header
    )
    assert "shapes_code(uint32_t c, int8_t *result_tag, int64_t *result_Just);" in header
    output = tool(compile_client(HERE / "shapes.c", built[0]))
    assert "`ways` holds -1, and the tag of a Way is from 0 to 3" in output


def test_what_c_cannot_call_is_left_out(built):
    assert "`evens` is left out, since it gives an endless list" in built[1]
    assert "`size` is left out, since it is polymorphic" in built[1]


def test_python_gets_the_values_of_the_source(built):
    library, source = arrlang.load(built[0]), arrlang.load(HERE / "shapes.arr")
    assert library.North is source.North and library.Rect is source.Rect
    assert library.area(source.Circle(1)) == 3
    assert library.turns(["West", library.North]).tolist() == [0, 1]
    assert (library.code("a"), library.code("?")) == (97, None)
    with pytest.raises(arrlang.ArgumentError, match="from 0 to 3"):
        library.turns([4])


def test_only_such_a_library_needs_the_newer_format(built, kit):
    assert b'{"format":2' in built[0].read_bytes() and b'{"format":1' in kit.read_bytes()


def test_a_missing_case_is_shown(arr_build, tmp_path):
    (tmp_path / "f.arr").write_text("f :: Maybe Int -> Int\nf (Just v) = v")
    options = "--emit", "llvm", "--cpu", "native", "-o", tmp_path / "f.ll"
    assert "warning[MissingCase]" in arr_build(tmp_path / "f.arr", *options)
