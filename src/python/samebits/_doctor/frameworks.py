"""Checks PyTorch, the C++ compiler that it needs, and spaCy. Each check runs in a child."""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec

from .. import _compiler, _versions
from ..errors import Error
from .findings import Finding, Level

_TORCH = f"'{_versions.TORCH_REQUIREMENT}'"
_SPACY = f"'spacy=={_versions.SPACY_SERIES['spaCy'][-1]}.*'"
REINSTALL_TORCH = f"Run pip install --force-reinstall {_TORCH}"
REINSTALL_SPACY = f"Run pip install --force-reinstall {_SPACY}"


def _is_installed(name: str) -> bool:
    """A folder that merely has the name, as an uninstalled package may leave, has no origin."""
    spec = find_spec(name)
    return bool(spec and spec.origin)


def _failure_to_enable(integration: str) -> str:
    try:
        import_module(f"samebits.{integration}").enable()
    except Error as error:
        return str(error)
    except Exception as error:  # Another version of the library can raise anything.
        return f"{type(error).__name__}: {error}"
    return ""


def pytorch() -> Iterator[Finding]:
    """Turns samebits on as a program would. The first time, that builds the gate into the cache."""
    if not _is_installed("torch"):
        yield Finding(Level.SKIPPED, "PyTorch", "not installed, so no C++ compiler is needed")
        return
    version = import_module("torch").__version__
    failure = _failure_to_enable("torch")
    try:
        _compiler.check()
        yield Finding(Level.OK, "compiler", f"{_compiler.version()} builds C++20")
    except Error as error:
        if failure:
            yield Finding(Level.PROBLEM, "compiler", str(error))
        else:
            text = f"PyTorch works only while the cache has what an earlier compiler built: {error}"
            yield Finding(Level.WARNING, "compiler", text)
        if failure == str(error):
            yield Finding(Level.SKIPPED, "PyTorch", f"{version}, which needs the compiler")
            return

    warning = _versions.warning_about_torch(version)
    remedy = f"Run pip install {_TORCH}" if warning else REINSTALL_TORCH
    if failure:
        text = f"samebits cannot run {version}, and supports {_versions.TORCH_RANGE}: {failure}"
        yield Finding(Level.PROBLEM, "PyTorch", text, remedy)
    elif warning:
        yield Finding(Level.WARNING, "PyTorch", warning, remedy)
    else:
        yield Finding(Level.OK, "PyTorch", version)


def spacy() -> Iterator[Finding]:
    if not _is_installed("spacy"):
        yield Finding(Level.SKIPPED, "spaCy", "not installed")
        return
    version, thinc_version = (import_module(name).__version__ for name in ("spacy", "thinc"))
    text = f"{version} with Thinc {thinc_version}"
    if reason := _versions.reason_to_refuse_spacy(version, thinc_version):
        yield Finding(Level.PROBLEM, "spaCy", f"{text}\n{reason}")
    elif failure := _failure_to_enable("spacy"):
        yield Finding(Level.PROBLEM, "spaCy", f"{text}\n{failure}", REINSTALL_SPACY)
    else:
        yield Finding(Level.OK, "spaCy", text)
