"""nn.RNN, nn.LSTMCell and nn.GRUCell, op by op. PyTorch has one formula for the cpu and another
for all other devices, and these follow the first."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from ...errors import ArgumentError
from .._legacy import replaces


def _check_state(x: Tensor, *states: Tensor) -> None:
    if any(len(state) != len(x) or state.shape != states[0].shape for state in states):
        shapes = [list(state.shape) for state in states]
        raise ArgumentError(f"the input has a batch of {len(x)}, and the state is {shapes}")


@replaces("lstm_cell")
def _lstm_cell(
    x: Tensor,
    state: Sequence[Tensor],
    w_x: Tensor,
    w_h: Tensor,
    b_x: Tensor | None = None,
    b_h: Tensor | None = None,
) -> tuple[Tensor, ...]:
    hidden, cell = state
    _check_state(x, hidden, cell)
    i, f, g, o = linear(hidden, w_h, b_h).add_(linear(x, w_x, b_x)).chunk(4, 1)
    i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
    cell = (f * cell).add_(i * g)
    return o * cell.tanh(), cell


@replaces("gru_cell")
def _gru_cell(
    x: Tensor,
    hidden: Tensor,
    w_x: Tensor,
    w_h: Tensor,
    b_x: Tensor | None = None,
    b_h: Tensor | None = None,
) -> Tensor:
    _check_state(x, hidden)
    x_reset, x_update, x_new = linear(x, w_x, b_x).chunk(3, 1)
    h_reset, h_update, h_new = linear(hidden, w_h, b_h).chunk(3, 1)
    reset, update = (h_reset + x_reset).sigmoid(), (h_update + x_update).sigmoid()
    new = (x_new + h_new * reset).tanh()
    return (hidden - new) * update + new


def _walk(
    step: Callable[..., Any], inputs: Sequence[Tensor], initial: Tensor
) -> tuple[list[Any], Any]:
    """Each step's state, and each row's last. Packed steps lose rows, or in reverse gain some."""
    hidden = initial if len(initial) == len(inputs[0]) else initial[: len(inputs[0])]
    states, ended = [], []
    for x in inputs:
        if len(x) < len(hidden):
            ended.append(hidden[len(x) :])
            hidden = hidden[: len(x)]
        elif len(x) > len(hidden):
            hidden = torch.cat([hidden, initial[len(hidden) : len(x)]])
        hidden = step(x, hidden)
        states.append(hidden)
    return states, torch.cat([hidden, *reversed(ended)]) if ended else hidden


def _stack(
    activation: Any,
    x: Tensor,
    sizes: Sequence[int] | None,
    initial: Tensor,
    weights: Sequence[Tensor],
    *options: Any,
) -> tuple[Tensor, ...]:
    """x is [steps, batch, inputs], or packed with these batch sizes."""
    has_biases, layers, dropout, training, bidirectional = options
    directions, each = 1 + bidirectional, 4 if has_biases else 2
    initial, last = initial.unbind(), []

    def step(w_h: Tensor, b_h: Tensor | None, x: Tensor, hidden: Tensor) -> Tensor:
        return activation(linear(hidden, w_h, b_h).add_(x))

    if not len(x):
        raise ArgumentError("the sequence has no steps")
    for layer in range(layers):
        x = torch.dropout(x, dropout, training) if layer else x
        outputs = []
        for i in range(layer * directions, (layer + 1) * directions):
            w_x, w_h, b_x, b_h = (*weights[i * each : (i + 1) * each], None, None)[:4]
            inputs, order = linear(x, w_x, b_x), -1 if i % directions else 1
            steps = inputs.unbind() if sizes is None else inputs.split(sizes)
            states, hidden = _walk(partial(step, w_h, b_h), steps[::order], initial[i])
            outputs.append((torch.stack if sizes is None else torch.cat)(states[::order]))
            last.append(hidden)
        x = torch.cat(outputs, -1) if bidirectional else outputs[0]
    return x, torch.stack(last)


def _of_padded(activation: Any, x: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    *others, batch_first = arguments
    y, last = _stack(activation, x.transpose(0, 1) if batch_first else x, None, *others)
    return y.transpose(0, 1) if batch_first else y, last


def _of_packed(
    activation: Any, data: Tensor, batch_sizes: Tensor, *arguments: Any
) -> tuple[Tensor, ...]:
    return _stack(activation, data, batch_sizes.tolist(), *arguments)


for _name in ("tanh", "relu"):
    replaces(f"rnn_{_name}.input")(partial(_of_padded, getattr(torch, _name)))
    replaces(f"rnn_{_name}.data")(partial(_of_packed, getattr(torch, _name)))
