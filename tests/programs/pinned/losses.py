"""Losses, under each reduction."""

import torch
import torch.nn.functional as F

from .inputs import constant, flags, integers, positive, probabilities, real
from .torch_case import case

X, CHANCES, LABELS = real(67, 19), probabilities(67, 19), integers(19, 67)
CLASS_WEIGHTS = constant(positive(19))
MAPS, MAP_LABELS = real(3, 19, 5, 7), integers(19, 3, 5, 7)


def loss(name, function, *inputs, **options):
    for reduction in ("mean", "sum", "none"):
        case(f"{name}/{reduction}", function, *inputs, **options, reduction=reduction)


def with_signs(function):
    """Its last input is flags, which become 1 and -1."""

    def call(*inputs, **options):
        return function(*inputs[:-1], torch.where(inputs[-1], 1.0, -1.0), **options)

    return call


def with_positive_weights(x, targets, weights, **options):
    return F.binary_cross_entropy_with_logits(x, targets, pos_weight=weights, **options)


for name, function in {"cross_entropy": F.cross_entropy, "nll_loss": F.nll_loss}.items():
    loss(name, function, X, LABELS)
    loss(f"{name}/weights", function, X, LABELS, CLASS_WEIGHTS, ignore_index=3)
    loss(f"{name}/ignored", function, X, LABELS, ignore_index=3)
    loss(f"{name}/maps", function, MAPS, MAP_LABELS)
    loss(f"{name}/maps/weights", function, MAPS, MAP_LABELS, CLASS_WEIGHTS, ignore_index=3)
    case(f"{name}/one-row", function, real(19), integers(19))
loss("cross_entropy/smoothed", F.cross_entropy, X, LABELS, label_smoothing=0.1)
loss(
    "cross_entropy/smoothed/weights", F.cross_entropy, X, LABELS, CLASS_WEIGHTS, label_smoothing=0.1
)
loss("cross_entropy/probabilities", F.cross_entropy, X, CHANCES)

loss("mse_loss", F.mse_loss, X, X)
loss("l1_loss", F.l1_loss, X, X)
loss("huber_loss", F.huber_loss, X, X)
loss("huber_loss/delta", F.huber_loss, X, X, delta=0.3)
loss("smooth_l1_loss", F.smooth_l1_loss, X, X)
loss("smooth_l1_loss/beta", F.smooth_l1_loss, X, X, beta=0.3)
loss("binary_cross_entropy", F.binary_cross_entropy, CHANCES, CHANCES)
loss("binary_cross_entropy/weights", F.binary_cross_entropy, CHANCES, CHANCES, CLASS_WEIGHTS)
loss("with_logits", F.binary_cross_entropy_with_logits, X, CHANCES)
loss("with_logits/weights", F.binary_cross_entropy_with_logits, X, CHANCES, CLASS_WEIGHTS)
loss("with_logits/positive-weights", with_positive_weights, X, CHANCES, CLASS_WEIGHTS)
loss("soft_margin_loss", with_signs(F.soft_margin_loss), X, flags(67, 19))
loss("multilabel_soft_margin_loss", F.multilabel_soft_margin_loss, X, CHANCES)
loss("hinge_embedding_loss", with_signs(F.hinge_embedding_loss), X, flags(67, 19))
loss("margin_ranking_loss", with_signs(F.margin_ranking_loss), X, X, flags(67, 19), margin=0.3)
loss("cosine_embedding_loss", with_signs(F.cosine_embedding_loss), X, X, flags(67), margin=0.1)
loss("triplet_margin_loss", F.triplet_margin_loss, X, X, X, swap=True)
loss("poisson_nll_loss", F.poisson_nll_loss, X, positive(67, 19))
loss("gaussian_nll_loss", F.gaussian_nll_loss, X, X, positive(67, 19))
for reduction in ("batchmean", "sum", "none"):
    case(f"kl_div/{reduction}", F.kl_div, X, CHANCES, reduction=reduction)
    case(f"kl_div/log-target/{reduction}", F.kl_div, X, X, reduction=reduction, log_target=True)


def in_float64(function):
    def call(*inputs, **options):
        return function(*(x.double() if x.is_floating_point() else x for x in inputs), **options)

    return call


for name, inputs, options in (
    ("mse_loss", (X, X), {}),
    ("huber_loss", (X, X), {"delta": 0.3}),
    ("smooth_l1_loss", (X, X), {"beta": 0.3}),
    ("soft_margin_loss", (X, constant(X)), {}),
    ("binary_cross_entropy", (CHANCES, constant(CHANCES), CLASS_WEIGHTS), {}),
    ("binary_cross_entropy_with_logits", (X, constant(CHANCES)), {}),
    ("nll_loss", (MAPS, MAP_LABELS, CLASS_WEIGHTS), {"ignore_index": 3}),
):
    case(f"{name}/in-float64", in_float64(getattr(F, name)), *inputs, **options)
