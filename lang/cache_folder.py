"""Where Arr keeps what it can always compute again."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """`ARR_CACHE_DIR`, or the platform's cache folder. It may not exist yet."""
    if folder := os.environ.get("ARR_CACHE_DIR"):
        return Path(folder)
    import platformdirs

    return platformdirs.user_cache_path("arrlang")
