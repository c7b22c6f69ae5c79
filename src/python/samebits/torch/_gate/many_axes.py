"""Brings a call on tensors of more than the library's eight axes down to calls that it takes."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._pytree import tree_map_only

from .._refusals import Unsupported
from .._rows import Handler
from .precision import tensors_in

MOST_AXES = 8
# These work along `dim`, and their results have the axes of their operands.
_ALONG_AN_AXIS = """_log_softmax _log_softmax_backward_data _softmax _softmax_backward_data cummax
    cummin cumprod cumsum glu glu_backward index_add logcumsumexp scatter scatter_add sort
    topk"""
_REDUCTIONS = """all amax amin aminmax any argmax argmin kthvalue linalg_vector_norm logsumexp max
    mean median min mode nanmedian nansum norm prod std std_mean sum var var_mean"""
# These treat each element alone, though PyTorch does not tag them so.
_ELEMENTWISE = """bernoulli exponential fill gelu gelu_backward masked_fill native_dropout
    native_dropout_backward normal rand_like randn_like uniform where zero"""
_ALONG_THE_LAST_AXES = """_fused_rms_norm _fused_rms_norm_backward native_layer_norm
    native_layer_norm_backward"""
_AT_INDICES = "_index_put_impl index_put"


def _copy(y: Tensor, x: Tensor, non_blocking: bool = False) -> Tensor:
    """Merges the axes that lie side by side in both tensors, and else takes one axis apart."""
    x = x.expand(y.shape)
    axes: list[tuple[int, int, int]] = []  # of the size, the stride in y and that in x
    for size, y_step, x_step in zip(y.shape, y.stride(), x.stride(), strict=True):
        if axes and axes[-1][1:] == (size * y_step, size * x_step):
            axes[-1] = axes[-1][0] * size, y_step, x_step
        elif size != 1:
            axes.append((size, y_step, x_step))
    sizes, y_steps, x_steps = zip(*axes or [(1, 1, 1)], strict=True)
    target, source = y.as_strided(sizes, y_steps), x.as_strided(sizes, x_steps)
    if len(sizes) <= MOST_AXES:
        target.copy_(source)
        return y
    if x.untyped_storage().data_ptr() == y.untyped_storage().data_ptr():
        source = source.clone()
    shortest = sizes.index(min(sizes))
    for y_part, x_part in zip(target.unbind(shortest), source.unbind(shortest), strict=True):
        y_part.copy_(x_part)
    return y


def _elementwise(op: Handler, *args: Any, **kwargs: Any) -> object:
    shape = torch.broadcast_shapes(*(x.shape for x in tensors_in([args, list(kwargs.values())])))

    def flat(x: Tensor) -> Tensor:
        # Without axes a tensor counts less in promotion, so it stays as it is.
        return x.expand(shape).flatten().clone() if x.dim() else x

    args, kwargs = tree_map_only(Tensor, flat, (args, kwargs))
    return tree_map_only(Tensor, lambda y: y.view(shape), op(*args, **kwargs))


def _along_an_axis(op: Handler, given: dict[str, Any]) -> object:
    shape = next(tensors_in(given.values())).shape
    axis = range(len(shape))[given.get("dim", -1)]
    before, after = shape[:axis], shape[axis + 1 :]

    def merged(x: Tensor) -> Tensor:
        if x.dim() < len(shape):
            return x
        if (x.shape[:axis], x.shape[axis + 1 :]) != (before, after):
            raise Unsupported(f"for unequal shapes of more than {MOST_AXES} axes")
        return x.reshape(math.prod(before), x.shape[axis], math.prod(after))

    results = op(**tree_map_only(Tensor, merged, given) | {"dim": 1})
    return tree_map_only(Tensor, lambda y: y.reshape(*before, y.shape[1], *after), results)


def _along_the_last_axes(op: Handler, given: dict[str, Any]) -> object:
    shape, count = given["input"].shape, len(given["normalized_shape"])
    leading = shape[:-count]

    def merged(x: Tensor) -> Tensor:
        return x.flatten(0, len(leading) - 1) if x.dim() == len(shape) else x

    def restored(y: Tensor) -> Tensor:
        return y.unflatten(0, leading) if y.dim() > count else y

    if count >= MOST_AXES:
        raise Unsupported(f"along {count} axes")
    return tree_map_only(Tensor, restored, op(**tree_map_only(Tensor, merged, given)))


def _at_indices(given: dict[str, Any]) -> Tensor:
    """Writes to a vector, at the offsets that the indices select."""
    x: Tensor = given["self"]
    every = torch.arange(x.numel(), device=x.device).view(x.shape)
    offsets = torch.ops.aten.index(every, given["indices"])
    values = given["values"].expand(offsets.shape).flatten()
    is_added = given.get("accumulate", False)
    return x.flatten().index_put((offsets.flatten(),), values, is_added).view(x.shape)


def _reduction(op: Handler, given: dict[str, Any]) -> object:
    """Several axes count as one, in row-major order, as they do for fewer axes."""
    x: Tensor = given["self"]
    dim: int | Sequence[int] | None = given.get("dim")
    every = range(x.dim())
    axes = sorted(every[d] for d in ([dim] if isinstance(dim, int) else dim or every))
    kept = [axis for axis in every if axis not in axes]
    rows = x.permute(*kept, *axes).reshape(
        *(math.prod(x.shape[d] for d in ds) for ds in (kept, axes))
    )
    changes = {} if not dim and dim != 0 else {"dim": 1 if isinstance(dim, int) else [1]}
    ones = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    shape = ones if given.get("keepdim") else [x.shape[axis] for axis in kept]
    return tree_map_only(Tensor, lambda y: y.view(shape), op(**given | {"self": rows} | changes))


def _run(op: "OpOverload[..., Any]", is_exact: bool, *args: Any, **kwargs: Any) -> object:
    name = op._schema.name.removeprefix("aten::")
    stem, packet = name.removesuffix("_"), op.overloadpacket
    given = dict(zip((p.name for p in op._schema.arguments), args, strict=False)) | kwargs
    if name == "copy_":
        return _copy(*args)
    if len(size := given.get("size", ())) > MOST_AXES and not is_exact:
        y: Tensor = packet(**given | {"size": [math.prod(size)]})
        return y.view(size)
    if torch.Tag.pointwise in op.tags or stem in _ELEMENTWISE.split():
        return _elementwise(packet, *args, **kwargs)
    if stem in _ALONG_AN_AXIS.split():
        return _along_an_axis(packet, given)
    if stem in _REDUCTIONS.split():
        return _reduction(packet, given)
    if stem in _ALONG_THE_LAST_AXES.split():
        return _along_the_last_axes(packet, given)
    if stem in _AT_INDICES.split():
        return _at_indices(given)
    if is_exact:
        return NotImplemented
    raise Unsupported(f"for tensors of more than {MOST_AXES} axes")


def with_fewer_axes(op: "OpOverload[..., Any]", is_exact: bool) -> Handler:
    """Returns a handler. For an exact op that it cannot reshape, that leaves the op to the host."""
    return partial(_run, op, is_exact)
