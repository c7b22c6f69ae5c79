"""Arithmetic, elementary functions, activations and ranges."""

from functools import partial

import torch
import torch.nn.functional as F

from .inputs import constant, edges, integers, positive, probabilities, real, small, tied, wide
from .torch_case import case, forms

X, WIDE, POSITIVE = real(7, 37), wide(7, 37), positive(7, 37)
ROW, COLUMN, SCALAR = real(37), real(7, 1), real()
WHOLE = integers(1 << 30, 7, 37)

for op in ("abs", "neg", "exp", "exp2", "expm1", "erf", "sin", "cos", "tanh", "sigmoid"):
    forms(op, WIDE)
    case(f"{op}/edges", getattr(torch, op), edges())
for op in ("reciprocal", "square", "frac", "round"):
    forms(op, WIDE)
forms("sgn", constant(WIDE))
for op in ("sqrt", "rsqrt", "log", "log1p"):
    forms(op, real(7, 37, exponents=(-30, 30), signed=False))
    case(f"{op}/integers", getattr(torch, op), WHOLE)
for op in ("sqrt", "rsqrt", "log"):
    case(f"{op}/edges", getattr(torch, op), edges())
# Without -0, for which the first release wrongly gives +0.
case("log1p/edges", lambda x: x[(x != 0) | ~x.signbit()].log1p(), edges())
# No input is an exact power of the base: those results may be corrected.
forms("log2", POSITIVE)
forms("log10", POSITIVE)
case("log1p/signed", torch.log1p, real(7, 37, exponents=(-30, -1)))
case("sin/large", torch.sin, real(7, 37, exponents=(5, 100)))
case("round/halves", lambda x: (x / 2).round(), tied(37))
case("abs/corners", torch.abs, tied(37))
forms("logit", probabilities(7, 37))
forms("logit/eps", probabilities(7, 37), eps=0.1)

for op in ("add", "sub", "mul", "div"):
    forms(op, X, X)
for op in ("add", "sub", "rsub", "mul", "div", "maximum", "minimum", "logaddexp"):
    function = getattr(torch, op)
    case(f"{op}/broadcast", function, real(3, 1, 37), COLUMN)
    case(f"{op}/no-axes", function, X, SCALAR)
    case(f"{op}/transposed", lambda a, b, f=function: f(a.t(), b), real(37, 7), X)
    case(f"{op}/edges", lambda a, b, f=function: f(a[:, None], b), edges(), edges())
for op in ("add", "sub", "rsub", "mul", "div"):
    function = getattr(torch, op)
    case(f"{op}/number", lambda x, f=function: f(x, 0.3), X)
    case(f"{op}/number/edges", lambda x, f=function: f(x, 0.3), edges())
    case(f"{op}/whole-number", lambda x, f=function: f(x, 7), X)
    case(f"{op}/integers", function, X, WHOLE)
    case(f"{op}/integers-and-number", lambda x, f=function: f(x, 0.3), WHOLE)
    case(
        f"{op}/float64-without-axes",
        lambda x, f=function: f(x, torch.tensor(0.3, dtype=torch.float64, device="cpu")),
        constant(X),
    )
for op in ("add", "sub", "rsub"):
    function = getattr(torch, op)
    case(f"{op}/alpha/broadcast", function, X, ROW, alpha=-1.7)
    case(f"{op}/alpha/number", lambda x, f=function: f(x, 0.3, alpha=1.7), X)
forms("add/alpha", X, X, alpha=0.3)
forms("sub/alpha", X, X, alpha=0.3)
case("div/of-number", lambda x: 0.3 / x, X)
case("div/two-integers", torch.div, WHOLE, WHOLE)
case("maximum/ties", torch.maximum, tied(7, 37), tied(7, 37))
case("minimum/ties", torch.minimum, tied(7, 37), tied(7, 37))
case("max/of-two", torch.max, X, ROW)
case("min/of-two", torch.min, X, ROW)
forms("xlogy", X, POSITIVE)
forms("copysign", X, ROW)
case("copysign/edges", lambda a, b: (a[:, None].copysign(b), a.copysign(-0.0)), edges(), edges())
case("allclose", lambda x: [torch.allclose(x, x * f, 1e-3) for f in (1.0009, 1.0011)], X)
case("isclose", torch.isclose, X, X, rtol=0.5, atol=0.1)

forms("pow", POSITIVE, X)
for exponent in (2, 3, 0.5, -0.5, -1, -2, 1, 0, 1.7):
    case(f"pow/{exponent}", torch.pow, POSITIVE, exponent=exponent)
case("pow/signed", torch.pow, X, exponent=3)
case("pow/of-number", lambda x: 1.7**x, X)
case("pow/broadcast", torch.pow, positive(7, 1), ROW)

for op in ("addcmul", "addcdiv"):
    forms(op, X, X, X)
    forms(f"{op}/value", X, ROW, COLUMN, value=-0.3)
