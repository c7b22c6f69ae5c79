"""Turns samebits on in a running process, and finds what it comes too late to pin."""

import argparse
import gc
import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._context import Context
from ..._placement import PLACEMENT
from ...errors import ArgumentError, Error
from ..launcher import environment
from ..launcher.options import parse
from ..launcher.terminal import say
from ..process import generators, hooks
from ..process.channel import MARKER, OPTIONS, change_options

_FOR_THE_KERNEL = {"device", "seed", "stock", "padding_invariant"}  # the others are for a block
_IN_PLACE_OF_A_PROGRAM = "cell"
_RESTART = "restart the kernel, and start samebits in the first cell"


@dataclass
class _Kernel:
    is_launched: bool = bool(OPTIONS)  # by `samebits run`, which has pinned everything
    has_started: bool = False
    unpinned: str = ""
    folder: Any = None  # holds the scripts that stand in for Python on PATH, until the exit


KERNEL = _Kernel()


def parse_options(words: list[str]) -> argparse.Namespace:
    """Parses options of `samebits run`. Those that the process has already are the defaults."""
    inherited = [f"--seed={OPTIONS.get('seed', 0)}"]
    inherited += ["--stock"] * OPTIONS.get("stock", False)
    inherited += ["--padding-invariant"] * OPTIONS.get("padding_invariant", False)
    try:
        options = parse([*inherited, *words, "--", _IN_PLACE_OF_A_PROGRAM])
    except SystemExit:  # The parser has printed the reason.
        options = None
    if not options or options.module or options.program[-2:-1] not in ([], [sys.executable]):
        raise ArgumentError("this takes the options of samebits run, and no program")
    if OPTIONS and options.stock != OPTIONS["stock"]:
        raise Error(f"samebits has replaced the arithmetic; for --stock, {_RESTART} with --stock")
    return options


def _instances(module: str, name: str) -> list[Any]:
    kind = getattr(sys.modules.get(module), name, None)
    return [x for x in gc.get_objects() if issubclass(type(x), kind)] if kind else []


def _unpinned(is_stock: bool) -> str:
    """Lists what the launcher would have pinned before Python started, or samebits would have
    computed. Raises if there are tensors that would go on using CUDA's arithmetic."""
    unpinned = ["Python's hash seed"] * sys.flags.hash_randomization
    if is_stock:
        return ", ".join(unpinned)
    gc.collect()
    tensors = _instances("torch", "Tensor")
    if any(x.device.type == "cuda" for x in tensors):
        raise Error(f"some tensors are on a CUDA device, where samebits cannot compute; {_RESTART}")
    if any(x.is_floating_point() for x in tensors) or _instances("spacy.language", "Language"):
        unpinned.insert(0, "the tensors and models made before samebits started")
    unpinned += ["NumPy's instructions and threads"]
    unpinned += ["glibc's fused multiply-adds"] * (os.uname().machine == "x86_64")
    return ", ".join(unpinned)


def tell_what_is_unpinned() -> None:
    if KERNEL.unpinned:
        say([f"note: not pinned, as samebits run did not start this process: {KERNEL.unpinned}"])


def _install(options: argparse.Namespace) -> None:
    KERNEL.unpinned = _unpinned(options.stock)
    KERNEL.folder = tempfile.TemporaryDirectory()
    Path(KERNEL.folder.name, MARKER).write_bytes(b"\0")
    # The pins still reach the processes that the kernel starts, and the libraries that it loads.
    variables = environment.of_program(KERNEL.folder.name, None, options)
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)
    change_options(**json.loads(variables["SAMEBITS_RUN"]) | {"folder": None})
    generators.IMPORTED_EARLIER.update(sys.modules)
    hooks.install()


def choose_device(device: str | None) -> None:
    """The launcher's device comes first, so that a CPU can check a notebook that names the GPU."""
    is_overruled = KERNEL.is_launched and "SAMEBITS_DEVICE" in OPTIONS["pinned"]
    if is_overruled or device in (None, os.environ.get("SAMEBITS_DEVICE")):
        return
    if Context.is_any_open:
        raise Error(f"a device is open already; for another, {_RESTART} with --device")
    os.environ["SAMEBITS_DEVICE"] = str(device)
    PLACEMENT.on_change()


def take_up(**options: Any) -> None:
    """Changes the options of the process."""
    attention = sys.modules.get("samebits.torch._handlers.attention")
    if attention and options["padding_invariant"] != OPTIONS["padding_invariant"]:
        attention.SETTINGS.padding_invariant = options["padding_invariant"]
    change_options(**options)


def turn_on(words: list[str]) -> None:
    """Under the launcher samebits is on already. The generators still start anew, as they would in
    a live kernel."""
    options, plain = parse_options(words), vars(parse_options([]))
    for name, value in vars(options).items():
        if name not in _FOR_THE_KERNEL and value != plain[name]:
            option = "--" + name.replace("_", "-")
            raise ArgumentError(
                f"{option} is for a block; give it to %%samebits or samebits.traced"
            )
    if OPTIONS.get("is_in_a_block"):
        raise Error("samebits cannot start within a block, which has started it")
    choose_device(options.device)
    if not OPTIONS:
        _install(options)
    take_up(seed=options.seed, padding_invariant=options.padding_invariant)
    generators.restart()
    KERNEL.has_started = True
    say([f"on, with the seed {options.seed} for Python's generator and for any that has no seed"])
