"""The layers, losses and optimisers mean what PyTorch's and Thinc's do, within a tolerance.

The constants and the meanings of the options are those of src/conformance/families.
"""

import os
import subprocess

import pytest
import torch
import torch.nn.functional as F
from safetensors import safe_open
from thinc.api import Adam


class Case:
    def __init__(self, path):
        with safe_open(path, "pt") as file:
            about = file.metadata()
            self.tensors = {name: file.get_tensor(name).double() for name in file.keys()}  # noqa: SIM118
        self.name, self.op = about["case"], about["op"]
        self.option, self.step = int(about["option"]), int(about["third_size"])

    def __getattr__(self, name):
        return self.tensors.get(name)

    def through(self, outputs, **gradients):
        """`outputs` maps a name to its value and upstream gradient; `gradients` to an input."""
        pairs = [(y, dy if dy is not None else 0) for y, dy in outputs.values()]
        inputs = {name: x for name, x in gradients.items() if x is not None}
        total = sum((y * dy).sum() for y, dy in pairs)
        slopes = torch.autograd.grad(total, list(inputs.values()))
        return {name: y for name, (y, _) in outputs.items()} | dict(
            zip(inputs, slopes, strict=True)
        )


def layer(function):
    return lambda c: c.through({"y": (function(c), c.dy)}, dx=c.x, d_weight=c.weight, d_bias=c.bias)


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


def lstm(c):
    units = c.hidden.shape[1]
    weights = {"weight_ih_l0": c.input, "weight_hh_l0": c.hidden}
    for name, bias in (("bias_ih_l0", c.input_bias), ("bias_hh_l0", c.hidden_bias)):
        weights[name] = torch.zeros(4 * units).double() if bias is None else bias
    state = None if c.h0 is None else (c.h0[None], c.c0[None])
    module = torch.nn.LSTM(c.x.shape[2], units).double()
    y, (h, cell) = torch.func.functional_call(module, weights, (c.x, state))
    outputs = {
        "outputs": (y, c.d_outputs),
        "last_hidden": (h[0], c.d_last_hidden),
        "last_cell": (cell[0], c.d_last_cell),
    }
    names = ("input", "hidden", "input_bias", "hidden_bias", "h0", "c0")
    return c.through(outputs, dx=c.x, **{f"d_{name}": getattr(c, name) for name in names})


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
    "relu": layer(lambda c: F.relu(c.x)),
    "elu": layer(lambda c: F.elu(c.x, 1.3)),
    "silu": layer(lambda c: F.silu(c.x)),
    "gelu": layer(lambda c: F.gelu(c.x)),
    "softmax": layer(lambda c: F.softmax(c.x, 1)),
    "log_softmax": layer(lambda c: F.log_softmax(c.x, 1)),
    "linear": layer(lambda c: F.linear(c.x, c.weight, c.bias)),
    "layer_norm": layer(lambda c: F.layer_norm(c.x, c.x.shape[-1:], c.weight, c.bias, 1e-5)),
    "rms_norm": layer(lambda c: F.rms_norm(c.x, c.x.shape[-1:], c.weight, 1e-5)),
    "variance": lambda c: {"y": c.x.var(1, correction=c.option)},
    "embedding": embedding,
    "lstm": lstm,
    "cross_entropy": loss(cross_entropy),
    "binary_cross_entropy": loss(lambda c: F.binary_cross_entropy_with_logits(c.x, c.targets)),
    "mean_squared_error": loss(lambda c: F.mse_loss(c.x, c.targets)),
    "adam": optimizer(torch.optim.Adam, eps=1e-3),
    "adamw": optimizer(torch.optim.AdamW, eps=1e-3),
    "sgd": optimizer(torch.optim.SGD, momentum=0.9),
    "thinc_adam": thinc_adam,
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
            close = torch.isclose(ours, value.double(), rtol=0, atol=tolerance, equal_nan=True)
            assert close.all(), f"{case.name}: {name} is off by {(ours - value).abs().max()}"