# The weights are below one half: the results for larger ones may be corrected.
forms("lerp", X, X, small(7, 37))
case("lerp/far", torch.lerp, X, X, positive(7, 37))
forms("lerp/number", X, ROW, weight=0.3)

forms("clamp", X, min=-0.3, max=0.7)
forms("clamp/tensors", X, ROW, COLUMN)
forms("clamp_min", X, min=0.3)
forms("clamp_max", X, max=0.3)
case("clamp/low", torch.clamp, X, min=-0.3)
case("clamp/high", torch.clamp, X, max=0.7)
case("clamp/corners", torch.clamp, tied(37), min=-1, max=2)
case("clamp/edges", torch.clamp, edges(), min=0, max=2)

for name, function, options in [
    ("relu", F.relu, {}),
    ("relu6", F.relu6, {}),
    ("silu", F.silu, {}),
    ("mish", F.mish, {}),
    ("selu", F.selu, {}),
    ("elu", F.elu, {}),
    ("elu/alpha", F.elu, {"alpha": 0.3}),
    ("hardtanh", F.hardtanh, {}),
    ("hardtanh/limits", F.hardtanh, {"min_val": -0.3, "max_val": 2}),
    ("hardsigmoid", F.hardsigmoid, {}),
    ("hardswish", F.hardswish, {}),
    ("leaky_relu", F.leaky_relu, {}),
    ("leaky_relu/slope", F.leaky_relu, {"negative_slope": 0.3}),
    ("threshold", F.threshold, {"threshold": 0.3, "value": -1.7}),
]:
    case(name, function, WIDE, **options)
    case(f"{name}/corners", function, tied(37), **options)
    case(f"{name}/in-place", lambda x, f=function, o=options: f(x.clone(), **o, inplace=True), X)
case("relu/edges", F.relu, edges())
case("gelu", F.gelu, WIDE)
case("gelu/tanh", F.gelu, WIDE, approximate="tanh")
case("logsigmoid", F.logsigmoid, WIDE)
case("softplus", F.softplus, WIDE)
case("softplus/options", F.softplus, WIDE, beta=1.7, threshold=3)
case("softsign", F.softsign, WIDE)
case("tanhshrink", F.tanhshrink, X)
case("glu", F.glu, real(7, 38))
case("glu/dim", F.glu, real(6, 37), dim=0)
case("prelu", F.prelu, real(5, 7, 37), real(1))
case("prelu/channels", F.prelu, real(5, 7, 37), real(7))


def in_float64(function, x):
    return function(x.double())


for op in ("gelu", "silu", "mish", "softplus", "logsigmoid", "selu", "hardswish", "hardsigmoid"):
    case(f"{op}/float64", partial(in_float64, getattr(F, op)), X)
for op in ("relu", "relu6", "leaky_relu", "glu"):
    case(f"{op}/float64", partial(in_float64, getattr(F, op)), real(7, 38))
case("prelu/float64", lambda x, slope: F.prelu(x.double(), slope.double()), X, ROW)


def glu_tangents(x, tangent):
    """Gives the forward derivatives of GLU and of its gradient."""

    def both(x):
        y = F.glu(x)
        return y, torch.ops.aten.glu_backward(y, x, -1)

    return torch.func.jvp(both, (x,), (tangent,))[1]


case("glu/tangents", glu_tangents, constant(real(7, 38)), constant(real(7, 38)))


def on_integers(a, b):
    a, b = a - (1 << 29), b + 1
    shifts = a << 3, a >> b, a.bitwise_left_shift(b), a.bitwise_right_shift(2)
    return a // b, a % b, a.fmod(b), a**b, a.clamp(-9, 1 << 20), a & b, a | b, a ^ b, ~a, shifts


def exact_ops(a, b):
    whole = a.floor(), a.ceil(), a.trunc(), a.sign(), a.copysign(b), a.tril(1), a.triu(-1)
    tests = a == b, a != b, a < b, a <= b, a > b, a >= b, a.isnan(), torch.isin(a, b)
    logic = a.logical_and(b), a.logical_or(b), a.logical_xor(b), a.logical_not()
    return whole, tests, logic, torch.stack([a[0], b], 1)


case("integer-arithmetic", on_integers, WHOLE, integers(9, 37))
case("exact-ops", exact_ops, constant(X), constant(ROW))

case("arange/end", lambda: torch.arange(37.5))
case("arange/start", lambda: torch.arange(0.3, 37))
case("arange/step", lambda: torch.arange(-1.7, 90, 0.3))
case("arange/down", lambda: torch.arange(50, -3, -0.7))
case("arange/dtype", lambda: torch.arange(3, 1 << 30, 12345677, dtype=torch.float32))
for count in (1, 2, 100, 101):
    case(f"linspace/{count}", torch.linspace, start=-1.7, end=9.3, steps=count)
case("linspace/tensors", torch.linspace, constant(SCALAR), constant(SCALAR), steps=37)


def second_derivative(x):
    (slope,) = torch.autograd.grad((x.tanh() * x.sigmoid()).sum(), x, create_graph=True)
    return slope


case("second-derivative", second_derivative, X)
