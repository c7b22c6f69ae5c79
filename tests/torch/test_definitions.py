"""The layers, losses and optimisers mean what PyTorch's and Thinc's do, within a tolerance.

The constants and the meanings of the options are those of src/conformance.
"""

import os
import subprocess

import pytest
import text_definitions
import torch
import torch.nn.functional as F
import vision_definitions
from exported import Case, activation, layer
from thinc.api import Adam


def loss(function):
    return lambda c: c.through({"loss": (function(c), 1 if c.d_loss is None else c.d_loss)}, dx=c.x)


def cross_entropy(c):
    return F.cross_entropy(
        c.x,
        c.labels.long(),
        None if c.class_weights is None else c.class_weights.detach(),
        label_smoothing=0.1 if c.option & 4 else 0,
        ignore_index=1 if c.option & 8 else -100,
    )


def embedding(c):
    rows = F.embedding(c.indices.long(), c.table, padding_idx=1 if c.option & 1 else None)
    return c.through({"rows": (rows, c.dy)}, d_table=c.table)


def recurrent(c):
    """As the reverse half of a bidirectional layer, if the case runs in reverse."""
    steps, batch, inputs = c.x.shape
    reverse, units = int(bool(c.option & 32)), c.hidden.shape[1]
    kind = torch.nn.LSTM if c.op == "lstm" else torch.nn.GRU
    module = kind(inputs, units, bidirectional=bool(reverse)).double()
    given = [c.input, c.hidden, c.input_bias, c.hidden_bias] * (1 + reverse)
    weights = {
        name: torch.zeros_like(own) if w is None else w
        for (name, own), w in zip(module.named_parameters(), given, strict=True)
    }
    zeros = torch.zeros(batch, units).double()
    h0, c0 = ((zeros if s is None else s).expand(1 + reverse, -1, -1) for s in (c.h0, c.c0))
    lengths = torch.full((batch,), steps) if c.lengths is None else c.lengths.long()
    # PyTorch has no empty sequences: those run for a step, and are then put right.
    packed = torch.nn.utils.rnn.pack_padded_sequence(c.x, lengths.clamp(1), enforce_sorted=False)
    state = (h0, c0) if c.op == "lstm" else h0
    y, last = torch.func.functional_call(module, weights, (packed, state))
    y = torch.nn.utils.rnn.pad_packed_sequence(y, total_length=steps)[0][..., -units:]
    some = (lengths > 0)[:, None]
    h, cell = last if c.op == "lstm" else (last, None)
    outputs = {
        "outputs": (y * some, c.d_outputs),
        "last_hidden": (h[-1].where(some, h0[0]), c.d_last_hidden),
    }
    if cell is not None:
        outputs["last_cell"] = (cell[-1].where(some, c0[0]), c.d_last_cell)
    names = ("input", "hidden", "input_bias", "hidden_bias", "h0", "c0")
    return c.through(outputs, dx=c.x, **{f"d_{name}": getattr(c, name) for name in names})


def attention(c):
    mask, causal = c.mask, bool(c.option & 2)
    if causal and mask is not None:
        # PyTorch takes only one of the two.
        hidden = torch.full((c.q.shape[-2], c.k.shape[-2]), -torch.inf, dtype=mask.dtype).triu(1)
        mask, causal = mask + hidden, False
    scale = 0.75 if c.option & 4 else None
    y = F.scaled_dot_product_attention(
        c.q, c.k, c.v, mask, is_causal=causal, scale=scale, enable_gqa=True
    )
    d_mask = c.mask if c.option & 32 else None
    return c.through({"y": (y, c.dy)}, dq=c.q, dk=c.k, dv=c.v, d_mask=d_mask)


def with_places(function):
    def define(c):
        y, places = function(c)
        return c.through({"y": (y, c.dy)}, dx=c.x) | {"places": places}

    return define


def cast(dtype):
    return lambda c: {
        "narrowed": c.x.detach().float().to(dtype).view(torch.int32),
        "widened": c.words.int().view(dtype).float(),
    }


def optimizer(kind, **settings):
    def update(c):
        weight, first, second = (
            x.detach().clone() for x in (c.weight, c.first_moment, c.second_moment)
        )
        weight.grad = c.gradient.detach()
        nesterov = {"nesterov": True} if c.option & 2 else {}
        rule = kind([weight], lr=0.01, weight_decay=0.3 * (c.option & 1), **settings, **nesterov)
        step = torch.tensor(c.step - 1.0, dtype=torch.float64)
        rule.state[weight] = dict(
            step=step, exp_avg=first, exp_avg_sq=second, momentum_buffer=first
        )
        rule.step()
        return {"weight": weight, "first_moment": first, "second_moment": second}

    return update


