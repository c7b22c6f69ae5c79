"""Names and tests the C++ compiler that builds PyTorch's gate. It does not import PyTorch."""

import os
import shlex
import subprocess
import tempfile

from .errors import Error

# The gate does not include Python's headers, so it needs none.
_OPTIONS = "-std=c++20", "-O1", "-shared", "-fPIC", "-fvisibility=hidden", "-w"
_SAMPLE = """#include <concepts>
#include <string>
std::string text_of(std::integral auto number) { return std::to_string(number); }
std::string one() { return text_of(1); }
"""
_LAST_LINES_SHOWN = 5


def _compiler() -> list[str]:
    try:
        return shlex.split(os.environ.get("CXX", "")) or ["c++"]
    except ValueError as error:
        raise Error(f"CXX is not a command ({error}); correct it, or unset it") from None


def _run(arguments: list[str], source: str = "") -> subprocess.CompletedProcess[str]:
    command = [*_compiler(), *arguments]
    try:
        return subprocess.run(
            command, input=source, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError)
        cause = f"there is no {command[0]}" if is_missing else f"it cannot run one ({error})"
        raise Error(
            f"samebits needs a C++ compiler for PyTorch, and {cause}; install g++, or set CXX"
        ) from None


def build(arguments: list[str], source: str = "") -> subprocess.CompletedProcess[str]:
    """Builds a shared library, with `source` as the standard input. It raises only if the compiler
    does not start."""
    return _run([*_OPTIONS, *arguments], source)


def version() -> str:
    first_line = _run(["--version"]).stdout.partition("\n")[0]
    return first_line or shlex.join(_compiler())


def check() -> None:
    """Raises unless the compiler can build a small library in C++20."""
    with tempfile.TemporaryDirectory() as folder:
        done = build(["-x", "c++", "-", "-o", os.path.join(folder, "sample.so")], _SAMPLE)
    if done.returncode:
        said = "\n".join(done.stderr.splitlines()[-_LAST_LINES_SHOWN:])
        raise Error(
            f"samebits needs a C++20 compiler for PyTorch, and {version()} cannot build a small "
            f"test; install a newer g++, or set CXX. The compiler said:\n{said}"
        )
