"""PyTorch's optimisers, clipping and averaging."""

from functools import partial

import torch
from torch import nn, optim

from .inputs import constant, real, small
from .torch_case import case, register, tensor

SHAPES = [(7, 37), (19,), ()]
# RAdam changes its formula at the sixth step.
STEPS = 7
DECAY = {"weight_decay": 0.03}
DECOUPLED = DECAY | {"decoupled_weight_decay": True}
MAXIMIZE = {"maximize": True}
# Several of them call lerp with 1 - beta. That stays below one half, as the results of version
# 0.1.0 for larger weights have been corrected.
TUNED = {"betas": (0.7, 0.93), "eps": 0.003}
ADAM = {
    "decay": DECAY,
    "tuned": TUNED,
    "amsgrad": {"amsgrad": True} | TUNED | DECAY,
    "maximize": MAXIMIZE | DECAY,
}
OPTIONS = {
    optim.SGD: {
        "decay": DECAY,
        "momentum": {"momentum": 0.9},
        "dampening": {"momentum": 0.9, "dampening": 0.3},
        "nesterov": {"momentum": 0.9, "nesterov": True} | DECAY,
        "maximize": MAXIMIZE | DECAY,
    },
    optim.Adam: ADAM | {"decoupled": DECOUPLED},
    optim.AdamW: ADAM,
    optim.NAdam: {"decay": DECAY | MAXIMIZE, "tuned": DECOUPLED | TUNED | {"momentum_decay": 0.03}},
    optim.RAdam: {"decay": DECAY | MAXIMIZE, "tuned": DECOUPLED | TUNED},
    optim.Adamax: {"tuned": DECAY | MAXIMIZE | TUNED},
    optim.Adagrad: {
        "tuned": DECAY | MAXIMIZE | {"lr_decay": 0.1, "initial_accumulator_value": 0.3}
    },
    optim.Adadelta: {"tuned": DECAY | MAXIMIZE | {"rho": 0.7}},
    optim.RMSprop: {
        "momentum": {"momentum": 0.9} | DECAY,
        "centered": {"centered": True, "alpha": 0.9} | MAXIMIZE,
    },
    optim.ASGD: {"tuned": DECAY | {"t0": 2, "lambd": 0.03}},
    optim.Rprop: {"tuned": {"etas": (0.3, 1.7)}},
}


def _train(name, make, shapes, device):
    """The parameters after each step, and the optimiser's state at the end."""
    parameters = [tensor(small(*s), f"{name} parameter {i}", device) for i, s in enumerate(shapes)]
    optimizer, results = make(parameters), []
    for step in range(STEPS):
        for i, x in enumerate(parameters):
            x.grad = tensor(constant(real(*x.shape)), f"{name} gradient {step} {i}", device)
        optimizer.step()
        results += [x.detach().clone() for x in parameters]
    for x in parameters:
        results += [value for _, value in sorted(optimizer.state[x].items())]
    return results, []


def training(name, make, shapes=SHAPES):
    register(name, partial(_train, name, make, shapes))


for kind, variants in OPTIONS.items():
    for variant, options in ({"plain": {}} | variants).items():
        name, make = f"{kind.__name__}/{variant}", partial(kind, lr=0.03, **options)
        # Always stated, because PyTorch's default depends on the device.
        training(name, partial(make, foreach=False))
        # These two need _foreach_maximum_, which the first release refuses.
        if kind is not optim.Adamax and variant != "amsgrad":
            training(f"{name}/foreach", partial(make, foreach=True))
for kind in (optim.Adam, optim.AdamW):
    training(f"{kind.__name__}/fused", partial(kind, fused=True, **DECAY))
    training(
        f"{kind.__name__}/tensor-rate", lambda x, k=kind: k(x, torch.tensor(0.03), foreach=False)
    )
    training(f"{kind.__name__}/fused/amsgrad", partial(kind, fused=True, **ADAM["amsgrad"]))
training("SGD/fused", partial(optim.SGD, lr=0.03, momentum=0.9, fused=True, **DECAY))
training("Adagrad/fused", partial(optim.Adagrad, lr=0.03, lr_decay=0.1, fused=True))
training("Adam/many-parameters", optim.Adam, [(5,)] * 37)
training("AdamW/groups", lambda x: optim.AdamW([{"params": x[:1], "lr": 0.3}, {"params": x[1:]}]))


def minimized(x, target):
    optimizer = optim.LBFGS([x.requires_grad_()], lr=0.3, max_iter=4)

    def loss():
        optimizer.zero_grad()
        value = (x - target).square().square().mean()
        value.backward()
        return value

    optimizer.step(loss)
    return x.detach()


def clipped(clip, *gradients, **options):
    parameters = [torch.zeros_like(gradient) for gradient in gradients]
    for x, gradient in zip(parameters, gradients, strict=True):
        x.grad = gradient
    return clip(parameters, **options), [x.grad for x in parameters]


def averaged(average, value):
    optim.swa_utils.get_ema_multi_avg_fn(0.9)([average], [value], 3)
    return average


GRADIENTS = [constant(real(*shape)) for shape in [(9, 67), (301,), (), (19,), (5, 7)]]
case("LBFGS", minimized, constant(small(301)), constant(real(301)))
case("moving-average", averaged, GRADIENTS[0], GRADIENTS[0])
for suffix, foreach in {"": False, "/foreach": True}.items():
    by_norm = partial(clipped, nn.utils.clip_grad_norm_, foreach=foreach)
    by_value = partial(clipped, nn.utils.clip_grad_value_, foreach=foreach)
    for order in (2, 1, 3, torch.inf):
        case(f"clip_grad_norm/{order}{suffix}", by_norm, *GRADIENTS, max_norm=0.3, norm_type=order)
    case(f"clip_grad_norm/below-limit{suffix}", by_norm, *GRADIENTS, max_norm=1000)
    case(f"clip_grad_value{suffix}", by_value, *GRADIENTS, clip_value=0.3)
