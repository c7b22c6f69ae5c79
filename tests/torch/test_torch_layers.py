"""Derivatives, transforms and graphs of the norms and the recurrent layers, against unmodified
PyTorch."""

import copy
import itertools
import re
import warnings
from functools import partial
from unittest.mock import patch

import pytest
import torch
from torch import func, nn
from torch.autograd import forward_ad, grad, gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.utils.parametrizations import weight_norm
from torch.nn.utils.rnn import PackedSequence
from torch.utils._pytree import tree_leaves, tree_map

import samebits.torch

pytestmark = pytest.mark.filterwarnings("ignore")
on_both = pytest.mark.parametrize("device", ["cpu", "cuda"])
close = partial(torch.testing.assert_close, rtol=1e-3, atol=1e-3, check_device=False)
same = partial(torch.testing.assert_close, rtol=0, atol=0, check_device=False)


class Flat(nn.Module):
    """Takes x[3, 2, 4], and returns all results of a layer as one vector."""

    def __init__(self, inner, call=lambda inner, x: inner(x)):
        super().__init__()
        self.inner, self.call = inner, call
        for parameter in self.parameters():
            nn.init.normal_(parameter, 0.3, 0.5)

    def forward(self, x):
        return torch.cat([y.flatten() for y in tree_leaves(self.call(self.inner, x))])


BATCH_SIZES = torch.tensor([3, 2, 1])


def packed(inner, x):
    y, last = inner(PackedSequence(x.flatten(0, 1), BATCH_SIZES))
    return y.data, last


def two_steps(cell, x):
    return cell(x[1], cell(x[0]))


def continued(inner, x):
    """The second call's states come from the first, which has the same weights."""
    return inner(x[1:], inner(x[:1])[1])


torch.manual_seed(0)
X, V = torch.randn(2, 3, 2, 4)
LAYERS = {
    "layer_norm": Flat(nn.LayerNorm([2, 4])),
    "rms_norm": Flat(nn.RMSNorm([2, 4])),
    "batch_norm": Flat(nn.BatchNorm1d(2, track_running_stats=False)),
    "frozen_batch_norm": Flat(nn.BatchNorm1d(2)).eval(),
    "instance_norm": Flat(nn.InstanceNorm1d(2, affine=True)),
    "group_norm": Flat(nn.GroupNorm(1, 2)),
    "weight_norm": Flat(weight_norm(nn.Linear(4, 2))),
    "lstm": Flat(nn.LSTM(4, 2), continued),
    "projected_lstm": Flat(nn.LSTM(4, 2, proj_size=1, bidirectional=True, batch_first=True)),
    "packed_lstm": Flat(nn.LSTM(4, 2, bias=False, bidirectional=True), packed),
    "gru": Flat(nn.GRU(4, 2, 2)),
    "packed_gru": Flat(nn.GRU(4, 2, bidirectional=True), packed),
    "rnn": Flat(nn.RNN(4, 2, bidirectional=True)),
    "packed_rnn": Flat(nn.RNN(4, 2, nonlinearity="relu"), packed),
    "lstm_cell": Flat(nn.LSTMCell(4, 2), two_steps),
    "gru_cell": Flat(nn.GRUCell(4, 2), two_steps),
    "rnn_cell": Flat(nn.RNNCell(4, 2), two_steps),
}
UNPACKED = [name for name in LAYERS if not name.startswith("packed")]


def placed(name, device, dtype=torch.float32):
    layer = copy.deepcopy(LAYERS[name]).to(device, dtype)
    return layer, X.to(device, dtype, copy=True), V.to(device, dtype)


def loss(layer, x, parameters=None):
    y = layer(x) if parameters is None else func.functional_call(layer, parameters, x)
    return y.sin().sum()


def gradients(layer, x, create_graph=False):
    inputs = x.requires_grad_(), *layer.parameters()
    return grad(loss(layer, x), inputs, create_graph=create_graph)


def penalty_gradients(layer, x, v):
    penalty = sum(d.square().sum() for d in gradients(layer, x, create_graph=True))
    return grad(penalty, [x, *layer.parameters()])


def tangent(layer, x, v):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(layer(forward_ad.make_dual(x, v))).tangent


def tangent_of_gradient(layer, x, v):
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x.requires_grad_(), v)
        return forward_ad.unpack_dual(grad(loss(layer, dual), dual)[0]).tangent


def jacobian(layer, x, v):
    return torch.autograd.functional.jacobian(layer, x)


def hessian(layer, x, v):
    return torch.autograd.functional.hessian(partial(loss, layer), x)


def each_result(layer, x, v):
    return torch.stack([layer(x), layer(v)])


def each_gradient(layer, x, v):
    rows = [gradients(layer, sample.clone())[1:] for sample in (x, v)]
    return [torch.stack(column) for column in zip(*rows, strict=True)]


def mapped_gradients(layer, x, v):
    parameters = {name: p.detach() for name, p in layer.named_parameters()}
    of_sample = func.grad(partial(loss, layer), argnums=1)
    return list(func.vmap(of_sample, (0, None))(torch.stack([x, v]), parameters).values())


