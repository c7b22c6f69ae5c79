"""Leads CUDA's interface to the device, by one rule.

Every public function and class of the packages in `_PACKAGES` is replaced by the device's, or is
listed as needing no CUDA, or raises NotCoveredError, as does any name that a later PyTorch adds.
"""

import importlib
import os
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, wraps
from types import BuiltinFunctionType, ModuleType, SimpleNamespace
from typing import NoReturn

import torch
import torch.utils._triton

from ..._patching import patch, wrap
from ...errors import NotCoveredError
from .._device import NAME, runtime
from .._device.runtime.selection import needs_cuda
from . import accelerator, data_parallel, factories, nvtx, out_of_memory, storages, tensor_types

_PACKAGES = (
    "torch.amp",
    "torch.accelerator",
    "torch.cuda",
    "torch.backends.cuda",
    "torch.backends.cudnn",
)
# These keep flags, or call only functions that are replaced. The flags allow or forbid algorithms
# of CUDA's libraries, so they change no result.
_NEED_NO_CUDA = {
    "torch.amp": "GradScaler autocast custom_bwd custom_fwd is_autocast_available",
    "torch.amp.autocast_mode": "autocast_decorator",
    "torch.amp.grad_scaler": "OptState",
    "torch.accelerator": "current_device_idx current_device_index",
    "torch.cuda": """AcceleratorError DeferredCudaCallError OutOfMemoryError CudaError cudaStatus
        execute_on_streams max_memory_cached memory_cached reset_max_memory_allocated
        reset_max_memory_cached""",
    "torch.cuda.amp": "GradScaler autocast custom_bwd custom_fwd",
    "torch.cuda.comm": """broadcast broadcast_coalesced gather reduce_add reduce_add_coalesced
        scatter""",
    "torch.cuda.nvtx": "range",
    "torch.backends.cuda": """SDPAParams SDPBackend allow_fp16_bf16_reduction_math_sdp cuBLASModule
        cudnn_sdp_enabled enable_cudnn_sdp enable_flash_sdp enable_math_sdp
        enable_mem_efficient_sdp flash_sdp_enabled fp16_bf16_reduction_math_sdp_allowed is_built
        math_sdp_enabled mem_efficient_sdp_enabled preferred_blas_library preferred_linalg_library
        sdp_kernel""",
    "torch.backends.cudnn": "CudnnModule flags is_acceptable set_flags",
    "torch.backends.cudnn.rnn": "ContextProp CudnnRNNModule Unserializable",
}
# These functions of torch._C only read the build or a flag, count the cards, or clear an empty map.
_BINDINGS_THAT_START_NO_CUDA = """_cuda_clearCublasWorkspaces _cuda_getArchFlags
    _cuda_getCompiledVersion _cuda_getDeviceCount _cuda_get_cudnn_benchmark_limit _cuda_isInBadFork
    _cuda_set_cudnn_benchmark_limit"""
_CUDA_VERSION, _CUDNN_VERSION, _NCCL_VERSION = "13.0", 91900, (2, 28, 0)

_availability = SimpleNamespace(is_forced=False)
_count_real_cards = cache(torch.cuda.device_count)


def is_available() -> bool:
    return is_made_available() or _count_real_cards() > 0


def device_count() -> int:
    return runtime.device_count() if is_available() else 0


def _replacements() -> dict[str, dict[str, object]]:
    """Returns what replaces each name, under the outermost module that has the name."""
    of_device = {name: getattr(runtime, name) for name in runtime.__all__}
    of_machine = {"is_available": is_available, "device_count": device_count}
    of_accelerator = accelerator.replacements()
    attention = "can_use_cudnn_attention can_use_efficient_attention can_use_flash_attention"
    return {
        "torch.accelerator": of_accelerator,
        "torch.accelerator.random": of_accelerator,
        "torch.cuda": of_device | of_machine | tensor_types.TYPES,
        # GradScaler would else turn itself off on some machines.
        "torch.cuda.amp": {"amp_definitely_not_available": lambda: False},
        "torch.cuda.gds": {"is_available": lambda: False},
        "torch.cuda.graph_annotations": {"is_available": lambda: False},
        "torch.cuda.nccl": {
            "is_available": lambda tensors: False,
            "version": lambda: _NCCL_VERSION,
        },
        "torch.cuda.nvtx": {name: getattr(nvtx, name) for name in nvtx.__all__},
        "torch.cuda.tunable": {"is_enabled": lambda: False},
        "torch.backends.cuda": {
            "is_ck_sdpa_available": lambda: False,
            "is_flash_attention_available": lambda: False,
            **{name: lambda params, debug=False: False for name in attention.split()},
        },
        "torch.backends.cudnn": {"is_available": lambda: True, "version": lambda: _CUDNN_VERSION},
    }


