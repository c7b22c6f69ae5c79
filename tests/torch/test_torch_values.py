"""Calls that must give stock PyTorch's values or a clear error, and never a wrong number."""

import itertools
import warnings
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.autograd import forward_ad, functional, grad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils.checkpoint import checkpoint

import samebits.torch

pytestmark = pytest.mark.filterwarnings("ignore")
on_both = pytest.mark.parametrize("device", ["cpu", "cuda"])


class Layer(nn.Module):
    """Has one result, also for a function or a recurrent layer."""

    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, x):
        y = self.inner(x)
        return y[0] if isinstance(y, tuple) else y


def attention(x):
    with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
        return F.scaled_dot_product_attention(x, x, x)


torch.manual_seed(0)
X, V = torch.randn(2, 2, 4, 4)
LAYERS = {
    "layer_norm": nn.LayerNorm(4),
    "batch_norm": nn.BatchNorm1d(4, track_running_stats=False),
    "group_norm": nn.GroupNorm(2, 4),
    "instance_norm": nn.InstanceNorm1d(4),
    "rms_norm": nn.RMSNorm(4),
    "attention": attention,
    "lstm": nn.LSTM(4, 4),
    "gru": nn.GRU(4, 4),
    "linear": nn.Linear(4, 4),
    "rnn": nn.RNN(4, 4),
    "interpolate": lambda x: F.interpolate(x[..., 1:], 4, mode="linear"),
    "cumprod_with_zeros": lambda x: (x - x.detach() * (x < 0)).cumprod(2),
}
LAYERS = {name: Layer(inner) for name, inner in LAYERS.items()}


def loss_of(layer):
    """The second term would keep the graph alive if the layer's were lost."""
    return lambda x: layer(x).sin().sum() + x.square().sum()


def slope(layer, x, v):
    """The upstream gradient is a constant, so only x leads back into the layer."""
    total = (layer(x.requires_grad_()) * v).sum() + x.square().sum()
    return (grad(total, x, create_graph=True)[0] * v).sum()


def by_backward(layer, x, v):
    slope(layer, x, v).backward(inputs=[x])
    return x.grad


def with_dual_input(layer, x, v):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(layer(forward_ad.make_dual(x, v))).tangent


def with_dual_upstream(layer, x, v):
    y = layer(x.requires_grad_())
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(grad(y, x, forward_ad.make_dual(v, 2 * v))[0]).tangent


def with_mapped_upstream(layer, x, v):
    y = layer(x.requires_grad_())
    return torch.vmap(lambda dy: grad(y, x, dy, retain_graph=True)[0])(torch.stack([v, 2 * v]))


def checkpointed(layer):
    return partial(checkpoint, layer, use_reentrant=False)


ROUTES = {
    "create_graph": slope,
    "create_graph_checkpointed": lambda layer, x, v: slope(checkpointed(layer), x, v),
    "zeros_without_memory": lambda layer, x, v: grad(layer(x.requires_grad_()).sgn(), x, v)[0] + 0,
    "grad": lambda layer, x, v: grad(slope(layer, x, v), x)[0],
    "checkpointed": lambda layer, x, v: grad(slope(checkpointed(layer), x, v), x)[0],
    "backward": by_backward,
    "hvp": lambda layer, x, v: functional.hvp(loss_of(layer), x, v)[1],
    "hessian": lambda layer, x, v: functional.hessian(loss_of(layer), x, vectorize=True),
    "jvp": lambda layer, x, v: functional.jvp(layer, x, v)[1],
    "jacobian": lambda layer, x, v: functional.jacobian(layer, x, vectorize=True),
    "dual_input": with_dual_input,
    "dual_upstream": with_dual_upstream,
    "doubled": lambda layer, x, v: grad(layer(x.requires_grad_()), x, 2 * v)[0],
    "mapped_upstream": with_mapped_upstream,
    "func.grad": lambda layer, x, v: torch.func.grad(loss_of(layer))(x),
    "func.jvp": lambda layer, x, v: torch.func.jvp(layer, (x,), (v,))[1],
    "func.linearize": torch.no_grad()(lambda layer, x, v: torch.func.linearize(layer, x)[1](v)),
    "func.hessian": lambda layer, x, v: torch.func.hessian(loss_of(layer))(x),
}