def jacobian_times(layer, x, v):
    return (jacobian(layer, x, v) * v).sum((1, 2, 3))


def hessian_times(layer, x, v):
    return torch.autograd.functional.vhp(partial(loss, layer), x, v)[1]


def third_derivative(layer, x, v):
    y = loss(layer, x.requires_grad_())
    for _ in range(2):
        y = (grad(y, x, create_graph=True)[0] * v).sum()
    return grad(y, x)[0]


def change_of_hessian(layer, x, v):
    """PyTorch's own third derivative of layer norm is wrong, so this takes a difference."""
    return (hessian_times(layer, x + 1e-5 * v, v) - hessian_times(layer, x - 1e-5 * v, v)) / 2e-5


def gradient_of_tangent(layer, x, v):
    return grad(tangent(partial(loss, layer), x.requires_grad_(), v), x)[0]


def forward_hessian(layer, x, v):
    return func.jacfwd(func.jacfwd(partial(loss, layer)))(x)


# Each route has a plain one with the same value, since PyTorch itself lacks some for some layers.
ROUTES = {
    "double_backward": (penalty_gradients, penalty_gradients),
    "forward_ad": (tangent, jacobian_times),
    "forward_over_backward": (tangent_of_gradient, hessian_times),
    "backward_over_forward": (gradient_of_tangent, hessian_times),
    "forward_over_forward": (forward_hessian, hessian),
    "third_derivative": (third_derivative, change_of_hessian),
    "jvp": (lambda layer, x, v: func.jvp(layer, (x,), (v,))[1], jacobian_times),
    "jacrev": (lambda layer, x, v: func.jacrev(layer)(x), jacobian),
    "jacfwd": (lambda layer, x, v: func.jacfwd(layer)(x), jacobian),
    "hessian": (lambda layer, x, v: func.hessian(partial(loss, layer))(x), hessian),
    "vmap": (lambda layer, x, v: func.vmap(layer)(torch.stack([x, v])), each_result),
    "vmap_of_grad": (mapped_gradients, each_gradient),
}


def whole_batch_norm():
    """Returns what SyncBatchNorm's steps must give for the parts of X."""
    layer, x, v = placed("frozen_batch_norm", "cpu")
    y = layer.inner.train()(x.requires_grad_())
    return y, *grad(y, [x, *layer.parameters()], v), *list(layer.buffers())[:2]


def unfused_weight_norm(v, g, dim):
    """The second derivative of PyTorch's fused op takes the norm for a constant."""
    return g * v / v.norm(dim=1, keepdim=True)


with warnings.catch_warnings(action="ignore"), patch("torch._weight_norm", unfused_weight_norm):
    STOCK = {
        (plain, name): tree_map(torch.detach, plain(*placed(name, "cpu", torch.float64)))
        for plain, name in itertools.product({plain for _, plain in ROUTES.values()}, LAYERS)
    }
    WHOLE_BATCH = whole_batch_norm()
    samebits.torch.enable(cuda=True)


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("route", ROUTES)
def test_a_derivative_is_right_and_has_the_same_bits_on_both_devices(route, name):
    tested, plain = ROUTES[route]
    on_cpu, on_device = (tested(*placed(name, device)) for device in ("cpu", "cuda"))
    close(on_cpu, STOCK[plain, name], check_dtype=False)
    same(on_device, on_cpu)


@pytest.mark.parametrize("name", LAYERS)
def test_gradcheck_passes_in_float64(name):
    layer, x, _ = placed(name, "cuda", torch.float64)
    names, parameters = zip(*layer.named_parameters(), strict=True)

    def call(x, *values):
        return func.functional_call(layer, dict(zip(names, values, strict=True)), x)

    inputs = x.requires_grad_(), *parameters
    assert gradcheck(call, inputs, fast_mode=True, check_forward_ad=True)
    assert gradgradcheck(call, inputs, fast_mode=True)


@pytest.mark.parametrize(
    "norm",
    [
        lambda x: torch.native_group_norm(x, None, None, 3, 2, 4, 2, 1e-5),
        lambda x: torch._fused_rms_norm(x, [4], None, None),
    ],
)
def test_statistics_have_derivatives_where_pytorch_gives_them_some(norm):
    x = X.to("cuda", torch.float64).requires_grad_()
    assert gradcheck(norm, x, fast_mode=True, check_forward_ad=True)
    assert gradgradcheck(norm, x, fast_mode=True)


@pytest.mark.parametrize("name", LAYERS)
def test_a_gradient_has_the_same_bits_if_it_can_be_differentiated(name):
    layer, x, _ = placed(name, "cuda")
    same(gradients(layer, x, create_graph=True), gradients(layer, x))


@pytest.mark.parametrize("name", ["layer_norm", "rms_norm", "batch_norm", "group_norm", "gru"])
def test_a_tangent_keeps_the_type_of_16_bit_floats(name):
    found = tangent(*placed(name, "cuda", torch.bfloat16))
    close(found, STOCK[jacobian_times, name].bfloat16(), rtol=0.05, atol=0.05)


