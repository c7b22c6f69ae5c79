"""Python imports this at its start, because `samebits run` puts the folder on PYTHONPATH."""

import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

HERE = os.path.dirname(os.path.abspath(__file__))
PACKAGES = os.path.dirname(os.path.dirname(os.path.dirname(HERE)))


class OwnPackage:
    """Leads any interpreter to the launcher's own samebits."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [PACKAGES]) if name == "samebits" else None


def loaded(spec: ModuleSpec | None) -> ModuleType:
    assert spec and spec.loader
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def own(name: str) -> ModuleType:
    """Loads a module by its file, as its package would import NumPy."""
    file = os.path.join(PACKAGES, "samebits", *name.split(".")) + ".py"
    return loaded(importlib.util.spec_from_file_location(f"samebits.{name}", file))


def start_samebits() -> None:
    own("_imports")
    for name in ("channel", "cells", "children", "generators", "machine", "pins"):
        own(f"_run.process.{name}")
    sys.meta_path.insert(0, OwnPackage())
    own("_run.process.hooks").install()


if "SAMEBITS_RUN" in os.environ:
    start_samebits()

# The interpreter's own, which this one hides.
if hidden := PathFinder.find_spec(__name__, [p for p in sys.path if os.path.abspath(p) != HERE]):
    loaded(hidden)
