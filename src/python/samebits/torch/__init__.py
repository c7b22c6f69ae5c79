"""Puts a PyTorch program's floating-point arithmetic on samebits. See docs/guides/pytorch.md."""

import threading
import warnings
from collections.abc import Callable
from functools import partial

import torch

from ._device import sparse
from ._digests import Trace, digest
from ._gate import host, registration
from ._gate.build import library
from ._handlers import attention, recurrent_layer
from ._micro_batches import micro_batches
from ._patches import attention as _attention
from ._patches import (
    autocast,
    chunked_loss,
    distributed,
    execution,
    flex_attention,
    interpolation,
    modes,
    norms,
    optimizers,
    processes,
    torchaudio,
    torchvision,
    tracing,
    transformers,
    versions,
)
from ._patches import cuda as _cuda
from ._table import ROWS

__all__ = ["Trace", "digest", "enable", "micro_batches"]

_installed = threading.Event()
_installing = threading.Lock()


def _has_sampled() -> bool:
    untouched = torch.Generator().manual_seed(torch.initial_seed())
    return not torch.equal(untouched.get_state(), torch.get_rng_state())


def _call_for_children() -> Callable[[], None]:
    is_invariant = attention.SETTINGS.padding_invariant
    return partial(enable, cuda=_cuda.is_made_available(), padding_invariant=is_invariant)


def _install() -> None:
    # Without a compiler this raises, before anything has changed.
    library()
    if _has_sampled():
        warnings.warn(
            "PyTorch drew random numbers before samebits.torch.enable(), and floats among them "
            "can differ between machines; call it before the model and the data are made",
            stacklevel=3,
        )
    execution.start_autograd()
    recurrent_layer.define_ops()
    registration.install(ROWS)
    host.install(ROWS)
    sparse.register()
    for subject in (
        _attention,
        norms,
        execution,
        optimizers,
        modes,
        versions,
        autocast,
        distributed,
        _cuda,
        interpolation,
        chunked_loss,
        torchaudio,
        torchvision,
        transformers,
        flex_attention,
        tracing,
    ):
        subject.install()
    processes.install(_call_for_children)


def enable(*, cuda: bool = False, padding_invariant: bool = False) -> None:
    """Turns samebits on for good, in all threads and in the processes of multiprocessing.

    Requests for CUDA then lead to samebits' device. With `cuda`, torch.cuda.is_available() is also
    true on every machine. With `padding_invariant`, left padding does not change attention's bits.
    """
    with _installing:
        if not _installed.is_set():
            _install()
            _installed.set()
    if padding_invariant:
        attention.SETTINGS.padding_invariant = True
    if cuda:
        _cuda.make_available()
