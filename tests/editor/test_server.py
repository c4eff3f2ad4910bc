"""`arr lsp` with Neovim, set up as the manual says."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from manual import ROOT, blocks

TEXT = (
    "\ufeffimport Lib\r\n"
    "f xs = ('😀', e\u0301, sum (materialize (map twice xs)) :: Int) where e\u0301 = absent\r\n"
    "g :: Vector 2 Int -> Vector 3 Int -> [Int]\r\n"
    "g a b = a + b\r\n"
)
SCRIPT = r"""
local seen = {}
local function ask(method, params)
  params.textDocument = { uri = vim.uri_from_bufnr(0) }
  local _, answer = next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 60000))
  return answer.result or answer.error or answer.err
end
local function encoding()
  return (vim.lsp.get_clients or vim.lsp.get_active_clients)()[1].offset_encoding
end
local function on(word)
  vim.fn.cursor(1, 1)
  vim.fn.search(word)
  return vim.lsp.util.make_position_params(0, encoding())
end
local function marked(wanted)
  local found
  vim.wait(60000, function()
    found = {}
    for _, d in ipairs(vim.diagnostic.get(0)) do
      found[#found + 1] = vim.fn.getline(d.lnum + 1):sub(d.col + 1, d.end_col)
    end
    return table.concat(found, " ") == wanted
  end, 20)
  return found
end
local function work()
  vim.o.hidden = true
  vim.cmd("edit Main.arr")
  seen.first = marked("absent +")
  vim.cmd("%s/absent/1/")
  seen.second = marked("+")
  seen.hover = ask("hover", on("twice")).contents.value
  seen.library = ask("definition", on("materialize")).uri
  seen.choices = ask("completion", on("twi\\zsce")).items
  seen.symbols = ask("documentSymbol", {})
  seen.tokens = ask("semanticTokens/full", {}).data
  local all = { start = { line = 0, character = 0 }, ["end"] = { line = 9, character = 0 } }
  vim.wait(60000, function()
    seen.hints = ask("inlayHint", { range = all })
    return #seen.hints > 1
  end, 100)
  local only_uses = { context = { includeDeclaration = false } }
  seen.uses = ask("references", vim.tbl_extend("force", on("twice"), only_uses))
  seen.refusal = ask("rename", vim.tbl_extend("force", on("twice"), { newName = "xs" })).message
  for old, new in pairs({ twice = "double", ["where \\zs"] = "k" }) do
    local edit = ask("rename", vim.tbl_extend("force", on(old), { newName = new }))
    vim.lsp.util.apply_workspace_edit(edit, encoding())
  end
  vim.cmd("wall")
end
seen.failure = select(2, pcall(work))
vim.fn.writefile({ vim.fn.json_encode(seen) }, "seen.json")
vim.cmd("qall!")
"""


@pytest.mark.skipif(not shutil.which("nvim"), reason="it needs Neovim")
def test_in_neovim(tmp_path):
    folder, programs = tmp_path / "a prôject", tmp_path / "bin"
    folder.mkdir()
    programs.mkdir()
    (programs / "arr").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m arrlang "$@"\n')
    (programs / "arr").chmod(0o755)
    (folder / "Main.arr").write_bytes(TEXT.encode())
    (folder / "Lib.arr").write_text("-- Two *times*.\ntwice x = 2 * x\n")
    (tmp_path / "init.lua").write_text(next(blocks("docs/editors.md", "lua"))[1])
    (tmp_path / "work.lua").write_text(SCRIPT)
    homes = {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    settings = os.environ | homes | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    command = ["nvim", "--headless", "-n", "-u", "../init.lua", "-c", "luafile ../work.lua"]
    subprocess.run(command, cwd=folder, env=settings, stdin=subprocess.DEVNULL, timeout=300)

    seen = json.loads((folder / "seen.json").read_text())
    assert "failure" not in seen
    assert (seen["first"], seen["second"]) == (["absent", "+"], ["+"])
    assert seen["hover"].startswith("```arr\ntwice :: Num a => a -> a\n```\n\nTwo \\*times\\*.")
    assert seen["library"].startswith((ROOT.resolve() / "stdlib").as_uri())
    assert [choice["label"] for choice in seen["choices"]] == ["twice"]
    assert [symbol["name"] for symbol in seen["symbols"]] == ["f", "g"]
    assert seen["tokens"][:10] == [0, 0, 6, 9, 0, 0, 7, 3, 0, 0]
    assert [hint["label"].split()[0] for hint in seen["hints"]] == ["stored:", "f"]
    assert len(seen["uses"]) == 1 and "`xs`" in seen["refusal"]
    wanted = TEXT.replace("twice", "double").replace("e\u0301", "k").replace("absent", "1")
    assert (folder / "Main.arr").read_bytes().decode() == wanted
    assert "double x" in (folder / "Lib.arr").read_text()


def test_the_other_editors_start_the_same_command():
    helix = tomllib.loads(next(blocks("docs/editors.md", "toml"))[1])
    assert helix["language-server"]["arr"] == {"command": "arr", "args": ["lsp"]}
    extension = ROOT / "editor" / "vscode"
    offered = json.loads((extension / "package.json").read_text())["contributes"]
    assert offered["configuration"]["properties"]["arr.command"]["default"] == "arr"
    for name in offered["languages"][0]["configuration"], offered["grammars"][0]["path"]:
        assert json.loads((extension / name).read_text())
