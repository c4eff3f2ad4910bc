"""The front end's cache on disk. A file that is missing, damaged or unwritable is only a miss."""

import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TypeVar, cast

from ..lang.cache_folder import cache_folder

T = TypeVar("T")

ROOT = Path(__file__).parent.parent
_DIGEST_SIZE = sha256().digest_size


def fingerprint(files: Iterable[Path]) -> str:
    """A key that changes with the names and contents of `files`, and with Python's version."""
    digest = sha256(sys.version.encode())
    for file in sorted(files):
        digest.update(file.name.encode() + sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:32]


def cached(name: str, compute: Callable[[], T]) -> T:
    """The value stored as `name`; or else `compute()`, which is then stored."""
    path = cache_folder() / "frontend" / name
    with suppress(OSError):
        stored = path.read_bytes()
        digest, payload = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
        if sha256(payload).digest() == digest:
            return cast(T, pickle.loads(payload))
    value = compute()
    payload = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"{name}.{os.getpid()}.{threading.get_ident()}")
        draft.write_bytes(sha256(payload).digest() + payload)
        draft.replace(path)
    return value
