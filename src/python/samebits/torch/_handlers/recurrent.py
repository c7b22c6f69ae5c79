"""Runs nn.LSTM, nn.GRU and nn.RNN, one layer and direction at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import linear

from ...errors import ArgumentError
from .._gate.precision import in_float32
from . import cells, recurrent_layer

Activation = Callable[[Tensor], Tensor]


class _Options(NamedTuple):
    """Holds the arguments that follow the hidden state in all of PyTorch's recurrent ops."""

    params: Sequence[Tensor]
    has_biases: bool
    num_layers: int
    dropout: float
    train: bool
    bidirectional: bool


class _Pass(NamedTuple):
    """Describes one layer in one direction."""

    state_index: int
    reverse: bool
    w_ih: Tensor
    w_hh: Tensor
    b_ih: Tensor | None
    b_hh: Tensor | None
    w_hr: Tensor | None  # an LSTM's projection


# Returns a pass's output, and then its last states.
_RunPass = Callable[[Tensor, _Pass], Sequence[Tensor]]


def _passes(options: _Options, states: Sequence[Tensor]) -> list[_Pass]:
    directions = 1 + options.bidirectional
    count, weights = options.num_layers * directions, 4 if options.has_biases else 2
    is_projected = len(states) == 2 and len(options.params) == count * (weights + 1)
    each = weights + is_projected
    fits = all(state.dim() == 3 and state.shape[0] == count for state in states)
    if count < 1 or len(options.params) != count * each or not fits:
        raise ArgumentError(
            f"{count} layers and directions do not suit {len(options.params)} parameters, and "
            f"states of the shapes {[list(state.shape) for state in states]}"
        )
    passes = []
    for i in range(count):
        w_ih, w_hh, *others = options.params[i * each : (i + 1) * each]
        b_ih, b_hh = others[:2] if options.has_biases else (None, None)
        w_hr = others[-1] if is_projected else None
        passes.append(_Pass(i, i % directions == 1, w_ih, w_hh, b_ih, b_hh, w_hr))
    return passes


def _stack(
    run_pass: _RunPass, x: Tensor, states: Sequence[Tensor], options: _Options
) -> tuple[Tensor, ...]:
    if x.shape[0] == 0:
        raise ArgumentError("the sequence has no steps")
    passes, directions = _passes(options, states), 1 + options.bidirectional
    last_states: list[Sequence[Tensor]] = []
    for first in range(0, len(passes), directions):
        x = torch.dropout(x, options.dropout, options.train) if first else x
        results = [run_pass(x, one) for one in passes[first : first + directions]]
        x = torch.cat([r[0] for r in results], -1) if options.bidirectional else results[0][0]
        last_states += [r[1:] for r in results]
    return x, *map(torch.stack, zip(*last_states, strict=True))


def _of_padded(
    run_pass: _RunPass, x: Tensor, states: Sequence[Tensor], arguments: Sequence[Any]
) -> tuple[Tensor, ...]:
    *options, batch_first = arguments
    y, *last = _stack(run_pass, x.transpose(0, 1) if batch_first else x, states, _Options(*options))
    return y.transpose(0, 1) if batch_first else y, *last


# ---- LSTM and GRU ----


def _gated_pass(
    states: Sequence[Tensor], lengths: Tensor | None, x: Tensor, one: _Pass
) -> list[Tensor]:
    hidden = states[0][one.state_index]
    cell = states[1][one.state_index] if len(states) == 2 else None
    layer = recurrent_layer.Operands(
        x, hidden, cell, one.w_ih, one.w_hh, one.b_ih, one.b_hh, lengths, one.reverse
    )
    if one.w_hr is None:
        results = recurrent_layer.run(layer)
    else:
        results = recurrent_layer.spelt_out(layer, one.w_hr)
    return [y for y in results if y is not None]


def _as_list(hx: Tensor | Sequence[Tensor]) -> Sequence[Tensor]:
    if isinstance(hx, Tensor):
        return [hx]
    if len(hx) != 2:
        raise ArgumentError(f"an LSTM takes two states, and has {len(hx)}")
    return hx


