"""Cases of the conformance table, as tests/tools/export_cases.c writes them."""

import torch
from safetensors import safe_open


class Case:
    def __init__(self, path):
        with safe_open(path, "pt") as file:
            about = file.metadata()
            # As they are stored, for the ops whose results must be exact in their own type.
            self.typed = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        self.tensors = {name: x.double() for name, x in self.typed.items()}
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


def activation(function):
    return lambda c: c.through({"y": (function(c), c.dy)}, da=c.a)