def derivative(route, name, device):
    return ROUTES[route](LAYERS[name].to(device), X.to(device, copy=True), V.to(device)).cpu()


def resized(mode, scales, antialias, device):
    x = X.view(1, 2, *[4, 4] if len(scales) == 2 else [16]).to(device, copy=True).requires_grad_()
    y = F.interpolate(x, scale_factor=scales, mode=mode, antialias=antialias)
    # For some of these modes, stock's gradient is not that of its own result.
    has_gradient = mode in ("nearest", "linear", "bilinear") and not antialias
    return [y, *grad(y.square().sum(), x)] if has_gradient else [y]


def into(function, dtype, *operands, device, **options):
    placed = (x.to(device) if torch.is_tensor(x) else x for x in operands)
    return function(*placed, **options, out=torch.empty(0, dtype=dtype, device=device))


def ranged(*bounds, device):
    return torch.arange(*bounds, device=device).long()


TRUE, BYTES, LARGE = torch.tensor([True]), torch.tensor([200]).byte(), torch.tensor([2**24 + 1])
# These are functions of a device. The first kind must agree exactly.
EXACT = {
    "add_bools": partial(into, torch.add, torch.float32, TRUE, TRUE),
    "multiply_bytes": partial(into, torch.mul, torch.float32, BYTES, BYTES),
    "subtract_longs": partial(into, torch.sub, torch.float32, LARGE, LARGE - 1),
    "divide_longs": partial(into, torch.div, torch.float64, LARGE, 1, rounding_mode="floor"),
    "sum_into_double": partial(into, torch.sum, torch.float64, torch.tensor([1, 2**-40]), 0),
    "cumsum_into_double": partial(into, torch.cumsum, torch.float64, LARGE, 0),
    "arange_into_double": partial(into, torch.arange, torch.float64, 2**24, 2**24 + 3),
    "linspace_into_double": partial(into, torch.linspace, torch.float64, 0.1, 0.3, 2),
    "rank": partial(into, torch.linalg.matrix_rank, torch.int64, torch.eye(5)),
    "time_steps": lambda device: ranged(0, 1000, 1000 / 30, device=device)[[15, 27]],
}
CLOSE = {
    f"{mode}{'-antialiased' * antialias}-{scales}": partial(resized, mode, scales, antialias)
    for scales in [(1.1, 1.1), (2.2, 2.2), (1.1, 2.3), (2.2, 1.5)]
    for mode, antialias in [
        *itertools.product(["nearest", "nearest-exact"], [False]),
        *itertools.product(["bilinear", "bicubic"], [False, True]),
    ]
} | {"linear": partial(resized, "linear", (1.05,), False)}

with warnings.catch_warnings(action="ignore"):
    STOCK = {name: call(device="cpu") for name, call in (EXACT | CLOSE).items()}
    # PyTorch's LSTM lacks some derivatives with oneDNN, and its group norm lacks one.
    with torch.backends.mkldnn.flags(enabled=False):
        for route, name in itertools.product(ROUTES, LAYERS):
            is_lacking = (route, name) == ("dual_upstream", "group_norm")
            STOCK[route, name] = derivative("doubled" if is_lacking else route, name, "cpu")
    samebits.torch.enable(cuda=True)


@on_both
@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("route", ROUTES)
def test_a_derivative_is_right(route, name, device):
    found = derivative(route, name, device)
    torch.testing.assert_close(found, STOCK[route, name], rtol=1e-3, atol=1e-3)


