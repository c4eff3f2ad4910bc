"""The files and the folders that a caller names."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from ..lang.diagnostics import argument_error, compile_error, option_error

File: TypeAlias = str | os.PathLike[str]
Folders: TypeAlias = File | Iterable[File]


def checked_file(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or not isinstance(os.fspath(path), str):
        raise argument_error(f"a path is a str or a Path, not a {type(path).__name__}")
    if "\0" in str(path):
        raise option_error("a path cannot hold a null character")
    return Path(path)


def checked_path(path: Folders | None) -> tuple[Path, ...]:
    """An import path, from one folder or several.

    A misspelt folder is an error, or the library's module of the same name might stand in.
    """
    if path is None:
        return ()
    is_several = isinstance(path, Iterable) and not isinstance(path, str | bytes)
    given = [*path] if is_several and isinstance(path, Iterable) else [path]
    folders = tuple(Path(os.path.expanduser(checked_file(folder))) for folder in given)
    for folder in folders:
        if not os.path.isdir(folder):
            message = f"the import path names {folder}, which is not a folder"
            raise compile_error("FileError", message, None)
    return folders
