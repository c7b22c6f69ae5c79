"""Python imports this at its start, because `samebits run` puts the folder on PYTHONPATH.

It imports no library. It waits until the program does, so that what a script sets before its
imports still counts.
"""

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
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


def actions_for(library: str) -> dict[str, Callable[[], None]]:
    """If samebits' integration is what imports the library, it must finish first."""
    integration, has_started = f"samebits.{library}", False

    def start() -> None:
        nonlocal has_started
        if not has_started:
            has_started = True
            try:
                importlib.import_module(f"samebits._run.{library}.steps").install()
            except Exception as error:  # another version of the library can raise anything
                unsupported = importlib.import_module("samebits._run.process.unsupported")
                unsupported.refuse_to_compute(library, error)

    return {library: lambda: None if integration in sys.modules else start(), integration: start}


def own(name: str) -> ModuleType:
    """Loads a module by its file, as its package would import NumPy."""
    file = os.path.join(PACKAGES, "samebits", *name.split(".")) + ".py"
    return loaded(importlib.util.spec_from_file_location(f"samebits.{name}", file))


def start_samebits() -> None:
    options = own("_run.process.channel").OPTIONS
    children, generators, machine, pins = (
        own(f"_run.process.{name}") for name in ("children", "generators", "machine", "pins")
    )
    children.mark_as_covered()
    children.cover_os()
    generators.watch_python()
    pins.sort_listings()
    actions = {"subprocess": children.cover_subprocess, "numpy.random": generators.watch_numpy}
    if not options["stock"]:
        actions |= {"numpy": pins.zero_numpys_memory, "cv2": pins.keep_opencv_plain}
    if options["level"]:
        machine.record_python()
        actions["psutil"] = machine.record_psutil
    for name in ("safetensors.numpy", "safetensors.torch"):
        actions[name] = partial(follow_safetensors, name)
    for name in actions.keys() & sys.modules.keys():  # which a .pth file has imported
        actions.pop(name)()
    actions |= actions_for("torch") | actions_for("spacy")
    sys.meta_path[:0] = OwnPackage(), own("_imports").AfterImport(actions)


def follow_safetensors(module: str) -> None:
    importlib.import_module("samebits._run.process.files").follow_safetensors(module)


if "SAMEBITS_RUN" in os.environ:
    start_samebits()

# The interpreter's own, which this one hides.
if hidden := PathFinder.find_spec(__name__, [p for p in sys.path if os.path.abspath(p) != HERE]):
    loaded(hidden)
