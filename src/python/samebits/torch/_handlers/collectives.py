"""Runs the collectives of torch.distributed. Gloo moves their bytes, and the library adds floats.

A sum over the ranks is the pairwise one in their order. Each rank adds one slice of the elements,
so the bits do not depend on how tensors are bucketed, and the traffic is that of a ring. A
collective has ended when its call returns, so no result depends on when a program waits for it.
"""

from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import ScriptObject, Tensor
from torch.utils._pytree import tree_map_only

from .._calls import require
from .._gate import pytorchs_kernels
from .._gate.precision import has_floats, tensors_in
from .._gate.requests import Overload
from .._refusals import Unsupported

# These are PyTorch's functions for each ReduceOp. PREMUL_SUM scales the terms first.
_REDUCTIONS = {
    "SUM": "sum",
    "PREMUL_SUM": "sum",
    "AVG": "mean",
    "PRODUCT": "prod",
    "MIN": "amin",
    "MAX": "amax",
}


def _as_bytes(x: Tensor) -> Tensor:
    return x.reshape(-1).view(torch.uint8)


def sliced(rows: Tensor, ranks: int) -> Tensor:
    """Returns rows[count, n] as [ranks, count, width] on the cpu, filled up with zeros."""
    width = -(-rows.shape[1] // ranks)
    padded = torch.constant_pad_nd(rows.cpu(), (0, ranks * width - rows.shape[1]))
    return padded.view(len(rows), ranks, width).transpose(0, 1)


def exchanged(slices: Tensor, counts: Sequence[int], group: "dist.ProcessGroup") -> Tensor:
    """Each rank has slices[ranks, counts[rank], width], and gets its own slice of every rank's
    rows, as [sum(counts), width] on the cpu."""
    sent, row_bytes = slices.cpu().contiguous(), slices.shape[2] * slices.itemsize
    received = sent.new_empty(sum(counts), sent.shape[2])
    sizes = [count * row_bytes for count in counts], [sent.shape[1] * row_bytes] * len(counts)
    if row_bytes:
        with pytorchs_kernels():
            group.alltoall_base(_as_bytes(received), _as_bytes(sent), *sizes).wait()
    return received


def gathered(own: Tensor, group: "dist.ProcessGroup") -> Tensor:
    """Returns the elements of all ranks as [ranks, count] on the cpu."""
    sent = own.cpu().contiguous()
    received = sent.new_empty(group.size(), sent.numel())
    if sent.numel():
        with pytorchs_kernels():
            group.allgather([[_as_bytes(row) for row in received]], [_as_bytes(sent)]).wait()
    return received


def _returned(op: Overload, outputs: object, work: "dist.Work") -> object:
    """An op returns its work, and some return their outputs before it."""
    return (outputs, work.boxed()) if len(op._schema.returns) == 2 else work.boxed()


def _finished(op: Overload, outputs: object) -> object:
    future: torch.futures.Future[list[Tensor]] = torch.futures.Future()
    future.set_result(list(tensors_in([outputs])))
    return _returned(op, outputs, torch._C._distributed_c10d._create_work_from_future(future))


def _on_the_cpu(args: Sequence[object]) -> Any:
    return tree_map_only(Tensor, Tensor.cpu, args)


def _copy_back(outputs: object, copies: object) -> None:
    for y, copy in zip(tensors_in([outputs]), tensors_in([copies]), strict=True):
        if y is not copy:
            y.copy_(copy)


def start(op: Overload, *args: object) -> Any:
    """Starts Gloo's own op on the cpu. By itself this serves the ops that write no tensor."""
    copies = _on_the_cpu(args)
    with pytorchs_kernels():
        return op(*copies)


def move(op: Overload, outputs: object, *args: object) -> object:
    """Runs an op that adds no floats, and that writes its first argument."""
    (copies,) = _on_the_cpu([outputs])
    results = start(op, copies, *args)
    dist.Work.unbox(results[-1] if isinstance(results, tuple) else results).wait()
    _copy_back(outputs, copies)
    return _finished(op, outputs)


def receive(op: Overload, tensors: list[Tensor], *args: object) -> object:
    """Does not wait, since two ranks may each start to receive before they send."""
    copies = _on_the_cpu(tensors)
    work = start(op, copies, *args)
    if all(x.is_cpu for x in tensors):
        return work
    # A build of PyTorch without torch.distributed cannot import this.
    from .receiving import Receiving

    return Receiving(dist.Work.unbox(work), lambda: _copy_back(tensors, copies)).boxed()


def _require_parts(whole: Tensor, part: Tensor, ranks: int) -> None:
    require(
        whole.numel() == ranks * part.numel() and whole.dtype is part.dtype,
        f"{ranks} tensors of {part.dtype} {list(part.shape)} do not make up one of "
        f"{whole.dtype} {list(whole.shape)}",
    )


def all_gather(
    op: Overload,
    outputs: Tensor | list[Tensor],
    inputs: Tensor | list[Tensor],
    process_group: ScriptObject,
    *options: object,
) -> object:
    """Fills one tensor from all ranks. As with NCCL and unlike with Gloo, it may have any shape."""
    group = dist.ProcessGroup.unbox(process_group)
    for y, x in zip(tensors_in([outputs]), tensors_in([inputs]), strict=True):
        _require_parts(y, x, group.size())
        y.copy_(gathered(x, group).view(y.shape))
    return _finished(op, outputs)


def all_gather_list(
    op: Overload,
    output_tensors: list[list[Tensor]],
    input_tensors: list[Tensor],
    process_group: ScriptObject,
    *options: object,
) -> object:
    """As with NCCL and unlike with Gloo, the ranks' tensors may differ in size."""
    group = dist.ProcessGroup.unbox(process_group)
    for outputs, x in zip(output_tensors, input_tensors, strict=True):
        require(len(outputs) == group.size(), f"the list needs {group.size()} tensors")
        require(all(y.dtype is x.dtype for y in outputs), f"the list must hold {x.dtype}")
        fits = outputs[group.rank()].numel() == x.numel()
        require(fits, f"this rank's tensor in the list needs {x.numel()} elements")
        own = x.new_zeros(max(y.numel() for y in outputs), device="cpu")
        own[: x.numel()] = x.reshape(-1)
        for y, row in zip(outputs, gathered(own, group), strict=True):
            y.copy_(row[: y.numel()].view(y.shape))
    return _finished(op, output_tensors)


def _require_dense_reals(tensors: object) -> None:
    for x in tensors_in([tensors]):
        if x.layout is not torch.strided or x.is_complex():
            raise Unsupported("for complex numbers" if x.is_complex() else "for sparse tensors")


def _scaled(slices: Tensor, reduce_op: Any, device: torch.device) -> Tensor:
    if not hasattr(dist.ReduceOp, "unbox"):
        raise Unsupported("with PREMUL_SUM in this version of PyTorch")
    factor = dist.ReduceOp.unbox(reduce_op).factor
    return slices.to(device) * (factor.to(device) if isinstance(factor, Tensor) else factor)


def _reduced_slice(
    slices: Tensor, group: "dist.ProcessGroup", reduce_op: Any, device: torch.device
) -> Tensor:
    """Each rank has slices[ranks, 1, width], and gets the result for its own slice."""
    name = dist.ReduceOp.RedOpType(reduce_op.op()).name
    if name not in _REDUCTIONS:
        raise Unsupported(f"with the reduction {name}")
    if name == "PREMUL_SUM":
        slices = _scaled(slices, reduce_op, device)
    terms = exchanged(slices, [1] * group.size(), group).to(device)
    result: Tensor = getattr(torch, _REDUCTIONS[name])(terms, 0)
    return result


def _reduced(x: Tensor, group: "dist.ProcessGroup", reduce_op: ScriptObject) -> Tensor:
    _require_dense_reals(x)
    own = _reduced_slice(sliced(x.reshape(1, x.numel()), group.size()), group, reduce_op, x.device)
    return gathered(own, group).view(-1)[: x.numel()].view(x.shape)


def all_reduce(
    op: Overload,
    tensors: list[Tensor],
    process_group: ScriptObject,
    reduce_op: ScriptObject,
    *options: object,
) -> object:
    if not has_floats(tensors):
        return move(op, tensors, process_group, reduce_op, *options)
    for x in tensors:
        x.copy_(_reduced(x, dist.ProcessGroup.unbox(process_group), reduce_op))
    return _finished(op, tensors)


def reduce(
    op: Overload,
    tensors: list[Tensor],
    process_group: ScriptObject,
    reduce_op: ScriptObject,
    root_rank: int,
    *options: object,
) -> object:
    if not has_floats(tensors):
        return move(op, tensors, process_group, reduce_op, root_rank, *options)
    group = dist.ProcessGroup.unbox(process_group)
    require(0 <= root_rank < group.size(), f"the group has no rank {root_rank}")
    for x in tensors:
        result = _reduced(x, group, reduce_op)
        if group.rank() == root_rank:
            x.copy_(result)
    return _finished(op, tensors)


def reduce_scatter(
    op: Overload,
    outputs: Tensor | list[Tensor],
    inputs: Tensor | list[Tensor] | list[list[Tensor]],
    process_group: ScriptObject,
    reduce_op: ScriptObject,
    *options: object,
) -> object:
    """The input for each output is one tensor, or a list with a tensor for each rank."""
    if not has_floats([outputs, inputs]):
        return move(op, outputs, inputs, process_group, reduce_op, *options)
    _require_dense_reals([outputs, inputs])
    group = dist.ProcessGroup.unbox(process_group)
    wholes: Sequence[Tensor | list[Tensor]] = [inputs] if isinstance(inputs, Tensor) else inputs
    for y, x in zip(tensors_in([outputs]), wholes, strict=True):
        whole = x if isinstance(x, Tensor) else torch.stack(x)
        _require_parts(whole, y, group.size())
        slices = whole.reshape(group.size(), 1, y.numel())
        y.copy_(_reduced_slice(slices, group, reduce_op, y.device).view(y.shape))
    return _finished(op, outputs)
