"""Other types than float32, autocast, and sparse gradients."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import nn

from .inputs import constant, integers, real
from .torch_case import case, filled, register, tensor

X = real(2, 5, 19)


def mixed_work(dtype, x, w):
    x, w = x.to(dtype), w.to(dtype)
    scores = (F.linear(x, w, w[:, 0]) * 0.3 + 1).softmax(-1)
    return scores.log().cumsum(1), x.tanh().var(-1), x.abs().sqrt().mean(), torch.randn_like(x)


def layers(dtype, x):
    y = F.rms_norm(F.layer_norm(x.to(dtype), (19,)), (19,))
    return F.dropout(F.gelu(F.scaled_dot_product_attention(y, y, y, is_causal=True)), 0.2)


for dtype in (torch.bfloat16, torch.float16, torch.float64):
    name = str(dtype).removeprefix("torch.")
    case(f"types/{name}", partial(mixed_work, dtype), X, real(7, 19))
    case(f"types/{name}/rand", partial(torch.rand, 19, dtype=dtype))
case("types/bfloat16/layers", partial(layers, torch.bfloat16), X)


def trained(name, model, optimizer, loss_of, device, scaler=None):
    model = filled(model, name, device)
    optimizer = optimizer(model.parameters(), 0.01)
    for step in range(4):
        optimizer.zero_grad()
        loss = loss_of(model, f"{name} {step}")
        (scaler.scale(loss) if scaler else loss).backward()
        if scaler:
            scaler.step(optimizer)
            scaler.update()
        else:
            optimizer.step()
    return [*model.parameters(), *([torch.tensor(scaler.get_scale())] if scaler else [])], []


def under_autocast(dtype, fused, device):
    def loss_of(model, seed):
        with torch.autocast(device, dtype):
            logits = model(tensor(constant(real(5, 19)), seed, device))
            return F.cross_entropy(logits, tensor(integers(3, 5), seed, device))

    model = nn.Sequential(nn.Linear(19, 8), nn.LayerNorm(8), nn.ReLU(), nn.Linear(8, 3))
    # In float16 its first step overflows.
    scaler = torch.amp.GradScaler(device, 2.0**19, backoff_factor=1 / 64, growth_interval=2)
    optimizer = partial(torch.optim.AdamW, fused=fused)
    return trained("autocast", model, optimizer, loss_of, device, scaler)


def with_sparse_gradients(optimizer, device):
    def loss_of(model, seed):
        words = tensor(integers(9, 2, 7), seed, device)
        return (model(words[0]) * model(words[1])).sum()

    return trained("sparse", nn.Embedding(12, 5, sparse=True), optimizer, loss_of, device)


register("autocast/bfloat16", partial(under_autocast, torch.bfloat16, False))
register("autocast/float16", partial(under_autocast, torch.float16, False))
register("autocast/float16/fused", partial(under_autocast, torch.float16, True))
for kind in (torch.optim.SGD, torch.optim.SparseAdam, torch.optim.Adagrad):
    register(f"sparse/{kind.__name__}", partial(with_sparse_gradients, kind))
