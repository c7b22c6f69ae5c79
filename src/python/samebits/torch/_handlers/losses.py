"""Losses: a kernel of the library for the terms, and then its mean or sum."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..._call import Out
from ..._library import lib
from ...errors import ArgumentError
from .._calls import compute, elementwise, new_tensor, run
from .._legacy import HANDLERS, handles, multiply

# PyTorch's reductions have the same values.
EACH, MEAN, SUM = lib.SB_EACH_TERM, lib.SB_MEAN_OF_TERMS, lib.SB_SUM_OF_TERMS


def _reduced(terms: Tensor, reduction: int, weight: Tensor | None = None) -> Tensor:
    terms = terms if weight is None else multiply(terms, weight)
    return terms if reduction == EACH else HANDLERS["mean" if reduction == MEAN else "sum"](terms)


def _divisor(x: Tensor, reduction: int) -> int:
    return max(x.numel(), 1) if reduction == MEAN else 1


def _divided(gradient: Tensor, x: Tensor, reduction: int, weight: Tensor | None = None) -> Tensor:
    gradient = gradient if weight is None else multiply(gradient, weight)
    return elementwise("sb_divide", gradient, x.numel()) if reduction == MEAN else gradient


def _loss(name: str, x: Tensor, target: Tensor, reduction: int = MEAN) -> Tensor:
    return _reduced(elementwise(name, x, target), reduction)


def _bent_loss(
    name: str, x: Tensor, target: Tensor, reduction: int = MEAN, bend: float = 1
) -> Tensor:
    if not (bend > 0 or (bend == 0 and name == "sb_smooth_l1_terms")):
        raise ArgumentError(f"the loss cannot turn linear at {bend}")
    return _reduced(elementwise(name, x, target, scalars=(bend,)), reduction)


def _bent_gradient(
    name: str, dy: Tensor, x: Tensor, target: Tensor, reduction: int, bend: float
) -> Tensor:
    return elementwise(name, dy, x, target, scalars=(bend, 1 / _divisor(x, reduction)))


def _squared_gradient(dy: Tensor, x: Tensor, target: Tensor, reduction: int) -> Tensor:
    factor = 2 / _divisor(x, reduction)
    return elementwise("sb_squared_terms_backward", dy, x, target, scalars=(factor,))


def _soft_margin_gradient(dy: Tensor, x: Tensor, target: Tensor, reduction: int) -> Tensor:
    return _divided(elementwise("sb_soft_margin_terms_backward", dy, x, target), x, reduction)


def _of_probabilities(
    x: Tensor, target: Tensor, weight: Tensor | None = None, reduction: int = MEAN
) -> Tensor:
    if not ((x >= 0) & (x <= 1) & (target >= 0) & (target <= 1)).all():
        raise ArgumentError("all elements of input and target should be between 0 and 1")
    return _reduced(elementwise("sb_probability_terms", x, target), reduction, weight)


def _probability_gradient(
    dy: Tensor, x: Tensor, target: Tensor, weight: Tensor | None = None, reduction: int = MEAN
) -> Tensor:
    gradient = elementwise("sb_probability_terms_backward", dy, x, target)
    return _divided(gradient, x, reduction, weight)


_ALL: dict[str, Callable[..., Any]] = {
    "mse_loss": partial(_loss, "sb_squared_terms"),
    "mse_loss_backward": _squared_gradient,
    "huber_loss": partial(_bent_loss, "sb_huber_terms"),
    "huber_loss_backward": partial(_bent_gradient, "sb_huber_terms_backward"),
    "smooth_l1_loss": partial(_bent_loss, "sb_smooth_l1_terms"),
    "smooth_l1_loss_backward": partial(_bent_gradient, "sb_smooth_l1_terms_backward"),
    "soft_margin_loss": partial(_loss, "sb_soft_margin_terms"),
    "soft_margin_loss_backward": _soft_margin_gradient,
    "binary_cross_entropy": _of_probabilities,
    "binary_cross_entropy_backward": _probability_gradient,
}
HANDLERS.update(_ALL)


@handles("binary_cross_entropy_with_logits")
def _of_logits(
    x: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    positive: Tensor | None = None,
    reduction: int = MEAN,
) -> Tensor:
    if not target.is_floating_point():
        raise ArgumentError(f"the target is {target.dtype}, and must be a float")
    terms = elementwise("sb_logit_terms", x, target, 1 if positive is None else positive)
    return _reduced(terms, reduction, weight)


def _with_rows(x: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    labels = labels.long() if labels.dtype is torch.uint8 else labels
    return (x[None], labels.view(1)) if x.dim() == 1 and labels.numel() == 1 else (x, labels)


@handles("nll_loss_forward", "nll_loss2d_forward")
def _nll(
    x: Tensor, labels: Tensor, weight: Tensor | None, reduction: int, ignore: int
) -> tuple[Tensor, ...]:
    rows, labels = _with_rows(x, labels)
    loss, total = new_tensor(x, *(labels.shape if reduction == EACH else ())), new_tensor(x)
    run("sb_nll_loss", Out(loss), Out(total), rows, labels, weight, ignore, reduction)
    return loss.view(()) if x.dim() == 1 else loss, total


@handles("nll_loss_backward", "nll_loss2d_backward")
def _nll_backward(
    dy: Tensor,
    x: Tensor,
    labels: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore: int,
    total: Tensor,
) -> Tensor:
    dx = new_tensor(x, *x.shape)
    rows, labels = _with_rows(dx, labels)
    dy = dy.reshape(labels.shape if reduction == EACH else ())
    compute("sb_nll_loss_backward", rows, dy, total, labels, weight, ignore, reduction)
    return dx


def _margin(name: str, x: Tensor, reduction: int, *options: Any) -> Tensor:
    """x may lack its axis of rows."""
    rows = torch.atleast_2d(x)
    losses = compute(name, new_tensor(x, len(rows)), rows, *options)
    return _reduced(losses if x.dim() == 2 else losses[0], reduction)


def _margin_gradient(name: str, dy: Tensor, x: Tensor, reduction: int, *options: Any) -> Tensor:
    rows = torch.atleast_2d(x)
    d_losses = dy.reshape(-1).expand(len(rows))
    d_losses = _divided(d_losses, d_losses, reduction)
    return compute(name, new_tensor(x, *rows.shape), d_losses, rows, *options).view(x.shape)


def _hinge_options(
    labels: Tensor, p: int, margin: float, weight: Tensor | None
) -> tuple[Tensor | float | None, ...]:
    if p not in (1, 2):
        raise ArgumentError(f"p is {p}, and must be 1 or 2")
    return torch.atleast_1d(labels), weight, margin, p == 2


@handles("multi_margin_loss")
def _multi_margin(
    x: Tensor,
    labels: Tensor,
    p: int = 1,
    margin: float = 1,
    weight: Tensor | None = None,
    reduction: int = MEAN,
) -> Tensor:
    return _margin("sb_margin_loss", x, reduction, *_hinge_options(labels, p, margin, weight))


@handles("multi_margin_loss_backward")
def _multi_margin_backward(
    dy: Tensor,
    x: Tensor,
    labels: Tensor,
    p: int,
    margin: float,
    weight: Tensor | None = None,
    reduction: int = MEAN,
) -> Tensor:
    options = _hinge_options(labels, p, margin, weight)
    return _margin_gradient("sb_margin_loss_backward", dy, x, reduction, *options)


def _label_lists(x: Tensor, labels: Tensor) -> Tensor:
    """Without the columns that no row reaches, for each of which the op would go through x."""
    rows, lists = torch.atleast_2d(x, labels)
    if rows.shape != lists.shape:
        raise ArgumentError(f"{list(x.shape)} and its labels must have one shape")
    return lists[:, : int(((lists < 0).cumsum(1) == 0).any(0).sum())]


@handles("multilabel_margin_loss_forward")
def _multilabel_margin(x: Tensor, labels: Tensor, reduction: int) -> tuple[Tensor, ...]:
    """PyTorch's second result is for the backward pass, which does not need it."""
    loss = _margin("sb_multilabel_margin_loss", x, reduction, _label_lists(x, labels))
    return loss, x.new_zeros(labels.shape)


