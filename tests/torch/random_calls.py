"""Makes calls of the ops that have a C handler, from their schemas. Most of these are wrong."""

import random
from functools import cache

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from samebits.torch._rows import C
from samebits.torch._table import ROWS

FLOATS = [torch.float32, torch.float64, torch.bfloat16, torch.float16]
TYPES = [*FLOATS, torch.int64, torch.int32, torch.int8, torch.uint8, torch.bool]
INTEGERS = [-9, -2, -1, -1, 0, 0, 0, 1, 1, 1, 2, 2, 3, 8, 2**62, -(2**63)]
REALS = [-1.5, 0.0, 0.25, 0.5, 1.0, 2.0, 1e300, float("inf"), float("nan")]
WORDS = ["none", "tanh", "floor", "trunc", "add", "multiply", "sum", "mean", "amax", "prod", ""]
USUAL_TYPES = {
    **dict.fromkeys(["index", "indices", "lengths"], torch.int64),
    **dict.fromkeys(["mask", "condition"], torch.bool),
    "offs": torch.int32,
}
PLACEMENT = "generator", "layout", "pin_memory", "memory_format"


def overloads():
    """Returns all overloads that a C row covers, with their in-place forms."""
    found = []
    for name in sorted({row.full_name for row in ROWS if row.runner is C}):
        for schema in torch._C._jit_get_schemas_for_operator(name) + (
            torch._C._jit_get_schemas_for_operator(f"{name}_")
        ):
            namespace, packet = schema.name.split("::")
            overload = schema.overload_name or "default"
            # The gate derives the `out` forms, and lets a result be cast where PyTorch may not.
            if any(parameter.is_out for parameter in schema.arguments):
                continue
            # TorchScript has overloads of its own, for numbers and lists.
            if torch._C._dispatch_has_kernel(f"{schema.name}.{schema.overload_name}".rstrip(".")):
                found.append(getattr(getattr(getattr(torch.ops, namespace), packet), overload))
    return list(dict.fromkeys(found))


class _Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = {}

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        names = (parameter.name for parameter in op._schema.arguments)
        call = dict(zip(names, args, strict=False)) | (kwargs or {})
        self.calls.setdefault(op._schema.name, []).append(call)
        return op(*args, **(kwargs or {}))


@cache
def right_calls():
    """Returns right arguments for ops whose operands would hardly fit each other by chance."""
    torch.manual_seed(0)
    images = [
        *(nn.Conv2d(2, 4, 2, groups=2), nn.ConvTranspose2d(2, 3, 2, stride=2), nn.MaxPool2d(2)),
        *(nn.MaxPool2d(2, ceil_mode=True), nn.AvgPool2d(2), nn.AdaptiveAvgPool2d(2)),
        *(nn.AdaptiveMaxPool2d(2), nn.BatchNorm2d(2), nn.BatchNorm2d(2).eval(), nn.LayerNorm(4)),
        *(nn.GroupNorm(2, 2), nn.RMSNorm(4), nn.Linear(4, 3), nn.GLU()),
        lambda x: F.scaled_dot_product_attention(x, x, x, x[0, 0, :, :3]),
        lambda x: F.nll_loss(x, torch.ones(2, 3, 4, dtype=torch.int64), torch.ones(2)),
        lambda x: F.nll_loss(x[0, 0], torch.tensor([0, 3, 1]), reduction="none"),
        lambda x: F.embedding(torch.tensor([0, 2, 1]), x[0, 0]),
        lambda x: torch.baddbmm(x[0, :, :, :3], x[0], x[1].mT),
        lambda x: torch.addmv(x[0, 0, :, 0], x[0, 0], x[0, 0, 0]),
        lambda x: x.index_add(1, torch.tensor([1, 1]), x)[:, torch.tensor([1, 0])],
    ]
    volumes = [nn.Conv3d(2, 2, 1), nn.MaxPool3d(2), nn.AvgPool3d(2), nn.AdaptiveAvgPool3d(2)]
    volumes.append(nn.AdaptiveMaxPool3d(2))
    sequences = [nn.LSTM(4, 2), nn.GRU(4, 2), nn.Conv1d(3, 2, 2)]
    with _Recorder() as recorder:
        for layers, leading in (images, (2, 2)), (volumes, (1, 2, 2)), (sequences, (2,)):
            for layer in layers:
                y = layer(torch.rand(*leading, 3, 4, requires_grad=True))
                (y[0] if isinstance(y, tuple) else y).sum().backward()
    return recorder.calls