@pytest.mark.parametrize("name", UNPACKED)
def test_an_exported_layer_has_the_layers_bits(name):
    layer, x, v = placed(name, "cpu")
    same(torch.export.export(layer, (x,)).module()(v), layer(v))


def test_export_breaks_up_the_layers_that_onnx_lacks():
    layers = nn.Sequential(nn.RMSNorm(4), weight_norm(nn.Linear(4, 4)), Flat(nn.RNN(4, 2)))
    program = torch.export.export(layers, (X,)).run_decompositions()
    names = {str(node.target) for node in program.graph.nodes if node.op == "call_function"}
    assert not [name for name in names if re.search("rms_norm|weight_norm|rnn", name)]
    close(program.module()(V), layers(V))


@pytest.mark.parametrize("name", ["layer_norm", "rms_norm", "group_norm", "lstm", "gru"])
def test_a_traced_step_has_the_layers_bits(name):
    layer, x, v = placed(name, "cuda")

    def step(x, parameters):
        return grad(loss(layer, x, parameters), [x, *parameters.values()])

    parameters = dict(layer.named_parameters())
    trace = make_fx(step, tracing_mode="fake", _allow_non_fake_inputs=True)
    graph = trace(x.requires_grad_(), parameters)
    with torch.no_grad():
        traced = graph(v, parameters)
    same(traced, gradients(layer, v))


@pytest.mark.parametrize("name", ["lstm", "gru"])
def test_a_traced_gradient_has_derivatives(name):
    layer, x, v = placed(name, "cuda")
    graph = make_fx(lambda x: grad(loss(layer, x), x)[0])(x.requires_grad_())
    close(grad(graph(x), x, v)[0], STOCK[hessian_times, name], check_dtype=False)


def test_dropout_between_layers_is_the_same_where_they_are_spelt_out():
    layer, x = Flat(nn.LSTM(4, 5, 3, dropout=0.5)).cuda(), X.cuda()
    torch.manual_seed(1)
    y = layer(x)
    torch.manual_seed(1)
    close(func.jvp(layer, (x,), (x,))[0], y)
    assert not torch.allclose(layer.eval()(x), y)


@on_both
def test_the_steps_of_sync_batch_norm_give_batch_norm(device):
    layer, x, v = placed("frozen_batch_norm", device)
    (weight, bias), running = (p.detach() for p in layer.parameters()), list(layer.buffers())[:2]
    parts = list(zip(v.split(2), x.split(2), strict=True))
    counts = x.new_tensor([8, 4])
    local = map(torch.stack, zip(*(torch.batch_norm_stats(p, 1e-5) for _, p in parts), strict=True))
    whole = torch.batch_norm_gather_stats_with_counts(x, *local, *running, 0.1, 1e-5, counts)
    shares = [torch.batch_norm_backward_reduce(*p, *whole, weight, True, True, True) for p in parts]
    *sums, d_weight, d_bias = map(sum, zip(*shares, strict=True))
    column = counts.int()[:, None]
    y = [torch.batch_norm_elemt(p, weight, bias, *whole, 1e-5) for _, p in parts]
    dx = [torch.batch_norm_backward_elemt(*p, *whole, weight, *sums, column) for p in parts]
    close((torch.cat(y), torch.cat(dx), d_weight, d_bias, *running), WHOLE_BATCH)


ONE_LAYER = False, 1, 0.0, True, False, False  # without biases or dropout


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: torch.layer_norm(x, [3]),
        lambda x: torch.layer_norm(x, []),
        lambda x: torch.layer_norm(x, [1, 3, 2, 4]),
        lambda x: torch.rms_norm(x, [2, 4], x[0].flatten()),
        lambda x: torch.native_group_norm(x, None, None, 3, 2, 5, 1, 1e-5),
        lambda x: torch.native_group_norm(x, None, None, 3, 2, 4, 0, 1e-5),
        lambda x: torch.native_batch_norm(x, None, None, None, None, False, 0.1, 1e-5),
        lambda x: torch.batch_norm_stats(x.flatten(), 1e-5),
        lambda x: torch.batch_norm_elemt(x, None, None, x[0, 0], x[0, 0], 1e-5),
        lambda x: torch.batch_norm_gather_stats(x, x[0, 0, 0], x[0], None, None, 0.1, 1e-5, 4),
        lambda x: torch.gru(x, x[:1, :1], [x.new_ones(12, 4)] * 2, *ONE_LAYER),
        lambda x: torch.gru(x, x[:1], [x.new_ones(12, 4)], *ONE_LAYER),
        lambda x: torch.rnn_tanh(x, x[:1, :1], [x.new_ones(4, 4)] * 2, *ONE_LAYER),
        lambda x: torch.lstm_cell(x[0], [x[0], x[0, :1]], *[x.new_ones(16, 4)] * 2),
    ],
)
def test_a_wrong_shape_is_an_error(call, dtype):
    with pytest.raises(samebits.ArgumentError):
        call(X.to("cuda", dtype))
