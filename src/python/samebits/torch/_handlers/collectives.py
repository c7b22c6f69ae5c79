"""The collectives of torch.distributed. Gloo moves their bytes, and the library does their sums.

A sum over the ranks is the pairwise one in their order. Each rank takes one slice of the elements,
so the bits do not depend on how tensors are bucketed, and the traffic is that of a ring.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.utils._pytree import tree_map

from .._device import is_on_device
from .._gate.precision import tensors_in
from .._legacy import OF_NAMESPACES, formula
from .._refusals import refusal

# By the name of a ReduceOp.
_REDUCTIONS = {"SUM": "sum", "AVG": "mean", "PRODUCT": "prod", "MIN": "amin", "MAX": "amax"}


def _as_bytes(x: Tensor) -> Tensor:
    return x.reshape(-1).view(torch.uint8)


def exchanged(slices: Tensor, counts: Sequence[int], group: dist.ProcessGroup) -> Tensor:
    """Each rank has slices[ranks, counts[rank], width], and gets its own of every rank's."""
    sent, row_bytes = slices.cpu().contiguous(), slices.shape[2] * slices.itemsize
    received = sent.new_empty(sum(counts), sent.shape[2])
    sizes = [count * row_bytes for count in counts], [sent.shape[1] * row_bytes] * len(counts)
    group.alltoall_base(_as_bytes(received), _as_bytes(sent), *sizes).wait()
    return received.to(slices.device)


def sliced(rows: Tensor, ranks: int) -> Tensor:
    """rows[count, n] as [ranks, count, width], filled up with zeros."""
    width = -(-rows.shape[1] // ranks)
    padded = torch.constant_pad_nd(rows.cpu(), (0, ranks * width - rows.shape[1]))
    return padded.view(len(rows), ranks, width).transpose(0, 1)


def gathered(own: Tensor, count: int, group: dist.ProcessGroup) -> Tensor:
    """The first elements of all ranks' slices, on the cpu."""
    own = own.cpu()
    whole = own.new_empty(group.size(), len(own))
    group.allgather([[_as_bytes(row) for row in whole]], [_as_bytes(own)]).wait()
    return whole.view(-1)[:count]


def _own_result(slices: Tensor, device: Any, given: dict[str, Any]) -> Tensor:
    group, kind = dist.ProcessGroup.unbox(given["process_group"]), given["reduce_op"].op()
    name = dist.ReduceOp.RedOpType(kind).name
    if name not in _REDUCTIONS:
        raise refusal(f"the reduction {name}")
    terms = exchanged(slices, [1] * group.size(), group).to(device)
    return formula(getattr(torch, _REDUCTIONS[name]))(terms, 0)


def _all_reduce(given: dict[str, Any]) -> Any:
    group = dist.ProcessGroup.unbox(given["process_group"])
    for x in given["tensors"]:
        if x.is_sparse:
            raise refusal("a reduction of sparse tensors over ranks")
        own = _own_result(sliced(x.reshape(1, -1), group.size()), x.device, given)
        total = gathered(own, x.numel(), group)
        if given.get("root_rank", group.rank()) == group.rank():
            x.copy_(total.view(x.shape))
    return given["tensors"]


def _reduce_scatter(outputs: Any, inputs: Any, given: dict[str, Any]) -> Any:
    for y, x in zip(
        tensors_in([outputs]), inputs if isinstance(inputs, list) else [inputs], strict=True
    ):
        slices = (torch.stack(x) if isinstance(x, list) else x).reshape(-1, 1, y.numel())
        y.copy_(_own_result(slices, y.device, given).view(y.shape))
    return outputs


def _finished(op: Any, outputs: Any) -> Any:
    """What the op returns, for work that is done."""
    future: Any = torch.futures.Future()
    future.set_result(list(tensors_in([outputs])))
    work = torch._C._distributed_c10d._create_work_from_future(future).boxed()
    return (outputs, work) if len(op._schema.returns) == 2 else work


def _by_way_of_the_cpu(op: Any, *args: Any, **kwargs: Any) -> Any:
    """For an op that adds no floats. Each writes its first argument, if any."""
    if not any(map(is_on_device, tensors_in(args))):
        return op(*args, **kwargs)
    copies = tree_map(lambda x: x.cpu() if is_on_device(x) else x, args)
    results = op(*copies, **kwargs)
    if results is None or op.name() == "c10d::send":
        return results
    dist.Work.unbox(results[-1] if isinstance(results, tuple) else results).wait()
    for x, copy in zip(tensors_in(args[:1]), tensors_in(copies[:1]), strict=True):
        x.copy_(copy)
    return results if "any_source" in op.name() else _finished(op, args[0])


def _run(op: Any, *args: Any, **kwargs: Any) -> Any:
    given = dict(zip((a.name for a in op._schema.arguments), args, strict=False)) | kwargs
    first = next(tensors_in(args), None)
    if "reduce_op" not in given or first is None or not first.is_floating_point():
        if "reduce_op" in given and first is not None and first.is_complex():
            raise refusal(op, "for complex numbers")
        return _by_way_of_the_cpu(op, *args, **kwargs)
    is_scattered = "scatter" in op.name()
    return _finished(
        op, _reduce_scatter(args[0], args[1], given) if is_scattered else _all_reduce(given)
    )


def _route(op: Any) -> Callable[..., Any]:
    return partial(_run, op)


OF_NAMESPACES["c10d"] = _route
