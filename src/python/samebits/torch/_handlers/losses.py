"""Handles the hinge losses over classes, and connectionist temporal classification (CTC)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..._library import lib
from .._calls import compute, new_tensor, require

# PyTorch's reductions have the same values.
EACH: int = lib.SB_EACH_TERM
MEAN: int = lib.SB_MEAN_OF_TERMS

Lengths = Sequence[int] | Tensor


def _as_rows(x: Tensor) -> Tensor:
    return x if x.dim() > 1 else x.reshape(1, x.numel())


def _hinge_loss(name: str, x: Tensor, reduction: int, *options: object) -> Tensor:
    """Runs an op that gives a loss for each row of x, which may lack its axis of rows."""
    rows = _as_rows(x)
    losses = compute(name, new_tensor(x, len(rows)), rows, *options)
    if reduction == EACH:
        return losses if x.dim() == 2 else losses[0]
    return losses.mean() if reduction == MEAN else losses.sum()


def _hinge_gradient(name: str, dy: Tensor, x: Tensor, reduction: int, *options: object) -> Tensor:
    rows = _as_rows(x)
    d_losses = dy.reshape(-1).expand(len(rows))
    d_losses = d_losses / len(rows) if reduction == MEAN else d_losses
    return compute(name, new_tensor(x, *rows.shape), d_losses, rows, *options).view(x.shape)


def _margin_options(
    target: Tensor, p: float, margin: float, weight: Tensor | None
) -> tuple[object, ...]:
    require(p in (1, 2), f"p is {p}, and must be 1 or 2")
    return target if target.dim() else target[None], weight, margin, p == 2


def multi_margin_loss(
    x: Tensor,
    target: Tensor,
    p: float = 1,
    margin: float = 1,
    weight: Tensor | None = None,
    reduction: int = MEAN,
) -> Tensor:
    return _hinge_loss("sb_margin_loss", x, reduction, *_margin_options(target, p, margin, weight))


def multi_margin_loss_backward(
    dy: Tensor,
    x: Tensor,
    target: Tensor,
    p: float,
    margin: float,
    weight: Tensor | None = None,
    reduction: int = MEAN,
) -> Tensor:
    options = _margin_options(target, p, margin, weight)
    return _hinge_gradient("sb_margin_loss_backward", dy, x, reduction, *options)


def _label_lists(x: Tensor, target: Tensor) -> Tensor:
    """Drops the columns that no row reaches, for each of which the op would go through x."""
    lists = _as_rows(target)
    require(_as_rows(x).shape == lists.shape, f"{list(x.shape)} and its labels must have one shape")
    return lists[:, : int(((lists < 0).cumsum(1) == 0).any(0).sum())]


def multilabel_margin_loss_forward(
    x: Tensor, target: Tensor, reduction: int
) -> tuple[Tensor, Tensor]:
    """PyTorch's second result is for the backward pass, which does not need it."""
    loss = _hinge_loss("sb_multilabel_margin_loss", x, reduction, _label_lists(x, target))
    return loss, x.new_zeros(target.shape)


def multilabel_margin_loss_backward(
    dy: Tensor, x: Tensor, target: Tensor, reduction: int, is_target: Tensor
) -> Tensor:
    lists = _label_lists(x, target)
    return _hinge_gradient("sb_multilabel_margin_loss_backward", dy, x, reduction, lists)


def _ctc_inputs(
    log_probs: Tensor, targets: Tensor, input_lengths: Lengths, target_lengths: Lengths, blank: int
) -> tuple[object, ...]:
    """The targets have a row for each sample, or lie in one. Their padding becomes blanks."""
    frames, lengths = (
        torch.as_tensor(n, dtype=torch.int64, device="cpu") for n in (input_lengths, target_lengths)
    )
    room = len(targets) if targets.dim() == 1 else targets.shape[1]
    needed = lengths.sum() if targets.dim() == 1 else lengths.max()
    require(
        (frames >= 0) & (frames <= len(log_probs)) & (lengths >= 0) & (needed <= room),
        f"the lengths do not fit {list(log_probs.shape)} and labels {list(targets.shape)}",
    )
    columns = torch.arange(int(lengths.max()), device="cpu")
    is_padding = columns >= lengths[:, None]
    if targets.dim() == 1:
        starts = lengths.cumsum(0) - lengths
        targets = targets[(starts[:, None] + columns).masked_fill(is_padding, 0)]
    labels = targets[:, : len(columns)].masked_fill(is_padding.to(targets.device), blank)
    return log_probs, labels, frames, lengths, blank


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    zero_infinity: bool = False,
) -> tuple[Tensor, Tensor]:
    """PyTorch's second result is for the backward pass, which does not need it."""
    inputs = _ctc_inputs(log_probs, targets, input_lengths, target_lengths, blank)
    losses = compute("sb_ctc_loss", new_tensor(log_probs, log_probs.shape[1]), *inputs)
    return losses, new_tensor(log_probs, 0)


def ctc_loss_backward(
    dy: Tensor,
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    neg_log_likelihood: Tensor,
    log_alpha: Tensor,
    blank: int,
    zero_infinity: bool = False,
) -> Tensor:
    inputs = _ctc_inputs(log_probs, targets, input_lengths, target_lengths, blank)
    dx = compute("sb_ctc_loss_backward", new_tensor(log_probs, *log_probs.shape), dy, *inputs)
    return dx.masked_fill((neg_log_likelihood == torch.inf)[:, None], 0) if zero_infinity else dx