class Arguments:
    """Draws the arguments of one call. Most tensors share a shape and a type."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.shape = self.any_shape()
        self.dtype = self.random.choice([torch.float32] * 9 + TYPES)

    def chance(self, probability):
        return self.random.random() < probability

    def any_shape(self):
        rank = self.random.choice([0, 1, 1, 2, 2, 2, 3, 3, 4, 5, 8])
        return self.random.choices([0, *[1, 2, 2 if rank > 4 else 3] * 5], k=rank)

    def near(self, shape):
        """Drops, adds or changes one axis."""
        shape, axis = list(shape), self.random.randint(0, len(shape))
        shape[axis : axis + self.chance(0.7)] = self.random.choice([[], [0], [1], [1], [2], [5]])
        return shape

    def tensor(self, name, like=None):
        shape = self.shape if like is None else like.shape
        dtype = USUAL_TYPES.get(name, self.dtype) if like is None else like.dtype
        if self.chance(0.3 if like is None else 0.7):
            shape = self.near(shape) if self.chance(0.7) else self.any_shape()
        if self.chance(0.1):
            dtype = self.random.choice(TYPES)
        pool = [0.25, 0.5, 1.0] if dtype in FLOATS else [0, 1]
        pool += [0, -1, 2, 100] if self.chance(0.2) else []
        values = self.random.choices(pool, k=torch.Size(shape).numel())
        x = torch.tensor(values).to(dtype).view(shape)
        if x.dim() > 1 and self.chance(0.15):
            return x.mT.contiguous().mT
        return x[:1].expand(shape) if x.dim() and self.chance(0.1) else x

    def value(self, name, kind, like=None):
        if kind.kind() == "OptionalType":
            return None if self.chance(0.3) else self.value(name, kind.getElementType(), like)
        if kind.kind() == "ListType":
            count = self.random.choice([0, 1, 1, 2, 2, 3, 4, 9])
            count = len(like) if like and self.chance(0.6) else count
            return [self.value(name, kind.getElementType()) for _ in range(count)]
        if kind.kind() == "TensorType":
            return self.tensor(name, like)
        pools = {
            "IntType": INTEGERS,
            "SymIntType": INTEGERS,
            "FloatType": REALS,
            "NumberType": [*INTEGERS, *REALS, True],
            "BoolType": [False, True],
            "StringType": WORDS,
            "ScalarTypeType": TYPES,
        }
        return self.random.choice(pools[kind.kind()])

    def of(self, op):
        """Returns the arguments by name. Some calls differ from a right one in one argument."""
        parameters = [p for p in op._schema.arguments if p.name not in (*PLACEMENT, "device")]
        known = right_calls().get(op._schema.name)
        right = self.random.choice(known) if known and self.chance(0.7) else {}
        changed = self.random.choice(parameters)
        arguments = {}
        for p in parameters:
            like = right.get(p.name)
            is_tensor = "Tensor" in str(p.type)
            if p.name in right and p is not changed and is_tensor == _has_tensors(like):
                arguments[p.name] = like
            elif p is changed or not p.has_default_value() or self.chance(0.3):
                is_alike = p.name in right and isinstance(like, torch.Tensor | list)
                arguments[p.name] = self.value(p.name, p.real_type, like if is_alike else None)
        return arguments


def _has_tensors(x):
    return x is None or any(map(torch.is_tensor, x if isinstance(x, list) else [x]))
