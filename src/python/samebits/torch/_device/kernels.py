"""What PyTorch's dispatcher calls for tensors on the device."""

import ctypes
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._pytree import tree_map

from ..._call import Address
from ..._context import CONTEXT
from .._casts import settled
from .._dispatch import COMPOSITES, HANDLERS, has_floats, is_exact, refusal, route, writing
from .._precision import tensors_in
from .._tensors import Unsupported, apart, fill, run, written
from . import NAME, exact, is_on_device, runtime
from .build import library

_OF_SPARSE_STRUCTURE = """_coalesced_ _dimI _dimV _indices _nnz _sparse_coo_tensor_with_dims
    _sparse_coo_tensor_with_dims_and_tensors _values clone copy_ copy_sparse_to_sparse_ dense_dim
    empty.memory_format empty_like indices is_coalesced resize_as_sparse_ sparse_dim values zero_"""
_libraries: list[torch.library.Library] = []  # whose registrations end with them
# No Python code runs in these two, so Ctrl-C cannot come between them.
_TRY_LOCK = ctypes.CFUNCTYPE(ctypes.c_bool)(partial(CONTEXT.lock.acquire, False))
_UNLOCK = ctypes.CFUNCTYPE(None)(CONTEXT.lock.release)


def _download(x: Tensor) -> Tensor:
    host = torch.empty(x.shape, dtype=x.dtype, device="cpu")
    run("sb_read", Address(host.data_ptr()), host.nbytes, x)
    return host


def _parts(z: Tensor) -> tuple[Tensor, ...]:
    """The real and the imaginary part. That of a conjugate view is a negated one."""
    if not z.is_complex():
        return z, torch.zeros((), dtype=z.dtype, device="cpu")
    real, imaginary = torch.view_as_real(z._conj() if z.is_conj() else z).unbind(-1)
    return real, torch._neg_view(imaginary) if z.is_conj() else imaginary


def _copy(x: Tensor, y: Tensor, non_blocking: bool = False) -> Tensor:
    if x.is_complex() or y.is_complex():
        for source, target in list(zip(_parts(x), _parts(y), strict=True))[: 1 + y.is_complex()]:
            target.copy_(source)
        return y
    if x.is_neg() or y.is_neg():
        source, target = (torch._neg_view(t) if t.is_neg() else t for t in (x, y))
        target.copy_(source if x.is_neg() == y.is_neg() else HANDLERS["neg"](source))
        return y
    if y.is_cpu:
        host = _download(x)
        return settled(y.copy_(host), host)
    if x.is_cpu:
        host = settled(x.to(y.dtype), x)
        if not x.dim():
            return fill(y, host.item())
        host = host.resolve_neg().expand(y.shape).contiguous()
        return written("sb_write", y, Address(host.data_ptr()), host.nbytes)
    if x.dtype is y.dtype:
        return written("sb_copy", y, apart(x, y))
    # PyTorch goes to a 16-bit float by way of float32.
    narrows = y.is_floating_point() and y.itemsize == 2
    return written("sb_cast", y, x.float() if narrows else apart(x, y))


def _on_host(op: OpOverload, *args: Any, **kwargs: Any) -> Any:
    """Runs PyTorch's own kernel on copies, which waits for the device."""
    originals: dict[int, Any] = {}

    def down(x: Any) -> Any:
        if is_on_device(x):
            copy = x.cpu()
            originals[id(copy)] = x
            return copy
        return torch.device("cpu") if isinstance(x, torch.device) else x

    def up(y: Any) -> Any:
        return originals[id(y)] if id(y) in originals else y.to(NAME) if torch.is_tensor(y) else y

    args, kwargs = tree_map(down, (args, kwargs))
    parameters = op._schema.arguments
    if any(p.name == "generator" for p in parameters) and kwargs.get("generator") is None:
        kwargs["generator"] = runtime.own_generator()
    given = dict(zip((p.name for p in parameters), args, strict=False)) | kwargs
    # A Python number that PyTorch had wrapped in a tensor arrives unwrapped.
    for p in parameters:
        if isinstance(p.type, torch.TensorType) and isinstance(given[p.name], int | float):
            given[p.name] = exact.as_type(torch.result_type(args[0], given[p.name]), given[p.name])
    values = list(given.values())
    results = op(*values[: len(args)], **{name: given[name] for name in kwargs})

    def write_back(y: Tensor) -> None:
        if id(y) in originals:
            target = originals[id(y)]
            (target if target.shape == y.shape else target.resize_(y.shape)).copy_(y)

    for parameter in parameters:
        if parameter.alias_info and parameter.alias_info.is_write:
            tree_map(write_back, given[parameter.name])
    return tree_map(up, results)