def _refusing(path: str, original: Callable[..., object]) -> object:
    """A class stays one, since libraries name it in annotations, `isinstance` and their bases."""

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise needs_cuda(path)

    if not isinstance(original, type):
        return wraps(original)(refuse)
    methods = {name: refuse for name in dir(original) if not name.startswith("__")}
    return type(original.__name__, (), {**methods, "__new__": refuse, "__module__": "torch.cuda"})


def _public_modules(name: str) -> Iterator[ModuleType]:
    """Yields a package before its modules."""
    with suppress(ImportError):
        yield (module := importlib.import_module(name))
        for child in pkgutil.iter_modules(getattr(module, "__path__", ())):
            if not child.name.startswith("_"):
                yield from _public_modules(f"{name}.{child.name}")


def _public_callables(module: ModuleType) -> Iterator[tuple[str, Callable[..., object]]]:
    """Leaves out what the module only imports for its own use, such as Tensor."""
    # The modules of cuDNN are objects with properties, around the real module `m`.
    members = vars(getattr(module, "m", module))
    for name, value in list(members.items()):
        origin = getattr(value, "__module__", None) or "torch._C"
        is_own = name in members.get("__all__", ()) or origin.startswith((*_PACKAGES, "torch._C"))
        if callable(value) and is_own and not name.startswith("_"):
            yield name, value


def _apply_the_rule() -> None:
    replacements = _replacements()
    decided: dict[Callable[..., object], object] = {}  # several modules can export one function
    for package in _PACKAGES:
        for module in _public_modules(package):
            replaced = replacements.get(module.__name__, {})
            kept = _NEED_NO_CUDA.get(module.__name__, "").split()
            for name, original in _public_callables(module):
                if name in replaced:
                    decided[original] = replaced[name]
                elif name in kept:
                    decided[original] = original
                elif original not in decided:
                    decided[original] = _refusing(f"{module.__name__}.{name}", original)
                patch(module, **{name: decided[original]})
    patch(torch.cuda, default_generators=runtime.default_generators, has_magma=False)


def _close_the_ways_around() -> None:
    # Private functions, those that were imported by name earlier, and Triton's launcher call these.
    for name, binding in list(vars(torch._C).items()):
        is_of_cuda = name.startswith("_cuda_") and isinstance(binding, BuiltinFunctionType)
        if is_of_cuda and name not in _BINDINGS_THAT_START_NO_CUDA.split():
            patch(torch._C, **{name: _refusing(f"torch._C.{name}", binding)})
    # A factory that was imported by name calls this, and then the gate leads it to the device.
    patch(torch.cuda, _lazy_init=runtime.init)
    # PyTorch, and libraries that ask it, would choose Triton's kernels for a card like ours.
    patch(torch.utils._triton, has_triton_package=lambda: False)
    # Transformers would fetch compiled kernels for its layers, also for tensors on the cpu.
    os.environ.setdefault("USE_HUB_KERNELS", "NO")
    # The profiler of this version calls itself without end if it finds no driver.
    if torch.version.cuda == "13.0":
        wrap(torch.autograd.profiler, "_prepare_profiler", _prepare_profiler)


def _prepare_profiler(stock: Callable[..., None], *args: object, **kwargs: object) -> None:
    if _count_real_cards() == 0:
        raise NotCoveredError(
            "torch.profiler would crash: with any added device, PyTorch starts CUDA's profiler, "
            "and that of CUDA 13.0 needs an NVIDIA driver. Use a build of PyTorch for the CPU, or "
            "for a later CUDA."
        )
    stock(*args, **kwargs)


def set_up() -> None:
    # Optimisers would default to their `foreach` forms, which round otherwise.
    for name in ("torch.optim.optimizer", "torch.optim.swa_utils"):
        patch(importlib.import_module(name), _get_foreach_kernels_supported_devices=list)
    torch._register_device_module(NAME, runtime)


def install() -> None:
    set_up()
    _apply_the_rule()
    _close_the_ways_around()
    for subject in (factories, tensor_types, storages, data_parallel, out_of_memory):
        subject.install()


def make_available() -> None:
    """Makes torch.cuda.is_available() true on every machine."""
    _availability.is_forced = True
    # Scripts that have found a card parse this, and it is None in a build for the CPU alone.
    patch(torch.version, cuda=torch.version.cuda or _CUDA_VERSION)


def is_made_available() -> bool:
    return bool(_availability.is_forced)