def thinc_adam(c):
    names = ("weight", "first_moment", "second_moment", "gradient")
    weight, first, second, gradient = (
        getattr(c, n).detach().float().numpy().ravel() for n in names
    )
    rule = Adam(0.01, L2=0.3 * c.option, eps=1e-3, grad_clip=0, use_averages=False)
    key = (0, "w")
    rule.mom1[key], rule.mom2[key], rule.nr_update[key] = first, second, c.step - 1
    results = (rule(key, weight, gradient)[0], rule.mom1[key], rule.mom2[key])
    return {n: torch.tensor(x).view_as(c.weight) for n, x in zip(names, results, strict=False)}


DEFINITIONS = {
    "relu": activation(lambda c: F.relu(c.a)),
    "elu": activation(lambda c: F.elu(c.a, 1.3)),
    "silu": activation(lambda c: F.silu(c.a)),
    "gelu": activation(lambda c: F.gelu(c.a)),
    "gelu_tanh": activation(lambda c: F.gelu(c.a, approximate="tanh")),
    "log2": lambda c: {"y": c.a.log2()},
    "log10": lambda c: {"y": c.a.log10()},
    "log1p": lambda c: {"y": c.a.log1p()},
    "lerp": lambda c: {"y": c.a.lerp(c.b, c.c)},
    "softmax": layer(lambda c: F.softmax(c.x, 1)),
    "log_softmax": layer(lambda c: F.log_softmax(c.x, 1)),
    "linear": layer(lambda c: F.linear(c.x, c.weight, c.bias)),
    "layer_norm": layer(lambda c: F.layer_norm(c.x, c.x.shape[-1:], c.weight, c.bias, 1e-5)),
    "rms_norm": layer(lambda c: F.rms_norm(c.x, c.x.shape[-1:], c.weight, 1e-5)),
    "variance": lambda c: {"y": c.x.var(1, correction=c.option)},
    "embedding": embedding,
    "lstm": recurrent,
    "gru": recurrent,
    "attention": attention,
    "pow": lambda c: c.through({"y": (c.a**c.b, c.dy)}, da=c.a, db=c.b),
    "maxout": with_places(lambda c: c.x.max(1, keepdim=True)),
    "cumulative_sum": layer(lambda c: c.x.cumsum(1)),
    "sort": with_places(lambda c: c.x.sort(dim=1, descending=bool(c.option), stable=True)),
    "top_k": with_places(lambda c: c.x.topk(c.dy.shape[1], 1, largest=bool(c.option))),
    "float16": cast(torch.float16),
    "bfloat16": cast(torch.bfloat16),
    "int32": cast(torch.int32),
    "cross_entropy": loss(cross_entropy),
    "binary_cross_entropy": loss(lambda c: F.binary_cross_entropy_with_logits(c.x, c.targets)),
    "mean_squared_error": loss(lambda c: F.mse_loss(c.x, c.targets)),
    "adam": optimizer(torch.optim.Adam, eps=1e-3),
    "adamw": optimizer(torch.optim.AdamW, eps=1e-3),
    "sgd": optimizer(torch.optim.SGD, momentum=0.9),
    "thinc_adam": thinc_adam,
    **text_definitions.DEFINITIONS,
    **vision_definitions.DEFINITIONS,
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    subprocess.run([os.environ["EXPORT_CASES"], folder], check=True)
    return [Case(path) for path in sorted(folder.iterdir())]


@pytest.mark.filterwarnings("ignore:var.*degrees of freedom")
@pytest.mark.parametrize("op", DEFINITIONS)
def test_definition(op, cases):
    chosen = [c for c in cases if c.op == op and all(x.numel() for x in c.tensors.values())]
    # No peer has our generator.
    chosen = [c for c in chosen if not (op == "attention" and c.option & 8)]
    assert chosen
    for case in chosen:
        for tensor in case.tensors.values():
            tensor.requires_grad_()
        theirs = DEFINITIONS[op](case)
        assert {f"out.{name}" for name in theirs} == {
            n for n in case.tensors if n.startswith("out.")
        }
        for name, value in theirs.items():
            ours = case.tensors[f"out.{name}"]
            tolerance = 5e-6 * value.detach().nan_to_num().abs().max().item() + 2e-7
            tolerance *= op not in ("float16", "bfloat16", "int32")
            close = torch.isclose(ours, value.double(), rtol=0, atol=tolerance, equal_nan=True)
            assert close.all(), f"{case.name}: {name} is off by {(ours - value).abs().max()}"
