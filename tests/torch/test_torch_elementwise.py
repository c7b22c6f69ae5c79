"""Compares element-wise ops, activations in float64 and all optimisers with unmodified PyTorch."""

import copy
import inspect
from functools import partial
from math import inf, nan

import pytest
import torch
import torch.nn.functional as F
from torch import nn, optim
from torch.autograd import gradcheck, gradgradcheck

import samebits.torch
from samebits.torch._patches import joined_lists

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:PyTorch drew")

torch.manual_seed(0)
X = torch.randn(4, 6, dtype=torch.float64) * 2
INTEGERS = torch.tensor([[-7, -1, 0, 5, 100], [2**40 + 1, -(2**40), 3, 9, -128]])
BYTES = torch.tensor([0, 3, 200, 255], dtype=torch.uint8)
CORNERS = torch.tensor([-0.0, 0, 0.5, -0.5, 1.5, 2.5, -3.5, 0.7, -1e-40, 2**23 - 0.5, inf, -inf])
IMAGES = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
TYPES = torch.float32, torch.bfloat16
HALVES = torch.arange(-(2**15), 2**15, 17, dtype=torch.int16).view(torch.float16)


def roundings(x):
    return x.round(), x.floor(), x.ceil(), x.trunc(), x.sign(), x.sgn()


def divisions(a, b):
    return a // b, a % b, a.fmod(b), a.div(b, rounding_mode="trunc")


def scaled_list(x):
    parts = [x.clone(), x.T.clone(), x[0].float(), x[1].long()]
    torch._foreach_mul_(parts, 3)
    floats = [x.float(), x[0].float()]
    torch._foreach_mul_(floats, floats[0][1, 1].clone())
    torch._foreach_mul_(floats, [2.0, 0.5])
    return parts, floats


# Each has its function and its inputs. The results are exact.
EXACT = {
    "rounding": (roundings, CORNERS),
    "rounding float64": (roundings, CORNERS.double() * 3),
    "rounding float16": (roundings, HALVES[~HALVES.isnan()]),
    "rounding integers": (roundings, INTEGERS),
    "sign of NaN": (torch.sign, torch.tensor([nan])),
    "division by a number": (lambda x: divisions(x, -3), INTEGERS),
    "division by tensors": (lambda x: divisions(x, x[1]), INTEGERS),
    "alpha": (lambda x: (x.add(x[0], alpha=3), x.sub(2, alpha=-5), 7 - x), INTEGERS),
    "wrapping": (lambda x: (x + 300, x * x, -x, x**3, x << 1, x >> 2, ~x), BYTES),
    "clamp": (lambda x: (x.clamp(-2, 2**40), x.clamp(x[0]), x.clamp(max=0.5)), INTEGERS),
    "copysign of bytes": (lambda x: x.copysign(-3), BYTES),
    "isin": (lambda x: [torch.isin(x, x[0, :2], invert=i) for i in (False, True)], INTEGERS),
    "triangles": (lambda x: (x.tril(1), x.triu(-1), x.clone().tril_(-9), x.triu(2**40)), X),
    "channels last": (lambda x: (torch.cat([x, x], 1), torch.stack([x, x], 2), x > 0), IMAGES),
    "mixed parts": (lambda x: torch.cat([x.new_empty(0), x, x.long(), x[:0].half()], 0), X),
    "adjacent parts": (lambda x: torch.stack([*x[0], x[0, 1], *x[2]]), X),
    "ranges": (lambda x: torch.arange(2**62 + 9, 2**62, -4, device=x.device), X),
    "lists": (scaled_list, X),
}

ACTIVATIONS = {
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu with tanh": partial(F.gelu, approximate="tanh"),
    "silu": F.silu,
    "mish": F.mish,
    "softplus": partial(F.softplus, beta=1.7, threshold=3.1),
    "logsigmoid": F.logsigmoid,
    "elu": partial(F.elu, alpha=0.3),
    "elu in place": lambda x: F.elu_(x.clone(), 0.3),
    "selu": F.selu,
    "celu": partial(F.celu, alpha=0.7),
    "leaky_relu": F.leaky_relu,
    "prelu": lambda x: F.prelu(x, x[0]),
    "hardtanh": partial(F.hardtanh, min_val=-0.1, max_val=1.3),
    "hardswish": F.hardswish,
    "hardsigmoid": F.hardsigmoid,
    "glu": F.glu,
    "logit": lambda x: torch.logit(x / 3, 0.1),
    "threshold": partial(F.threshold, threshold=0.3, value=2),
    "softshrink": F.softshrink,
}


def with_gradient(function, x):
    y = function(x.requires_grad_())
    return y, *torch.autograd.grad(y, x, y.detach().cos())


