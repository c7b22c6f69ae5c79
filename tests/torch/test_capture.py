"""Graphs that are captured from a model compute what the model does, and so does flex_attention."""

import warnings

import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.attention.flex_attention import (
    AuxRequest,
    BlockMask,
    create_block_mask,
    flex_attention,
)

import samebits.torch

pytestmark = pytest.mark.filterwarnings("ignore")
on_both = pytest.mark.parametrize("device", ["cpu", "cuda"])
DYNAMIC = torch.export.Dim.DYNAMIC


def transformer():
    layer = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)
    return nn.Sequential(layer), lambda n: torch.randn(n, n + 2, 8), {0: DYNAMIC, 1: DYNAMIC}


def cnn():
    first = nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)
    second = nn.Conv2d(4, 4, 3), nn.GroupNorm(2, 4), nn.Dropout(), nn.Flatten(), nn.Linear(16, 2)
    return nn.Sequential(*first, *second), lambda n: torch.randn(n, 3, 8, 8), {0: DYNAMIC}


def made(kind, device):
    """Returns the model, an example, another input of that shape, a larger one, and its axes."""
    torch.manual_seed(0)
    model, new_input, axes = kind()
    return model.to(device).eval(), *(new_input(n).to(device) for n in (2, 2, 3)), axes


@pytest.mark.parametrize(("kind", "device"), [(transformer, "cuda"), (cnn, "cpu")])
def test_an_exported_program_gives_the_models_bits(kind, device):
    model, example, _, larger, axes = made(kind, device)
    program = torch.export.export(model, (example,), dynamic_shapes=(axes,))
    assert torch.equal(program.module()(larger), model(larger))
    assert torch.equal(program.run_decompositions().module()(larger), model(larger))


@pytest.mark.parametrize(
    ("kind", "mode", "device"),
    [
        (cnn, "real", "cpu"),
        (cnn, "fake", "cuda"),
        (transformer, "real", "cuda"),
        (transformer, "symbolic", "cpu"),
    ],
)
def test_a_graph_of_both_passes_gives_the_models_bits(kind, mode, device):
    model, example, other, larger, _ = made(kind, device)
    state = dict(model.train().named_parameters()), dict(model.named_buffers())

    def both_passes(state, x):
        y = torch.func.functional_call(model, state, (x,))
        gradients = torch.autograd.grad(y.square().sum(), list(state[0].values()))
        return torch.cat([z.flatten() for z in (y, *gradients)])

    def seeded(function):
        torch.manual_seed(1)
        return function(state, larger if mode == "symbolic" else other)

    graph = make_fx(both_passes, tracing_mode=mode)(state, example)
    assert torch.equal(seeded(graph), seeded(both_passes))


@pytest.mark.parametrize("kind", [transformer, cnn])
@pytest.mark.parametrize(("dynamo", "device"), [(True, "cuda"), (False, "cpu"), (False, "cuda")])
def test_an_onnx_file_computes_the_model(kind, dynamo, device, tmp_path):
    model, example, other, _, _ = made(kind, device)
    torch.onnx.export(model, (example,), tmp_path / "a.onnx", dynamo=dynamo, input_names=["x"])
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx", providers=["CPUExecutionProvider"])
    (y,) = session.run(None, {"x": other.cpu().numpy()})
    torch.testing.assert_close(torch.from_numpy(y), model(other).cpu(), rtol=1e-4, atol=1e-5)


@on_both
def test_a_check_of_values_becomes_a_part_of_the_graph(device):
    class Quantiles(nn.Module):
        def forward(self, x, q):
            return x.quantile(q, 1)

    x, q = torch.randn(3, 5, device=device), torch.tensor([0.3, 0.5], device=device)
    graph = torch.export.export(Quantiles(), (x, q)).run_decompositions().module()
    torch.testing.assert_close(graph(x, q), x.quantile(q, 1))
    with pytest.raises(RuntimeError, match="q must be from 0 to 1"):
        graph(x, q - 0.4)


def with_gradients(attend, device):
    """The keys have fewer heads and a batch of one, and the first query sees none of them."""
    inputs = [x.to(device, copy=True).requires_grad_() for x in INPUTS]
    y, logsumexp = attend(*inputs)
    total = y.square().sum() + logsumexp[..., 1:].sum()
    return [z.detach().cpu() for z in (y, logsumexp, *torch.autograd.grad(total, inputs))]


def by_hand(q, k, v, bias):
    scores = (q @ k.repeat_interleave(2, 1).mT / 4).tanh() + bias[:, None]
    scores = scores.masked_fill(torch.ones(9, 9, dtype=torch.bool).triu(), -torch.inf)
    return torch._safe_softmax(scores, -1) @ v.repeat_interleave(2, 1), scores.logsumexp(-1)


def by_flex(q, k, v, bias):
    mask = create_block_mask(lambda b, h, i, j: i > j, 2, None, 9, 9, q.device, BLOCK_SIZE=4)
    options = {"enable_gqa": True, "return_aux": AuxRequest(lse=True)}
    y, more = flex_attention(q, k, v, lambda s, b, h, i, j: s.tanh() + bias[h, j], mask, **options)
    return y, more.lse


torch.manual_seed(0)
INPUTS = torch.randn(2, 4, 9, 16), *torch.randn(2, 1, 2, 9, 16), torch.randn(4, 9)
with warnings.catch_warnings(action="ignore"):
    STOCK = with_gradients(by_hand, "cpu")
    samebits.torch.enable(cuda=True)


def test_flex_attention_has_all_gradients_and_one_result():
    found = with_gradients(by_flex, "cpu")
    torch.testing.assert_close(found, STOCK, rtol=1e-4, atol=1e-5)
    assert all(map(torch.equal, with_gradients(torch.compile(by_flex), "cuda"), found))


@on_both
def test_flex_attention_sees_only_the_listed_blocks(device):
    x = torch.randn(1, 2, 8, 16, device=device)
    assert torch.equal(flex_attention(x, x, x), F.scaled_dot_product_attention(x, x, x))
    counts, blocks = torch.tensor([[[1, 2]]]), torch.tensor([[[[1, 0], [0, 1]]]])
    mask = BlockMask.from_kv_blocks(counts.int(), blocks.int(), BLOCK_SIZE=4).to(device)
    shown = torch.ones(8, 8, dtype=torch.bool, device=device)
    shown[:4, :4] = False
    expected = F.scaled_dot_product_attention(x, x, x, shown)
    assert torch.equal(flex_attention(x, x, x, block_mask=mask), expected)


def test_flex_attention_is_captured():
    class Relative(nn.Module):
        def forward(self, x):
            return flex_attention(x, x, x, lambda score, b, h, i, j: score + (i - j))

    example, other = torch.randn(2, 1, 2, 5, 16, device="cuda")
    for graph in (
        torch.export.export(Relative(), (example,)).module(),
        make_fx(Relative())(example),
    ):
        assert torch.equal(graph(other), Relative()(other))