@cache
def _kernel_of(op: OpOverload) -> Callable[..., Any] | None:
    name = op._schema.name.removeprefix("aten::")
    if name == "arange":
        return exact.arange
    kernel = exact.KERNELS.get(name) or exact.KERNELS.get(name.removesuffix("_"))
    return kernel and writing(op, kernel)


def _run(op: OpOverload, *args: Any, **kwargs: Any) -> Any:
    name = op._schema.name.removeprefix("aten::")
    # The handlers of these two only check their arguments, and leave the rest to PyTorch.
    stays_stock = is_exact(name) or name in ("round", "sort")
    if op.is_view:
        raise refusal(op, "on the device")
    if not stays_stock and has_floats((*args, *kwargs.values())):
        return route(op)(*args, **kwargs)
    # Integers and a Python float give floats, which the caller's handler computes anew.
    kernel = _kernel_of(op)
    is_complex = any(x.is_complex() for x in tensors_in(args)) and name not in (
        "cat",
        "fill_",
        "zero_",
    )
    if (
        kernel is None
        or is_complex
        or (not stays_stock and any(isinstance(x, float) for x in args))
    ):
        return _on_host(op, *args, **kwargs)
    result = _refusing(op, kernel, *args, **kwargs)
    return _on_host(op, *args, **kwargs) if result is NotImplemented else result


def _refusing(op: object, kernel: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    try:
        return kernel(*args, **kwargs)
    except Unsupported as reason:
        raise refusal(op, reason, "on the device") from None


def _overloads(name: str) -> list[OpOverload]:
    packet = getattr(torch.ops.aten, name, None)
    ops = [getattr(packet, overload) for overload in packet.overloads()] if packet else []
    composite = torch._C.DispatchKey.CompositeImplicitAutograd
    dispatched = [op for op in ops if torch._C._dispatch_has_kernel(op.name())]
    return [op for op in dispatched if not op.has_kernel_for_dispatch_key(composite)]


def _whole_on_the_cpu() -> set[Any]:
    """PyTorch would break these up for any other device, and the parts round otherwise."""
    registered = torch._C._dispatch_get_registrations_for_dispatch_key
    names = set(registered("CPU")) & set(registered("CompositeImplicitAutograd"))
    parts = (name.removeprefix("aten::").partition(".") for name in names if name[:6] == "aten::")
    return {getattr(getattr(torch.ops.aten, name), form or "default") for name, _, form in parts}


def _can_share_an_identity(x: Tensor, y: Tensor) -> bool:
    """Whether `x.data = y` works, by which Module.to keeps its parameters and their ties."""
    return all(t.layout is torch.strided and (t.is_cpu or is_on_device(t)) for t in (x, y))


def _register_sparse(aten: Any) -> None:
    """The cpu's kernels for these only keep the books, and serve any device."""
    for name in _OF_SPARSE_STRUCTURE.split():
        kernel = torch.library.get_kernel(f"aten::{name}", "SparseCPU")
        aten.impl(name, kernel.call_boxed, "SparsePrivateUse1", with_keyset=True)


def register() -> None:
    aten, everything = torch.library.Library("aten", "IMPL"), torch.library.Library("_", "IMPL")
    _libraries.extend((aten, everything))
    everything.fallback(_run, "PrivateUse1")
    # Without an entry, PyTorch would come by way of the form with `out`, which costs a copy.
    direct = {op for name in exact.KERNELS for op in _overloads(name)}
    for op in direct | _whole_on_the_cpu():
        aten.impl(op, partial(_run, op), "PrivateUse1")
    for name, kernel in {
        "_copy_from": partial(_refusing, "a copy", _copy),
        "_local_scalar_dense": lambda x: x.cpu().item(),
        "_has_compatible_shallow_copy_type": _can_share_an_identity,
    }.items():
        aten.impl(name, kernel, "PrivateUse1")
    for name, composite in COMPOSITES.items():
        aten.impl(name, composite, "AutogradPrivateUse1")
    _register_sparse(aten)
    library().sb_torch_install_replays(_TRY_LOCK, _UNLOCK)