def trained(kind, options, x):
    weights = [nn.Parameter(x.clone()), nn.Parameter(x[:2].clone())]
    optimizer = kind(weights, lr=0.1, **options)
    for _ in range(3):
        for weight in weights:
            weight.grad = weight.detach().sin()
        optimizer.step()
    return weights


def optimizer_variants():
    """Yields each optimiser that has `foreach`, with that, and with `fused` if it has that too."""
    for kind in map(partial(getattr, optim), optim.__all__):
        names = inspect.signature(kind).parameters if inspect.isclass(kind) else {}
        yield from ((kind, {form: True}) for form in ("foreach", "fused") if form in names)
    yield optim.AdamW, {"fused": True, "amsgrad": True, "maximize": True}
    yield optim.Adam, {"foreach": True, "amsgrad": True, "weight_decay": 0.1}
    yield optim.SGD, {"fused": True, "momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}
    yield optim.Adagrad, {"fused": True, "lr_decay": 0.3}


def with_scaler(kind, options, x):
    """The second of four steps overflows."""
    weight, scaler = nn.Parameter(x.float()), torch.amp.GradScaler(x.device.type, 8.0)
    optimizer = kind([weight], lr=0.1, fused=True, **options)
    for factor in (1, inf, 1, 1):
        optimizer.zero_grad()
        scaler.scale(weight.sin().sum() * factor).backward()
        scaler.step(optimizer)
        scaler.update()
    return weight, torch.tensor(scaler.get_scale())


CLOSE = {name: (partial(with_gradient, f), X) for name, f in ACTIVATIONS.items()}
for kind, options in optimizer_variants():
    for x in (X, X.float()):
        CLOSE[f"{kind.__name__} {options} {x.dtype}"] = partial(trained, kind, options), x
for kind, options in [
    (optim.Adam, {}),
    (optim.Adam, {"amsgrad": True}),
    (optim.SGD, {"momentum": 0.9}),
]:
    CLOSE[f"{kind.__name__} {options} with a scaler"] = partial(with_scaler, kind, options), X
EXPECTED = {name: function(x.clone()) for name, (function, x) in (EXACT | CLOSE).items()}


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    samebits.torch.enable()
    return request.param


def after_steps(kind, options):
    """One weight misses a step, one is transposed, one has 16 bits and one has no axes."""
    torch.manual_seed(0)
    shapes = [(3, 5), (7,), (2, 2, 2), (4,), (9,), (), (6, 2), (5,), (3,), (8,), (2,), (11,)]
    weights = [torch.randn(shape, device="cuda") for shape in shapes]
    weights[0], weights[1] = weights[0].T, weights[1].bfloat16()
    weights = [nn.Parameter(x) for x in weights]
    optimizer = kind(weights, lr=0.1, **options)
    averages = [x.detach().clone() for x in weights]
    for step in range(3):
        for x in weights:
            x.grad = None if step == 1 and x is weights[3] else x.detach().sin()
        nn.utils.clip_grad_value_(weights[4:], 0.7)
        optimizer.step()
        with torch.no_grad():
            torch._foreach_lerp_(averages, weights, 0.3)
    states = [x for state in optimizer.state.values() for x in state.values()]
    return [*weights, *(x.grad for x in weights), *averages, *states]


@pytest.mark.parametrize("foreach", [False, True])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (optim.SGD, {"momentum": 0.9, "nesterov": True}),
        (optim.Adam, {"amsgrad": True, "weight_decay": 0.1}),
        (optim.RMSprop, {"centered": True, "momentum": 0.5}),
        *((kind, {}) for kind in (optim.Adadelta, optim.Adagrad, optim.Adamax, optim.ASGD)),
        *((kind, {}) for kind in (optim.NAdam, optim.RAdam, optim.Rprop)),
    ],
)
def test_the_joined_lists_of_a_gpu_give_the_same_bits(kind, options, foreach, monkeypatch):
    samebits.torch.enable()
    options, joins, join = {**options, "foreach": foreach}, [], joined_lists._join
    alone = after_steps(kind, options)
    monkeypatch.setattr(joined_lists, "_is_gpu", lambda: True)
    monkeypatch.setattr(joined_lists, "MOST_IN_A_JOIN", 60)
    monkeypatch.setattr(joined_lists, "_join", lambda x: joins.append(len(x)) or join(x))
    torch.testing.assert_close(after_steps(kind, options), alone, rtol=0, atol=0)
    assert len(joins) > 3 * 4  # Clipping and the averages make four in a step.


