"""Runs the collectives of torch.distributed. Gloo moves their bytes, and the library adds floats.

A sum over the ranks is the pairwise one in their order. Each rank adds one slice of the elements,
so the bits do not depend on how tensors are bucketed, and the traffic is that of a ring. A
CPU's device adds if there is one, so that a tensor on a GPU crosses the bus once each way.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from torch import ScriptObject, Tensor
from torch.utils._pytree import tree_map_only

from ..._context import CONTEXT
from ..._placement import PLACEMENT
from .. import _background
from .._background.job import Exchange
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
_CPU = torch.device("cpu")


def _as_bytes(x: Tensor) -> Tensor:
    return x.reshape(-1).view(torch.uint8)


def place_of_sums(x: Tensor) -> torch.device:
    """Returns the cpu, unless the GPU would compute there too. A trace of ops must be the same on
    every machine, and so always gets the cpu."""
    if x.is_cpu or CONTEXT.is_cpu or PLACEMENT.op_traces:
        return _CPU
    with CONTEXT.lock:
        return x.device if PLACEMENT.context_for(False) is CONTEXT else _CPU


def sliced(rows: Tensor, ranks: int) -> Tensor:
    """Returns rows[count, n] as [ranks, count, width], filled up with zeros."""
    width = -(-rows.shape[1] // ranks)
    padded = rows
    if ranks * width > rows.shape[1]:
        padded = rows.new_zeros(len(rows), ranks * width)
        padded[:, : rows.shape[1]].copy_(rows)
    return padded.reshape(len(rows), ranks, width).transpose(0, 1)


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


def _ended_work(outputs: object) -> "dist.Work":
    future: torch.futures.Future[list[Tensor]] = torch.futures.Future()
    future.set_result(list(tensors_in([outputs])))
    return torch._C._distributed_c10d._create_work_from_future(future)


def _finished(op: Overload, outputs: object) -> object:
    return _returned(op, outputs, _ended_work(outputs))


def _exchange(
    op: Overload,
    outputs: object,
    exchanges: Sequence[Exchange],
    group: "dist.ProcessGroup",
    options: Sequence[object],
) -> object:
    """Runs in the background if it can, unless `async_op`, the only bool of the options, is false.
    The future has ended either way, so its callbacks run at once and in the program's order."""
    work = _ended_work(outputs)
    if all(option is not False for option in options) and _background.can_run(exchanges):
        _background.start(exchanges, group, work)
    else:
        _background.deliver_of_group(group)
        for exchange in exchanges:
            exchange.run()
    return _returned(op, outputs, work)


def _on_the_cpu(args: Sequence[object]) -> Any:
    return tree_map_only(Tensor, Tensor.cpu, args)


def _copy_back(outputs: object, copies: object) -> None:
    for y, copy in zip(tensors_in([outputs]), tensors_in([copies]), strict=True):
        if y is not copy:
            y.copy_(copy)


def start(op: Overload, *args: object) -> Any:
    """Starts Gloo's own op on the cpu. By itself this serves the ops that write no tensor."""
    # An op's first object is its group.
    if boxed := [x for x in args if isinstance(x, ScriptObject)]:
        _background.deliver_of_group(dist.ProcessGroup.unbox(boxed[0]))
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
    group, exchanges = dist.ProcessGroup.unbox(process_group), []
    for y, x in zip(tensors_in([outputs]), tensors_in([inputs]), strict=True):
        _require_parts(y, x, group.size())
        exchanges.append(Exchange(y, x, _CPU, partial(gathered, group=group)))
    return _exchange(op, outputs, exchanges, group, options)


def all_gather_list(
    op: Overload,
    output_tensors: list[list[Tensor]],
    input_tensors: list[Tensor],
    process_group: ScriptObject,
    *options: object,
) -> object:
    """As with NCCL and unlike with Gloo, the ranks' tensors may differ in size."""
    group = dist.ProcessGroup.unbox(process_group)
    _background.deliver_of_group(group)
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


class _Reduction:
    """Combines the ranks' terms, on the device of the tensor that it is given."""

    def __init__(self, process_group: ScriptObject, reduce_op: Any) -> None:
        name = dist.ReduceOp.RedOpType(reduce_op.op()).name
        if name not in _REDUCTIONS:
            raise Unsupported(f"with the reduction {name}")
        if name == "PREMUL_SUM" and not hasattr(dist.ReduceOp, "unbox"):
            raise Unsupported("with PREMUL_SUM in this version of PyTorch")
        self.group = dist.ProcessGroup.unbox(process_group)
        self._combine = getattr(torch, _REDUCTIONS[name])
        factor = dist.ReduceOp.unbox(reduce_op).factor if name == "PREMUL_SUM" else None
        self._factor = factor.to("cpu", copy=True) if isinstance(factor, Tensor) else factor

    def _others_to(self, device: torch.device, rows: Tensor, own: Tensor | None = None) -> Tensor:
        """Moves rows[ranks, ...], but for this rank's. That is `own`, or else undefined."""
        if rows.device == device:
            return rows
        moved, rank = rows.new_empty(rows.shape, device=device), self.group.rank()
        for others in (slice(rank), slice(rank + 1, None)):
            moved[others].copy_(rows[others])
        if own is not None:
            moved[rank].copy_(own)
        return moved

    def _own_slice(self, slices: Tensor) -> Tensor:
        """Each rank has slices[ranks, 1, width], and gets the result for its own slice."""
        if (factor := self._factor) is not None:
            slices = slices * (factor.to(slices.device) if isinstance(factor, Tensor) else factor)
        received = exchanged(self._others_to(_CPU, slices), [1] * len(slices), self.group)
        terms = self._others_to(slices.device, received, slices[self.group.rank(), 0])
        result: Tensor = self._combine(terms, 0)
        return result

    def scattered(self, x: Tensor) -> Tensor:
        return self._own_slice(x.reshape(self.group.size(), 1, x.numel() // self.group.size()))

    def whole(self, x: Tensor) -> Tensor:
        own = self._own_slice(sliced(x.reshape(1, x.numel()), self.group.size()))
        return self._others_to(x.device, gathered(own, self.group), own).view(-1)[: x.numel()]


def all_reduce(
    op: Overload,
    tensors: list[Tensor],
    process_group: ScriptObject,
    reduce_op: ScriptObject,
    *options: object,
) -> object:
    if not has_floats(tensors):
        return move(op, tensors, process_group, reduce_op, *options)
    _require_dense_reals(tensors)
    reduction = _Reduction(process_group, reduce_op)
    exchanges = [Exchange(x, x, place_of_sums(x), reduction.whole) for x in tensors]
    return _exchange(op, tensors, exchanges, reduction.group, options)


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
    _require_dense_reals(tensors)
    reduction = _Reduction(process_group, reduce_op)
    group = reduction.group
    require(0 <= root_rank < group.size(), f"the group has no rank {root_rank}")
    is_root = group.rank() == root_rank
    exchanges = [
        Exchange(x if is_root else None, x, place_of_sums(x), reduction.whole) for x in tensors
    ]
    return _exchange(op, tensors, exchanges, group, options)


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
    reduction, exchanges = _Reduction(process_group, reduce_op), []
    wholes: Sequence[Tensor | list[Tensor]] = [inputs] if isinstance(inputs, Tensor) else inputs
    for y, x in zip(tensors_in([outputs]), wholes, strict=True):
        whole = x if isinstance(x, Tensor) else torch.stack(x)
        _require_parts(whole, y, reduction.group.size())
        exchanges.append(Exchange(y, whole, place_of_sums(whole), reduction.scattered))
    return _exchange(op, outputs, exchanges, reduction.group, options)
