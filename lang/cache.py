"""The cache on disk, for what Arr can always compute again.

An entry is one file: a checksum of its name and its value, then a pickle. The name holds a digest
of all that the value depends on, so it is never stale. One that is missing, damaged or unwritable
is only a miss. Past CACHE_BYTES, those that were used longest ago go.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TypeVar, cast

T = TypeVar("T")

ROOT = Path(__file__).parent.parent
CACHE_BYTES = 256 << 20
_DIGEST_SIZE = sha256().digest_size
_SUFFIX = ".arrcache"  # the user may name any folder, so only files that end thus are ever removed


def cache_folder() -> Path | None:
    """`ARR_CACHE_DIR`, or the platform's cache folder if there is one. It may not exist yet."""
    if folder := os.environ.get("ARR_CACHE_DIR"):
        return Path(folder)
    import platformdirs

    return users_folder(platformdirs.user_cache_path)


def users_folder(find: Callable[[str], Path]) -> Path | None:
    """Arr's folder, by one of platformdirs' functions; or None for a user without a home."""
    try:
        folder = find("arrlang")
    except (KeyError, OSError, RuntimeError):
        return None
    return folder if folder.is_absolute() else None  # its older releases leave the `~` in place


def fingerprint(files: Iterable[Path]) -> str:
    """A key that changes with the names and contents of `files`, and with Python's version."""
    digest = sha256(sys.version.encode())
    for file in sorted(files):
        digest.update(file.name.encode() + sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:32]


def cached(name: str, compute: Callable[[], T], serves: Callable[[T], bool] = lambda _: True) -> T:
    """The value stored as `name`, if it `serves`; or else `compute()`, which is then stored."""
    if not (folder := cache_folder()):
        return compute()
    path = folder / f"{name}{_SUFFIX}"
    with suppress(Exception):  # unpickling can raise anything
        if serves(stored := cast(T, _read(path))):
            return stored
    value = compute()
    with suppress(OSError):
        _write(path, pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    return value


def evict(limit: int) -> None:
    """Removes the entries that were used longest ago, until the rest take at most `limit` bytes."""
    entries, folder = [], cache_folder()
    with suppress(OSError):
        for path in folder.glob(f"*{_SUFFIX}") if folder else ():
            with suppress(OSError):  # another process may be doing the same
                entries.append((path.stat(), path))
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        limit -= status.st_size
        if limit < 0:
            with suppress(OSError):
                path.unlink()


def _checksum(path: Path, payload: bytes) -> bytes:
    return sha256(path.name.encode() + payload).digest()


def _read(path: Path) -> object:
    stored = path.read_bytes()
    digest, payload = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
    if _checksum(path, payload) != digest:
        raise ValueError(f"{path} is damaged")
    with suppress(OSError):  # a read-only cache still serves
        os.utime(path)
    return pickle.loads(payload)


def _write(path: Path, payload: bytes) -> None:
    digest = _checksum(path, payload)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Containers that share the folder may have the same process number.
    draft = path.with_name(f"draft-{os.urandom(8).hex()}{_SUFFIX}")
    try:
        draft.write_bytes(digest + payload)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    # Digests are uniform, so this looks over the folder once for each 1/64 of it that is written.
    if int.from_bytes(digest) % (CACHE_BYTES // 64) < len(payload):
        evict(CACHE_BYTES)
