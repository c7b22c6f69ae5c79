"""nn.LSTM and nn.GRU, a layer and a direction at a time. What the backward pass needs stays on
the device."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd.function import once_differentiable

from .._call import Out, Ref, run
from ..array import DeviceArray
from ._dispatch import Unsupported, fresh, host, replaces, tensor, unseen


class _Pass(torch.autograd.Function):
    """The inputs are x, the two initial states, and the four weights. A GRU has no cell."""

    @staticmethod
    def forward(ctx: Any, reverse: bool, *inputs: Any) -> Any:
        ctx.save_for_backward(*inputs)
        ctx.set_materialize_grads(False)
        with unseen():
            x, hidden, cell, *weights = map(host, inputs)
            steps, (batch, units) = len(x), hidden.shape
            kept = [
                s if s is None else DeviceArray.empty((steps + 1, batch, units))
                for s in (hidden, cell)
            ]
            ctx.name = "sb_gru" if cell is None else "sb_lstm"
            ctx.states = Ref("sb_rnn_states", *kept, DeviceArray.empty((steps, batch, 4 * units)))
            ctx.options = Ref("sb_rnn_options", None, reverse)
            outputs = [
                fresh(steps, batch, units),
                *(s if s is None else fresh(batch, units) for s in (hidden, cell)),
            ]
            flows = Ref("sb_rnn_flow", *map(Out, outputs)), Ref("sb_rnn_flow", x, hidden, cell)
            run(
                ctx.name,
                flows[0],
                ctx.states,
                flows[1],
                Ref("sb_rnn_weights", *weights),
                ctx.options,
            )
            return tuple(map(tensor, outputs))

    @staticmethod
    @once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, *upstream: Any) -> Any:
        inputs = ctx.saved_tensors
        with unseen():
            wanted = zip(inputs, ctx.needs_input_grad[1:], strict=True)
            gradients = [fresh(*x.shape) if needed else None for x, needed in wanted]
            run(
                f"{ctx.name}_backward",
                Ref("sb_rnn_flow", *map(Out, gradients[:3])),
                Ref("sb_rnn_weights", *map(Out, gradients[3:])),
                Ref("sb_rnn_flow", *map(host, upstream)),
                ctx.states,
                host(inputs[0]),
                Ref("sb_rnn_weights", *map(host, inputs[3:])),
                ctx.options,
            )
            return None, *map(tensor, gradients)


def _stack(x: Any, initial: Sequence[Any], weights: Sequence[Any], *options: Any) -> Any:
    has_biases, layers, dropout, training, bidirectional, batch_first = options
    directions, each = 1 + bidirectional, 4 if has_biases else 2
    if len(weights) != layers * directions * each:
        raise Unsupported("with projections")
    x = x.transpose(0, 1) if batch_first else x
    passes: list[Any] = []
    for layer in range(layers):
        x = torch.dropout(x, dropout, training) if layer else x
        for i in range(layer * directions, (layer + 1) * directions):
            states = (*(s[i] for s in initial), None)[:2]
            own = (*weights[i * each : (i + 1) * each], None, None)[:4]
            passes.append(_Pass.apply(i % directions == 1, x, *states, *own))
        x = torch.cat([p[0] for p in passes[-2:]], -1) if bidirectional else passes[-1][0]
    last = (torch.stack([p[1 + s] for p in passes]) for s in range(len(initial)))
    return x.transpose(0, 1) if batch_first else x, *last


replaces("lstm.input")(_stack)
replaces("gru.input")(lambda x, hidden, *rest: _stack(x, [hidden], *rest))