@handles("multilabel_margin_loss_backward")
def _multilabel_margin_backward(
    dy: Tensor, x: Tensor, labels: Tensor, reduction: int, unused: Tensor
) -> Tensor:
    lists = _label_lists(x, labels)
    return _margin_gradient("sb_multilabel_margin_loss_backward", dy, x, reduction, lists)


def _ctc_inputs(
    x: Tensor, labels: Tensor, frame_counts: Sequence[int], label_counts: Sequence[int], blank: int
) -> tuple[Tensor | float, ...]:
    """The labels have a row for each sample, or lie in one. Their padding becomes blanks."""
    counts = [
        torch.as_tensor(n, dtype=torch.int64, device="cpu") for n in (frame_counts, label_counts)
    ]
    frames, lengths = counts
    room = len(labels) if labels.dim() == 1 else labels.shape[1]
    needed = lengths.sum() if labels.dim() == 1 else lengths.max()
    if frames.max() > len(x) or needed > room or min(frames.min(), lengths.min()) < 0:
        raise ArgumentError(
            f"the lengths do not fit {list(x.shape)} and labels {list(labels.shape)}"
        )
    places = torch.arange(int(lengths.max()), device="cpu")
    is_padding = places >= lengths[:, None]
    if labels.dim() == 1:
        labels = labels[
            ((lengths.cumsum(0) - lengths)[:, None] + places).masked_fill(is_padding, 0)
        ]
    labels = labels[:, : len(places)].masked_fill(is_padding.to(labels.device), blank)
    return x, labels, *counts, blank


@handles("_ctc_loss")
def _ctc(
    x: Tensor,
    labels: Tensor,
    frames: Sequence[int],
    lengths: Sequence[int],
    blank: int = 0,
    zero_infinity: bool = False,
) -> tuple[Tensor, ...]:
    """PyTorch's second result is for the backward pass, which does not need it."""
    inputs = _ctc_inputs(x, labels, frames, lengths, blank)
    return compute("sb_ctc_loss", new_tensor(x, x.shape[1]), *inputs), new_tensor(x, 0)


@handles("_ctc_loss_backward")
def _ctc_backward(
    d_loss: Tensor,
    x: Tensor,
    labels: Tensor,
    frames: Sequence[int],
    lengths: Sequence[int],
    *rest: Any,
) -> Tensor:
    loss, _, blank, zero_infinity = (*rest, False)[:4]
    inputs = _ctc_inputs(x, labels, frames, lengths, blank)
    dx = compute("sb_ctc_loss_backward", new_tensor(x, *x.shape), d_loss, *inputs)
    return dx.masked_fill((loss == torch.inf)[:, None], 0) if zero_infinity else dx  # type: ignore[index]