@in_float32
def gated(x: Tensor, hx: Tensor | Sequence[Tensor], *arguments: Any) -> tuple[Tensor, ...]:
    states = _as_list(hx)
    return _of_padded(partial(_gated_pass, states, None), x, states, arguments)


@in_float32
def gated_packed(
    data: Tensor, batch_sizes: Tensor, hx: Tensor | Sequence[Tensor], *options: Any
) -> tuple[Tensor, ...]:
    """Pads the sequences, and gives the layers their lengths."""
    states = _as_list(hx)
    is_present = torch.arange(int(batch_sizes[0]), device="cpu") < batch_sizes[:, None]
    rows = is_present.view(-1).nonzero().view(-1).to(data.device)
    x = data.new_zeros(is_present.numel(), data.shape[1]).index_add(0, rows, data)
    run_pass = partial(_gated_pass, states, is_present.sum(0).int())
    y, *last = _stack(run_pass, x.unflatten(0, is_present.shape), states, _Options(*options))
    return y.flatten(0, 1).index_select(0, rows), *last


# ---- RNN, op by op ----


def _walk(
    activation: Activation, inputs: Sequence[Tensor], initial: Tensor, one: _Pass
) -> tuple[list[Tensor], Tensor]:
    """Returns each step's state and each row's last. Packed steps lose rows, or in reverse gain
    some."""
    rows = inputs[0].shape[0]
    hidden = initial if initial.shape[0] == rows else initial[:rows]
    states, ended = [], []
    for x in inputs:
        rows, rows_before = x.shape[0], hidden.shape[0]
        if rows < rows_before:
            ended.append(hidden[rows:])
            hidden = hidden[:rows]
        elif rows > rows_before:
            hidden = torch.cat([hidden, initial[rows_before:rows]])
        hidden = activation(linear(hidden, one.w_hh, one.b_hh) + x)
        states.append(hidden)
    return states, torch.cat([hidden, *reversed(ended)]) if ended else hidden


def _plain_pass(
    activation: Activation,
    initial: Sequence[Tensor],
    batch_sizes: list[int] | None,
    x: Tensor,
    one: _Pass,
) -> tuple[Tensor, Tensor]:
    """x is [steps, batch, inputs], or is packed with these batch sizes."""
    inputs, order = linear(x, one.w_ih, one.b_ih), -1 if one.reverse else 1
    steps = inputs.unbind() if batch_sizes is None else inputs.split_with_sizes(batch_sizes)
    cells.check_state(initial[one.state_index], steps[0].shape[0], one.w_hh.shape[-1])
    states, last = _walk(activation, steps[::order], initial[one.state_index], one)
    return torch.stack(states[::order]) if batch_sizes is None else torch.cat(states[::order]), last


def _plain(
    activation: Activation, x: Tensor, hx: Tensor, arguments: Sequence[Any]
) -> tuple[Tensor, ...]:
    return _of_padded(partial(_plain_pass, activation, hx.unbind(), None), x, [hx], arguments)


def _plain_packed(
    activation: Activation, data: Tensor, batch_sizes: Tensor, hx: Tensor, options: Sequence[Any]
) -> tuple[Tensor, ...]:
    run_pass = partial(_plain_pass, activation, hx.unbind(), batch_sizes.tolist())
    return _stack(run_pass, data, [hx], _Options(*options))


def rnn_tanh(x: Tensor, hx: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    return _plain(torch.tanh, x, hx, arguments)


def rnn_relu(x: Tensor, hx: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    return _plain(torch.relu, x, hx, arguments)


def rnn_tanh_packed(
    data: Tensor, batch_sizes: Tensor, hx: Tensor, *options: Any
) -> tuple[Tensor, ...]:
    return _plain_packed(torch.tanh, data, batch_sizes, hx, options)


def rnn_relu_packed(
    data: Tensor, batch_sizes: Tensor, hx: Tensor, *options: Any
) -> tuple[Tensor, ...]:
    return _plain_packed(torch.relu, data, batch_sizes, hx, options)
