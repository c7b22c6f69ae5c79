"""Defines the op that runs one layer of an LSTM or a GRU in one direction, and its backward op.

Both have handlers in C. For float64, forward derivatives, torch.func and the derivatives of a
gradient, the layer is spelt out in cells, whose ops have all of those.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._gate.registration import implementations
from . import cells
from .derivatives import has_tangent, is_tracked, with_values

Results = tuple[Tensor | None, ...]


class Operands(NamedTuple):
    """Holds the arguments of the op. A GRU has no cell."""

    x: Tensor  # [steps, batch, inputs]
    hidden: Tensor  # [batch, units], as the cell is
    cell: Tensor | None
    w_ih: Tensor
    w_hh: Tensor
    b_ih: Tensor | None
    b_hh: Tensor | None
    lengths: Tensor | None  # [batch]; past its length a row keeps its state, and gives zeros
    reverse: bool


_DIFFERENTIABLE = Operands._fields.index("lengths")  # how many operands come before that
_OPERANDS = (
    "Tensor input, Tensor hidden, Tensor? cell, Tensor w_ih, Tensor w_hh, Tensor? b_ih, "
    "Tensor? b_hh, Tensor? lengths, bool reverse"
)
# The results are the output, the last hidden state and cell, and what the backward op needs: the
# hidden states and cells of all steps, and their gates.
_FORWARD = f"recurrent_layer({_OPERANDS}) -> ({', '.join(['Tensor'] * 6)})"
_BACKWARD = (
    f"recurrent_layer_backward({_OPERANDS}, Tensor? grad_output, Tensor? grad_hidden, "
    "Tensor? grad_cell, Tensor hiddens, Tensor? cells, Tensor gates, bool[] output_mask) "
    f"-> ({', '.join(['Tensor'] * _DIFFERENTIABLE)})"
)


def run(layer: Operands) -> Results:
    """Returns the output, the last hidden state and the last cell."""
    if layer.x.dtype is torch.float64:
        return spelt_out(layer)
    results: Results = torch.ops.samebits.recurrent_layer.default(*layer)
    return results[:3]


def spelt_out(layer: Operands, w_hr: Tensor | None = None) -> Results:
    """Works as `run`, step by step. An LSTM may project its hidden state by w_hr."""
    weights = layer.w_ih, layer.w_hh, layer.b_ih, layer.b_hh
    lengths = None if layer.lengths is None else layer.lengths.to(layer.x.device)[:, None]
    order = -1 if layer.reverse else 1
    hidden, cell, outputs = layer.hidden, layer.cell, []
    for step, x in list(enumerate(layer.x.unbind()))[::order]:
        is_running = None if lengths is None else lengths > step
        if cell is None:
            output = cells.gru_cell(x, hidden, *weights)
        else:
            output, next_cell = cells.lstm_cell(x, (hidden, cell), *weights)
            cell = _where(is_running, next_cell, cell)
        if w_hr is not None:
            output = output @ w_hr.T
        hidden = _where(is_running, output, hidden)
        outputs.append(_where(is_running, output, 0))
    return torch.stack(outputs[::order]), hidden, cell


def _where(is_running: Tensor | None, new: Tensor, otherwise: Tensor | float) -> Tensor:
    return new if is_running is None else torch.where(is_running, new, otherwise)


def _spelt_out_gradients(layer: Operands, upstream: Results, wanted: Sequence[bool]) -> Results:
    is_tracked = torch.is_grad_enabled()
    with torch.enable_grad(), torch._C._DisableAutocast():
        # The copies keep apart two operands that are one tensor, or of which one led to the other.
        copies: dict[str, Any] = {
            name: getattr(layer, name).clone().requires_grad_()
            for name, is_wanted in zip(layer._fields, wanted, strict=False)
            if is_wanted
        }
        results = zip(spelt_out(layer._replace(**copies)), upstream, strict=True)
        pairs = [(y, dy) for y, dy in results if y is not None and dy is not None]
        found = torch.autograd.grad(
            [y for y, _ in pairs],
            list(copies.values()),
            [dy for _, dy in pairs],
            create_graph=is_tracked,
            materialize_grads=True,
        )
    return tuple(map(dict(zip(copies, found, strict=True)).get, layer._fields[:_DIFFERENTIABLE]))


def _below_autograd(op: Callable[..., Results], *arguments: object) -> Results:
    with torch._C._AutoDispatchBelowAutograd():
        return op(*arguments)


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *operands: Any) -> Results:
        results = _below_autograd(torch.ops.samebits.recurrent_layer.default, *operands)
        *tensors, ctx.reverse = operands
        ctx.save_for_backward(*tensors, *results[3:])
        ctx.mark_non_differentiable(*(state for state in results[3:] if state is not None))
        ctx.set_materialize_grads(False)
        return results

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor | None) -> Results:
        *tensors, hiddens, all_cells, gates = ctx.saved_tensors
        wanted = ctx.needs_input_grad[:_DIFFERENTIABLE]
        gradients = torch.ops.samebits.recurrent_layer_backward.default(
            *tensors, ctx.reverse, *upstream[:3], hiddens, all_cells, gates, wanted
        )
        return *gradients, None, None


def _forward_in_cells(*operands: Any) -> Results:
    return *spelt_out(Operands(*operands)), None, None, None


def _forward_with_derivatives(*operands: Any) -> Results:
    if torch._C._are_functorch_transforms_active() or has_tangent(*operands):
        return _forward_in_cells(*operands)
    if not is_tracked(*operands):
        return _below_autograd(torch.ops.samebits.recurrent_layer.default, *operands)
    results: Results = _Layer.apply(*operands)
    return results


def _backward_with_derivatives(*arguments: Any) -> Results:
    """The gradients always have the library's bits. The cells only give them their derivatives."""
    values = _below_autograd(torch.ops.samebits.recurrent_layer_backward.default, *arguments)
    count = len(Operands._fields)
    layer, upstream = Operands(*arguments[:count]), arguments[count : count + 3]
    has_derivatives = is_tracked(*arguments) or has_tangent(*arguments)
    if not has_derivatives or all(dy is None for dy in upstream):
        return values
    gradients = _spelt_out_gradients(layer, upstream, [value is not None for value in values])
    return tuple(map(with_values, gradients, values))


def _forward_shapes(x: Tensor, hidden: Tensor, cell: Tensor | None, *others: object) -> Results:
    steps, (batch, units) = x.shape[0], hidden.shape

    def states(*shape: int) -> Results:
        return x.new_empty(shape), None if cell is None else x.new_empty(shape)

    output, gates = x.new_empty(steps, batch, units), x.new_empty(steps, batch, 4 * units)
    return output, *states(batch, units), *states(steps + 1, batch, units), gates


def _backward_shapes(*arguments: Any) -> Results:
    pairs = zip(arguments[:_DIFFERENTIABLE], arguments[-1], strict=True)
    return tuple(
        x.new_empty(x.shape) if is_wanted and x is not None else None for x, is_wanted in pairs
    )


def define_ops() -> None:
    library = implementations("samebits")
    forward, backward = library.define(_FORWARD), library.define(_BACKWARD)
    library.impl(forward, _forward_with_derivatives, "Autograd")
    library.impl(backward, _backward_with_derivatives, "Autograd")
    library.impl(forward, _forward_in_cells, "FuncTorchBatched")
    torch.library.register_fake(f"samebits::{forward}", _forward_shapes, lib=library)
    torch.library.register_fake(f"samebits::{backward}", _backward_shapes, lib=library)
