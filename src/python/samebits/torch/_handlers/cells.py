"""Spells out one step of each recurrent layer. PyTorch has one formula for the cpu and another for
all other devices, and these follow the first. Nothing is added in place, since vmap can give a
batch axis to the second term alone."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import linear

from ...errors import ArgumentError


def check_state(state: Tensor, batch: int, width: int) -> None:
    """Refuses a state that would broadcast."""
    if state.shape != (batch, width):
        raise ArgumentError(f"a state has shape {list(state.shape)}, and needs {[batch, width]}")


def _from_hidden(x: Tensor, hidden: Tensor, w_hh: Tensor, b_hh: Tensor | None) -> Tensor:
    """Returns the hidden state's share of the gates, which is [batch, gates * units]."""
    if x.dim() != 2:
        raise ArgumentError(f"the input has shape {list(x.shape)}, and must be [batch, inputs]")
    check_state(hidden, x.shape[0], w_hh.shape[-1])
    return linear(hidden, w_hh, b_hh)


def lstm_cell(
    x: Tensor,
    hx: Sequence[Tensor],
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor | None = None,
    b_hh: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    hidden, cell = hx
    i, f, g, o = (_from_hidden(x, hidden, w_hh, b_hh) + linear(x, w_ih, b_ih)).chunk(4, 1)
    check_state(cell, *f.shape)
    i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
    cell = f * cell + i * g
    return o * cell.tanh(), cell


def gru_cell(
    x: Tensor,
    hx: Tensor,
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor | None = None,
    b_hh: Tensor | None = None,
) -> Tensor:
    from_x = linear(x, w_ih, b_ih).chunk(3, -1)
    h_reset, h_update, h_new = _from_hidden(x, hx, w_hh, b_hh).chunk(3, 1)
    x_reset, x_update, x_new = from_x
    reset, update = (h_reset + x_reset).sigmoid(), (h_update + x_update).sigmoid()
    new = (x_new + h_new * reset).tanh()
    return (hx - new) * update + new


def rnn_tanh_cell(
    x: Tensor,
    hx: Tensor,
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor | None = None,
    b_hh: Tensor | None = None,
) -> Tensor:
    return torch.tanh(_from_hidden(x, hx, w_hh, b_hh) + linear(x, w_ih, b_ih))


def rnn_relu_cell(
    x: Tensor,
    hx: Tensor,
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor | None = None,
    b_hh: Tensor | None = None,
) -> Tensor:
    return torch.relu(_from_hidden(x, hx, w_hh, b_hh) + linear(x, w_ih, b_ih))
