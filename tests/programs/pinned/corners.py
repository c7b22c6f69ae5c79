"""Where a fused kernel, or another version of PyTorch, could part from the released formula."""

from dataclasses import replace
from functools import partial

import torch
import torch.nn.functional as F
from torch import nn

from .inputs import edges, flags, integers, positive, probabilities, real, tied
from .torch_case import NEWEST_ONLY, case, layer

EDGES, TIED, IMAGES = replace(edges(), has_gradient=True), tied(7, 37), real(2, 3, 7, 9)

for name in (
    "leaky_relu",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "softplus",
    "mish",
    "logsigmoid",
):
    case(f"{name}/edges", getattr(F, name), EDGES)
case("logit/edges", torch.logit, EDGES)
case("logit/eps/edges", torch.logit, EDGES, eps=0.1)
case("frac/edges", torch.frac, EDGES)


def in_pairs(function, a, b, **options):
    return function(*torch.broadcast_tensors(a[:, None], b), **options)


for name in ("mse_loss", "huber_loss", "smooth_l1_loss"):
    case(f"{name}/edges", partial(in_pairs, getattr(F, name)), EDGES, EDGES, reduction="none")
soft_margin = partial(in_pairs, F.soft_margin_loss)
case("soft_margin_loss/edges", soft_margin, EDGES, edges(), reduction="none")
with_logits = partial(in_pairs, F.binary_cross_entropy_with_logits)
case("with_logits/edges", with_logits, EDGES, EDGES, reduction="none")
case("xlogy/edges", partial(in_pairs, torch.xlogy), EDGES, EDGES)
case("prelu/edges", lambda x, slope: F.prelu(x[:, None].expand(-1, 15), slope), EDGES, EDGES)
case("glu/edges", partial(in_pairs, lambda a, b: F.glu(torch.cat([a, b], 1))), EDGES, EDGES)
case(
    "binary_cross_entropy/certain",
    lambda x, target: F.binary_cross_entropy(x.float(), target, reduction="none"),
    flags(37),
    probabilities(37),
)
case("nll_loss/edges", F.nll_loss, EDGES, integers(15))
case("nll_loss/all-ignored", F.nll_loss, real(5, 1), integers(1, 5), ignore_index=0)


def in_bfloat16(function, x):
    return function(x.bfloat16()).float()


for name, function in {
    "hardswish": F.hardswish,
    "leaky_relu": lambda x: F.leaky_relu(x.clone(), inplace=True),
    "mse_loss": lambda x: F.mse_loss(x, x.detach().flip(0)),
    "pad": partial(F.pad, pad=(4, 3, 4, 3), mode="replicate"),
    "nearest": partial(F.interpolate, scale_factor=2.3),
    "bilinear": partial(F.interpolate, scale_factor=2.3, mode="bilinear"),
}.items():
    case(f"bfloat16/{name}", partial(in_bfloat16, function), IMAGES)


def among_other_uses(resize, x):
    return x.sin(), resize(x), x.cos()


def with_gradient_penalty(resize, x):
    return torch.autograd.grad(resize(x.sin()).tanh().sum(), x, create_graph=True)


def for_each_image(resize, x):
    return torch.func.vmap(torch.func.grad(lambda one: resize(one[None]).tanh().sum()))(x.detach())


for mode in ("nearest", "bilinear", "bicubic"):
    resize = partial(F.interpolate, size=(16, 5), mode=mode)
    for use in (among_other_uses, with_gradient_penalty, for_each_image):
        case(f"interpolate/{mode}/{use.__name__}", partial(use, resize), IMAGES)
    case(f"interpolate/{mode}/bytes", lambda x, f=resize: f(x.byte()), integers(256, 2, 3, 7, 9))
    case(f"interpolate/{mode}/one-pixel", resize, real(2, 3, 1, 1))
    case(f"interpolate/{mode}/inference", torch.inference_mode()(resize), IMAGES)
    case(f"interpolate/{mode}/edges", lambda x, f=resize: f(x.view(1, 1, 3, 5)), EDGES)
for mode in ("reflect", "replicate"):
    pad = partial(F.pad, pad=(-2, 5, 3, -1), mode=mode)
    case(f"pad/{mode}/cropping", pad, real(3, 7, 9))
    case(f"pad/{mode}/with_gradient_penalty", partial(with_gradient_penalty, pad), IMAGES)
layer("group_norm/power-of-two", partial(nn.GroupNorm, 2, 6), real(5, 6, 4, 8))
layer("group_norm/rows", partial(nn.GroupNorm, 2, 6), real(37, 6))

case("clamp/tensors/ties", torch.clamp, TIED, TIED, TIED)
case("clamp/tensors/low/ties", torch.clamp, TIED, tied(37))
case("clamp/tensors/high/ties", lambda x, high: x.clamp(max=high), TIED, tied(37))
case("clamp/in-place/ties", lambda x: (x * 1)[1:].clamp_(-1, 2), TIED)
for name in ("clamp_min", "clamp_max"):
    case(f"{name}/ties", getattr(torch, name), TIED, **{name.removeprefix("clamp_"): 1})
    case(f"{name}/tensors/ties", getattr(torch, name), TIED, TIED)
case("aminmax/one-used", lambda x: x.aminmax(dim=1).max, TIED)
case("trace/tall", torch.trace, real(9, 3))
case("combinations", torch.combinations, positive(5), r=4, with_replacement=True)
case("init/trunc_normal/narrow", lambda: nn.init.trunc_normal_(torch.empty(99), a=1.3, b=2))


# PyTorch chooses these formulas by whether a dispatch mode is active.
case(
    "masked_fill/value",
    lambda x, mask, value: x.masked_fill(mask, value[0]),
    real(37, 41),
    flags(37, 41),
    real(1),
)
case(
    "masked_fill/value/in-a-view",
    lambda x, mask, value: x.clone()[1:].masked_fill_(mask, value[0]),
    real(38, 41),
    flags(37, 41),
    real(1),
)
case(
    "cross_entropy/smoothed/ignored",
    lambda x, target, weight: F.cross_entropy(
        x, target, weight.detach(), ignore_index=1, label_smoothing=0.1
    ),
    real(301, 5),
    integers(5, 301),
    positive(5),
)
case(
    "with_logits/mixed-types",
    lambda x, target, weight: F.binary_cross_entropy_with_logits(
        x.bfloat16(), target.detach(), weight.detach()
    ),
    real(7, 37),
    probabilities(7, 37),
    positive(37),
)
case("max_pool1d/edges/no-gradient", lambda x: F.max_pool1d(x[None], 2, 1), edges())
for name in ("det", "slogdet"):

    def of_its_gradient(x, name=name):
        y = getattr(torch.linalg, name)(x)
        return torch.autograd.grad(y[1] if name == "slogdet" else y, x, create_graph=True)

    case(f"{name}/second-derivative{NEWEST_ONLY}", of_its_gradient, real(5, 5))
case(
    "prod/forward-mode",
    lambda x, dx: torch.autograd.functional.jacobian(
        lambda x: (x * dx).prod(), x, vectorize=True, strategy="forward-mode"
    ).detach(),
    real(9),
    real(9),
)
case(
    "convolution/as-traced",
    lambda x, w: torch._convolution(
        x, w, None, [1], [0], [1], False, [0], 1, False, False, True, True
    ),
    real(2, 3, 9),
    real(4, 3, 3),
)
case(
    "conj_physical",
    lambda x: torch.view_as_real(torch.view_as_complex(x).conj_physical()),
    real(7, 2),
)
