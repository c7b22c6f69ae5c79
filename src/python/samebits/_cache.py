"""Finds the folder of compiled kernels and of PyTorch's gate, by the C library's rule."""

import os
from contextlib import suppress
from pathlib import Path


def cache_folder() -> Path | None:
    """Returns None if the cache is off, or there is no folder for it."""
    if chosen := os.environ.get("SAMEBITS_CACHE"):
        return None if chosen == "off" else Path(chosen)
    with suppress(RuntimeError):  # The user may have no home.
        caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return caches / "samebits" / "kernels"
    return None


def warning_about_cache(folder: Path, error: OSError) -> str:
    return (
        f"cannot write to {folder} ({error.strerror}), so each process compiles anew; "
        "set SAMEBITS_CACHE to another folder"
    )
