"""Compiles the gate. No object suits two versions of PyTorch, so that happens at first use."""

import ctypes
import fcntl
import hashlib
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import torch

from ... import _compiler, _progress
from ..._cache import cache_folder, warning_about_cache
from ..._library import NATIVE, NATIVE_FOLDER, prefix, shared_object_path
from ..._versions import TORCH_RANGE
from ...errors import Error

SOURCE = NATIVE_FOLDER / "torch" / "gate" / "main.cpp"
CHECKSUM_BYTES = hashlib.sha256().digest_size


def _arguments() -> list[str]:
    """Returns the compiler's arguments, apart from the output."""
    # This import is slow, and warns that there is no CUDA. Only the first use needs it.
    logging.getLogger("torch.utils.cpp_extension").addFilter(lambda line: "CUDA" not in line.msg)
    from torch.utils.cpp_extension import include_paths, library_paths

    return [
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        *(f"-I{folder}" for folder in (prefix() / "include", *include_paths())),
        str(SOURCE),
        *(f"-L{folder}" for folder in library_paths()),
        *("-lc10", "-ltorch_cpu"),
    ]


def _compile(target: Path) -> None:
    """The file ends in the checksum of what comes before, which the loader ignores."""
    print(f"samebits: building its device for PyTorch {torch.__version__}", file=sys.stderr)
    with _progress.showing(_progress.Topic.COMPILER, "compiling the device for PyTorch"):
        done = _compiler.build([*_arguments(), "-o", str(target)])
    if done.returncode:
        _compiler.check()
        raise Error(
            f"the device did not compile for PyTorch {torch.__version__}; it is known to for "
            f"{TORCH_RANGE}. The compiler said:\n{done.stderr[-3000:]}"
        )
    content = target.read_bytes()
    target.write_bytes(content + hashlib.sha256(content).digest())


def _is_whole(path: Path) -> bool:
    """Loading a truncated object would end the process with a bus error."""
    try:
        content = path.read_bytes()
    except OSError:
        return False
    return hashlib.sha256(content[:-CHECKSUM_BYTES]).digest() == content[-CHECKSUM_BYTES:]


def _keep(built: Path, kept: Path) -> None:
    kept.parent.mkdir(parents=True, exist_ok=True)
    # Another process may be doing the same, and must never see half a file.
    with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
        Path(shutil.copy(built, folder)).replace(kept)


@contextmanager
def _one_process_at_a_time(folder: Path) -> Iterator[None]:
    """The ranks of a job start together, and each compiler takes most of a gigabyte. Where the
    folder cannot be locked, they all compile."""
    with ExitStack() as stack:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def find_or_compile(name: str, scratch: Path) -> Path:
    """From the cache, or compiled anew. It stays in `scratch` if the cache cannot take it."""
    folder, built = cache_folder(), scratch / name
    if folder is None:
        _compile(built)
        return built
    if _is_whole(folder / name):
        return folder / name
    with _one_process_at_a_time(folder):
        if _is_whole(folder / name):
            return folder / name
        _compile(built)
        try:
            _keep(built, folder / name)
        except OSError as error:
            print(f"samebits: {warning_about_cache(folder, error)}", file=sys.stderr)
            return built
    return folder / name


@cache
def library() -> ctypes.PyDLL:
    """Returns the gate. Its functions are short, and keep the GIL."""
    versions = f"{torch.__version__} {torch.version.git_version} {os.uname().machine}"
    headers = [*sorted(SOURCE.parents[1].rglob("*.h")), prefix() / "include/samebits/recording.h"]
    sources = b"".join(path.read_bytes() for path in (SOURCE, *headers))
    name = f"torch-{hashlib.sha256(versions.encode() + sources).hexdigest()[:16]}.so"
    with tempfile.TemporaryDirectory() as scratch:
        path = find_or_compile(name, Path(scratch))
        # It calls the C library, wherever that is installed.
        for needed in (shared_object_path(), NATIVE._name):
            ctypes.CDLL(str(needed), ctypes.RTLD_GLOBAL)
        loaded = ctypes.PyDLL(str(path.absolute()))
    loaded.sb_gate_buffer.argtypes = [ctypes.c_void_p] * 3
    loaded.sb_gate_request.restype = loaded.sb_gate_failure.restype = ctypes.c_char_p
    return loaded
