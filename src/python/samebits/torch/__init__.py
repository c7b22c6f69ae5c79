"""Puts a PyTorch program's floating-point arithmetic on samebits. See docs/pytorch.md."""

import os
import threading
import warnings
from collections.abc import Callable
from functools import partial

import torch

from . import (  # noqa: F401
    _activations,
    _cells,
    _distances,
    _distributed,
    _elementwise,
    _embeddings,
    _functions,
    _indexing,
    _layers,
    _linalg,
    _lists,
    _losses,
    _native_norms,
    _optimizers,
    _products,
    _random,
    _recurrent,
    _reductions,
    _resampling,
    _resizing,
    _samplers,
    _signal,
    _sparse,
    _statistics,
    _threads,
    _versions,
    _vision,
    _volumes,
)
from ._digests import Trace, digest
from ._dispatch import COMPOSITES, Mode
from ._distributed import micro_batches
from ._patches import autocast as _autocast
from ._patches import cuda as _cuda

__all__ = ["Trace", "digest", "enable", "micro_batches"]

_overrides: list[torch.library.Library] = []
_thread = threading.local()


class _ModeOfThread:
    """Leaves the mode when its thread ends. PyTorch would do that later, and abort the process if
    the interpreter is shutting down by then."""

    def __init__(self) -> None:
        self._owner, self._current = threading.get_ident(), threading.get_ident
        self._is_main = self._owner == threading.main_thread().ident
        self._mode = Mode().__enter__()  # type: ignore[no-untyped-call]

    def __del__(self) -> None:
        # After a fork, or at the end, one thread clears what the others had.
        if self._owner == self._current() and not self._is_main:
            self._mode.__exit__(None, None, None)


def _enter_mode() -> None:
    if not hasattr(_thread, "mode"):
        _thread.mode = _ModeOfThread()
        # TorchScript's passes would rewrite formulas and their gradients after a few calls.
        torch._C._set_graph_executor_optimize(False)
        # A thread for the device would add gradients in an order that depends on timing.
        torch.autograd.set_multithreading_enabled(False)


def _has_sampled() -> bool:
    untouched = torch.Generator().manual_seed(torch.initial_seed())
    return not torch.equal(untouched.get_state(), torch.get_rng_state())


def _call_for_children() -> Callable[[], None]:
    is_invariant = _layers.SETTINGS.padding_invariant
    return partial(enable, cuda=_cuda.is_made_available(), padding_invariant=is_invariant)


def enable(*, cuda: bool = False, padding_invariant: bool = False) -> None:
    """Turns samebits on for good, in all threads and in the processes of multiprocessing.

    Requests for CUDA then lead to samebits' device. With `cuda`, torch.cuda.is_available() is also
    true on every machine. With `padding_invariant`, left padding does not change attention's bits.
    """
    if not _overrides:
        if _has_sampled():
            warnings.warn(
                "PyTorch drew random numbers before samebits.torch.enable(), and floats among them "
                "can differ between machines; call it before the model and the data are made",
                stacklevel=2,
            )
        _overrides.append(torch.library.Library("aten", "IMPL"))
        for name, function in COMPOSITES.items():
            _overrides[0].impl(name, function, "AutogradCPU")
        # In evaluation, the fast path would run a whole layer as one op of PyTorch's own.
        torch.backends.mha.set_fastpath_enabled(False)
        # Compiled code would bring arithmetic of its own.
        torch.compiler.set_stance("force_eager")
        torch._C._jit_set_texpr_fuser_enabled(False)
        _optimizers.install()
        _versions.install()
        _autocast.install()
        _distributed.install()
        # PyTorch's threads only move data now, and would spin on the cores that the kernels need.
        if "OMP_NUM_THREADS" not in os.environ:
            torch.set_num_threads(1)
        _threads.cover_threads(_enter_mode)
        _threads.cover_processes(_call_for_children)
        _cuda.install()
    if padding_invariant:
        _layers.SETTINGS.padding_invariant = True
    if cuda:
        _cuda.make_available()
    _enter_mode()
