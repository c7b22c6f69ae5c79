"""nn.LSTM and nn.GRU, a layer and a direction at a time. What the backward pass needs stays on
the device."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx

from ..._call import Out, Ref
from ...array import DeviceArray
from .._calls import new_gradients, new_tensor, run
from .._gate.precision import in_float32
from .._legacy import replaces, unseen
from .._refusals import Unsupported
from .first_order import FirstOrder, Gradients, last_derivative


class _Pass(FirstOrder):
    """The inputs are x, the two initial states, and the four weights. A GRU has no cell."""

    @staticmethod
    def forward(ctx: FunctionCtx, options: Ref, *inputs: Tensor) -> tuple[Tensor | None, ...]:
        ctx.save_for_backward(*inputs)
        ctx.set_materialize_grads(False)
        x, hidden, cell, *weights = inputs
        steps, (batch, units) = len(x), hidden.shape
        kept = [
            s if s is None else DeviceArray.empty((steps + 1, batch, units)) for s in (hidden, cell)
        ]
        ctx.name, ctx.options = "sb_gru" if cell is None else "sb_lstm", options
        ctx.states = Ref("sb_rnn_states", *kept, DeviceArray.empty((steps, batch, 4 * units)))
        with unseen():
            last = [s if s is None else new_tensor(x, batch, units) for s in (hidden, cell)]
            outputs = new_tensor(x, steps, batch, units), *last
            run(
                ctx.name,
                Ref("sb_rnn_flow", *map(Out, outputs)),
                ctx.states,
                Ref("sb_rnn_flow", x, hidden, cell),
                Ref("sb_rnn_weights", *weights),
                options,
            )
        return outputs

    @staticmethod
    @last_derivative
    def backward(ctx: FunctionCtx, inputs: Sequence[Tensor], *upstream: Tensor | None) -> Gradients:
        with unseen():
            gradients = new_gradients(ctx.needs_input_grad[1:], *inputs)
            run(
                f"{ctx.name}_backward",
                Ref("sb_rnn_flow", *map(Out, gradients[:3])),
                Ref("sb_rnn_weights", *map(Out, gradients[3:])),
                Ref("sb_rnn_flow", *upstream),
                ctx.states,
                inputs[0],
                Ref("sb_rnn_weights", *inputs[3:]),
                ctx.options,
            )
        return None, *gradients


def _stack(
    x: Tensor,
    lengths: Tensor | None,
    initial: Tensor | Sequence[Tensor],
    weights: Sequence[Tensor],
    *options: Any,
) -> tuple[Tensor, ...]:
    """x is [steps, batch, inputs]."""
    has_biases, layers, dropout, training, bidirectional = options
    directions, each = 1 + bidirectional, 4 if has_biases else 2
    if len(weights) != layers * directions * each:
        raise Unsupported("with projections")
    initial = [initial] if torch.is_tensor(initial) else initial
    passes: list[Any] = []
    for layer in range(layers):
        x = torch.dropout(x, dropout, training) if layer else x
        for i in range(layer * directions, (layer + 1) * directions):
            states = (*(s[i] for s in initial), None)[:2]
            own = (*weights[i * each : (i + 1) * each], None, None)[:4]
            settings = Ref("sb_rnn_options", lengths, i % directions == 1)
            passes.append(_Pass.apply(settings, x, *states, *own))
        x = torch.cat([p[0] for p in passes[-2:]], -1) if bidirectional else passes[-1][0]
    return x, *(torch.stack([p[1 + s] for p in passes]) for s in range(len(initial)))


def _of_padded(x: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    *arguments_of_stack, batch_first = arguments
    y, *last = _stack(x.transpose(0, 1) if batch_first else x, None, *arguments_of_stack)
    return y.transpose(0, 1) if batch_first else y, *last


def _of_packed(data: Tensor, batch_sizes: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    present = torch.arange(int(batch_sizes[0]), device="cpu") < batch_sizes[:, None]
    places = present.view(-1).nonzero().view(-1).to(data.device)
    x = data.new_zeros(present.numel(), data.shape[1]).index_add(0, places, data)
    y, *last = _stack(x.unflatten(0, present.shape), present.sum(0).int(), *arguments)
    return y.flatten(0, 1).index_select(0, places), *last


for _name in ("lstm", "gru"):
    replaces(f"{_name}.input")(in_float32(_of_padded))
    replaces(f"{_name}.data")(in_float32(_of_packed))