def test_tensors_that_share_memory_are_not_joined(monkeypatch):
    samebits.torch.enable()
    monkeypatch.setattr(joined_lists, "_is_gpu", lambda: True)
    x = torch.zeros(3, device="cuda")
    with torch.no_grad():
        torch._foreach_lerp_([x[:] for _ in range(4)], [torch.ones_like(x) for _ in range(4)], 0.5)
    assert x.tolist() == [15 / 16] * 3


def results_of(cases, name, device):
    function, x = cases[name]
    return function(x.to(device, copy=True))


@pytest.mark.parametrize("name", EXACT)
def test_exact_ops_give_pytorchs_values_and_strides(name, device):
    found = results_of(EXACT, name, device)
    exactly = {"rtol": 0, "atol": 0, "check_device": False, "check_stride": True}
    torch.testing.assert_close(found, EXPECTED[name], **exactly)
    if name.startswith("rounding"):
        for y, expected in zip(found, EXPECTED[name], strict=True):
            assert torch.equal(y.cpu().signbit(), expected.signbit())


@pytest.mark.parametrize("name", CLOSE)
def test_results_are_close_to_pytorchs(name, device):
    # PyTorch's gradient of the hard sigmoid has its 1 / 6 in float32.
    is_precise = name in ACTIVATIONS and name != "hardsigmoid"
    tolerance = {"rtol": 1e-12, "atol": 1e-14} if is_precise else {}
    found = results_of(CLOSE, name, device)
    torch.testing.assert_close(found, EXPECTED[name], check_device=False, **tolerance)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_have_second_and_forward_derivatives(name, device):
    x = X[:2].to(device, copy=True).requires_grad_()
    assert gradcheck(ACTIVATIONS[name], x, check_forward_ad=True, fast_mode=True)
    # PyTorch has no second derivative of this one.
    if name != "hardsigmoid":
        assert gradgradcheck(ACTIVATIONS[name], x, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("name", ["silu", "mish"])
@pytest.mark.parametrize("mode", [torch.no_grad, torch.enable_grad, torch.inference_mode])
def test_backward_ops_that_pytorch_could_break_up_stay_whole(name, mode, device):
    x = torch.linspace(-9, 9, 999, device="cpu")
    y, expected = with_gradient(getattr(F, name), x.clone())
    with mode():
        backward = getattr(torch.ops.aten, f"{name}_backward")
        assert torch.equal(backward(y.detach().cos().to(device), x.to(device)).cpu(), expected)


def test_an_operand_may_overlap_the_tensor_that_is_written(device):
    x = torch.arange(9.0, device=device).view(3, 3)
    assert x.add_(x.T).tolist() == [[0, 4, 8], [4, 8, 12], [8, 12, 16]]
    assert x.mul_(x[0]).tolist() == [[0, 16, 64], [0, 32, 96], [0, 48, 128]]
    parts = [x[0], x[1]]
    torch._foreach_mul_(parts, x[0, 1])
    assert x[:2].tolist() == [[0, 256, 1024], [0, 512, 1536]]


def test_adam_takes_parameters_of_several_devices_types_and_ages(device):
    weights = [nn.Parameter(X.to(place, dtype)) for place in ("cpu", device) for dtype in TYPES]
    alone = copy.deepcopy(weights)
    optimizers = [
        optim.Adam(weights, eps=0.01),
        *(optim.Adam([weight], eps=0.01) for weight in alone),
    ]
    for first in (1, 0, 0):
        for weight in (*weights[first:], *alone[first:]):
            weight.grad = weight.detach().sin()
        for optimizer in optimizers:
            optimizer.step()
    assert all(map(torch.equal, weights, alone)) and not torch.equal(weights[0], X.float())


def test_lists_may_span_devices(device):
    parts = [torch.full((4,), 3.0, device=place) for place in ("cpu", device)]
    torch._foreach_mul_(parts, 0.5)
    norms = torch._foreach_norm(parts)
    assert [(norm.item(), norm.device) for norm in norms] == [(3, x.device) for x in parts]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x // 0,
        lambda x: (x % x).tolist(),
        lambda x: x**-1,
        lambda x: x.add(x, alpha=0.5),
        lambda x: x - (x > 0),
        lambda x: x.add_(0.5),
        lambda x: x + x.T,
        lambda x: x[0].add_(x),
        lambda x: x[:1].expand(2, 5).mul_(2),
        lambda x: torch.cat([x, x.T]),
        lambda x: torch.stack([x, x[0]]),
        lambda x: x[0].tril(),
        lambda x: F.glu(x.float()),
        lambda x: torch.arange(0, 5, -1, device=x.device),
        lambda x: F.leaky_relu_(x.float().requires_grad_().clone(), -1).sum().backward(),
    ],
)
def test_mistakes_raise(mistake, device):
    with pytest.raises(RuntimeError):
        mistake(INTEGERS.to(device, copy=True))