@on_both
@pytest.mark.parametrize("name", ["linear", "layer_norm", "lstm"])
@pytest.mark.parametrize(
    "capture",
    [
        lambda layer, x: make_fx(layer)(x),
        lambda layer, x: make_fx(layer, tracing_mode="symbolic", _allow_non_fake_inputs=True)(x),
        lambda layer, x: torch.export.export(layer, (x,)).module(),
    ],
)
def test_a_captured_graph_gives_the_layers_bits(capture, name, device):
    layer, x, v = LAYERS[name].to(device), X.to(device), V.to(device)
    assert torch.equal(capture(layer, x)(v), layer(v))


def trace(function, x):
    """What torch.jit.trace does, which PyTorch 2.16 no longer has."""
    return torch._C._create_function_from_trace("f", function, (x,), lambda _: "", True, False, [])


@on_both
def test_torchscript_traces_a_layer_rightly(device):
    x, v = X.to(device), V.to(device)
    norm = partial(F.layer_norm, normalized_shape=[4])
    assert torch.equal(trace(lambda x: norm(x), x)(v), norm(v))
    assert torch.equal(trace(lambda x: F.conv1d(x, v), x)(v), F.conv1d(v, v))


@pytest.mark.parametrize("function", [torch.exp, partial(F.layer_norm, normalized_shape=[4])])
def test_a_tensor_that_wraps_others_computes_on_each(function):
    y = function(TwoTensor(X, V.clone()))
    assert torch.equal(y.a, function(X)) and torch.equal(y.b, function(V))


@on_both
@pytest.mark.parametrize("name", EXACT | CLOSE)
def test_a_corner_agrees_with_stock(name, device):
    found, tolerance = (EXACT | CLOSE)[name](device=device), 0 if name in EXACT else 1e-4
    torch.testing.assert_close(
        found, STOCK[name], rtol=tolerance, atol=tolerance, check_device=False
    )


@on_both
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_a_factory_computes_in_the_type_of_out(dtype, device):
    for factory in (torch.rand, torch.randn, partial(torch.normal, 1, 3)):
        torch.manual_seed(0)
        wanted = factory([999], dtype=dtype, device=device)
        torch.manual_seed(0)
        assert torch.equal(into(factory, dtype, [999], device=device), wanted)


@on_both
@pytest.mark.parametrize("bounds", [(0, 1000, 1000 / 30), (-1, 1, 0.1), (50, -3, -0.7)])
def test_a_range_is_rounded_once(bounds, device):
    start, _, step = bounds
    found = torch.arange(*bounds, device=device).cpu()
    wanted = torch.tensor([start + i * step for i in range(len(found))])
    torch.testing.assert_close(found, wanted, rtol=0, atol=1e-15)


@on_both
@pytest.mark.parametrize("loss", [F.smooth_l1_loss, F.huber_loss])
def test_the_gradient_of_a_loss_at_nan_is_nan(loss, device):
    x = torch.tensor([torch.nan, 0.5, 3], device=device, requires_grad=True)
    (dx,) = grad(loss(x, torch.zeros_like(x), reduction="sum"), x)
    assert dx[0].isnan() and dx[1:].tolist() == [0.5, 1]


@on_both
def test_a_custom_function_gets_the_type_that_it_asks_for_under_autocast(device):
    class Square(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type=device, cast_inputs=torch.float32)
        def forward(ctx, x):
            return x * x

    with torch.autocast(device, torch.float16):
        assert Square.apply(torch.tensor(300.0, device=device).half()).item() == 90000


def test_the_settings_of_autocast_for_cuda_are_those_of_the_device():
    x = X.cuda()
    with torch.autocast("cuda", torch.bfloat16):
        assert torch.get_autocast_gpu_dtype() is (x @ x).dtype is torch.bfloat16
        torch.set_autocast_dtype("cuda", torch.float16)
        assert (x @ x).dtype is torch.float16
        torch.set_autocast_enabled(False)
        assert (x @ x).dtype is torch.float32
