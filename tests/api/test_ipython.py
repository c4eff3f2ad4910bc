"""The `%%arr` cell magic, in an IPython of its own."""

SCRIPT = r"""
    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell.instance(colors="nocolor")
    for cell in [
        "%load_ext arrlang",
        "%%arr\nimport Offset\ntotal' xs = sum xs + offset",
        "%%arr stats\ntotal' xs = 0.5",
        "%%arr\ntotal' = 1\nbroken = True + unknown",
        "print(total_([1, 2]), stats[\"total'\"]([1, 2]))",
    ]:
        shell.run_cell(cell)
"""


def test_cells_define_functions_and_show_their_errors_plainly(run_python, tmp_path):
    (tmp_path / "Offset.arr").write_text("module Offset where\noffset = 10\n")
    lines = run_python(SCRIPT, IPYTHONDIR=str(tmp_path)).splitlines()
    assert lines[0] == "CompileError: <cell>:3:17: error[UnknownName]: `unknown` is not defined"
    assert lines[-1] == "13 0.5"
