"""Single ops against PyTorch. Both sides keep their operands on the device, and write into
outputs that exist already wherever PyTorch allows it."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from timing import Options, interleave, report

import samebits as sb
from samebits._call import ALL_AXES, IGNORE_NOTHING, Ref, random_source, run

PLACE = "cuda" if sb.device_info()["type"] == "gpu" else "cpu"


@dataclass
class Contest:
    """Each side returns its results. `moved` is the bytes that the op must move, and `flop` its
    arithmetic."""

    ours: Callable[[], list[Any]]
    peer: Callable[[], list[Any]]
    moved: int = 0
    flop: int = 0
    tolerance: float = 1e-4


def operand(*shape: int, seed: int = 0) -> tuple[Any, Any]:
    host = np.asarray(sb.uniform(shape, -2, 2, seed=seed))
    return sb.to_device(host), torch.from_numpy(host).to(PLACE)


def op(name: str, *arguments: Any, outputs: int = 1) -> Callable[[], list[Any]]:
    def work() -> list[Any]:
        run(name, *arguments)
        return list(arguments[:outputs])

    return work


def reduction(name: str, axis: int | None = None) -> Contest:
    (x, tx), (y, ty) = operand(8192, 8192), operand(*(() if axis is None else (8192,)))
    if name == "dot":
        b, tb = operand(8192, 8192, seed=1)
        dot = op("sb_dot", y, x, b, ALL_AXES)
        return Contest(dot, lambda: [tx.view(-1) @ tb.view(-1)], 8 * x.size, tolerance=0.02)
    peer = torch.sum if name == "sum" else torch.linalg.vector_norm
    ours = op(f"sb_{name}", y, x, ALL_AXES if axis is None else axis)
    return Contest(ours, lambda: [peer(tx, dim=axis, out=ty)], 4 * x.size, tolerance=0.02)


def scatter(kind: str) -> Contest:
    (rows, t_rows), (table, t_table) = operand(200_000, 96), operand(5000, 96)
    odds = np.arange(1, 5001) ** {"uniform": 0.0, "Zipf": -1.0, "equal": -200.0}[kind]
    host = np.random.default_rng(0).choice(5000, 200_000, p=odds / odds.sum())
    indices = torch.from_numpy(host).to(PLACE)
    ours = op("sb_scatter_add", table, sb.to_device(host), rows, IGNORE_NOTHING)
    return Contest(ours, lambda: [t_table.index_add_(0, indices, t_rows)], 4 * rows.size)


def elementwise(name: str) -> Contest:
    (x, tx), (y, ty) = operand(4096, 1024), operand(4096, 1024)
    axis = [-1] if name == "softmax" else []
    peer = partial(getattr(torch, name), tx, *axis, out=ty)
    return Contest(op(f"sb_{name}", y, x, *axis), lambda: [peer()], 8 * x.size)


def layer_norm() -> Contest:
    (x, tx), (y, _), (w, tw) = operand(4096, 1024), operand(4096, 1024), operand(1024)
    ours = op("sb_layer_norm", y, x, w, w, 1e-5)
    return Contest(ours, lambda: [F.layer_norm(tx, (1024,), tw, tw)], 8 * x.size)


def adam() -> Contest:
    (w, tw), (g, tw.grad) = operand(1 << 22), operand(1 << 22, seed=1)
    moments = [sb.to_device(np.zeros(w.shape, np.float32)) for _ in range(2)]
    optimizer = torch.optim.Adam([tw], fused=True)
    ours = op("sb_adam", w, *moments, g, Ref("sb_adam_settings", 1e-3, 0.9, 0.999, 1e-8), 1)
    return Contest(ours, lambda: [optimizer.step() or tw], 28 * w.size)


def draw(name: str) -> Contest:
    y, ty = operand(1 << 22)
    ours = op(f"sb_random_{name}", y, 0, 1, random_source(1))
    return Contest(ours, lambda: [getattr(ty, f"{name}_")(0, 1)], 4 * y.size)


def with_gradients(forward: Callable[..., Any], inputs: list[Any], dy: Any) -> list[Any]:
    y = forward(*(x.requires_grad_() for x in inputs))
    return [y.detach(), *torch.autograd.grad(y, inputs, dy)]


def convolution(batch: int, channels: int, filters: int, side: int) -> Contest:
    shapes = [(batch, channels, side, side), (filters, channels, 3, 3), (filters,)]
    (x, w, b), theirs = zip(*(operand(*s, seed=i) for i, s in enumerate(shapes)), strict=True)
    dy, t_dy = operand(batch, filters, side, side, seed=5)
    y, *gradients = (a.copy() for a in (dy, x, w, b))
    options = Ref("sb_convolution_options", (1, 1), (1, 1))
    forward = op("sb_convolution", y, x, w, b, options)
    backward = op("sb_convolution_backward", *gradients, dy, x, w, options, outputs=3)
    peer = partial(with_gradients, partial(F.conv2d, padding=1), list(theirs), t_dy)
    return Contest(lambda: forward() + backward(), peer, flop=54 * dy.size * channels)


def attention(batch: int, heads: int, length: int, width: int) -> Contest:
    pairs = [operand(batch, heads, length, width, seed=seed) for seed in range(4)]
    (q, k, v, dy), theirs = zip(*pairs, strict=True)
    y, *gradients = (q.copy() for _ in range(4))
    options = Ref("sb_attention_options")
    forward = op("sb_attention", y, q, k, v, options)
    backward = op("sb_attention_backward", *gradients, dy, q, k, v, options, outputs=3)
    peer = partial(with_gradients, F.scaled_dot_product_attention, list(theirs[:3]), theirs[3])
    return Contest(lambda: forward() + backward(), peer, flop=14 * q.size * length)


def contests() -> Iterator[tuple[str, Callable[[], Contest]]]:
    for name in ("sum", "dot", "norm"):
        yield f"{name} 2^26", partial(reduction, name)
    yield "row sums 8192x8192", partial(reduction, "sum", 1)
    yield "column sums 8192x8192", partial(reduction, "sum", 0)
    for kind in ("uniform", "Zipf", "equal"):
        yield f"scatter-add {kind}", partial(scatter, kind)
    for name in ("exp", "tanh", "sigmoid", "softmax"):
        yield f"{name} 4096x1024", partial(elementwise, name)
    yield "layer norm 4096x1024", layer_norm
    yield "Adam 2^22", adam
    for name in ("uniform", "normal"):
        yield f"random {name} 2^22", partial(draw, name)
    yield "conv2d 32x64x28x28 to 64", partial(convolution, 32, 64, 64, 28)
    yield "conv2d 64x16x14x14 to 32", partial(convolution, 64, 16, 32, 14)
    yield "attention 8x8x256x64", partial(attention, 8, 8, 256, 64)


def check(name: str, contest: Contest) -> None:
    for results in zip(contest.ours(), contest.peer(), strict=True):
        ours, theirs = results[0].numpy(), results[1].cpu().numpy()
        if name.startswith("random"):
            ours, theirs = (np.quantile(x, np.linspace(0.1, 0.9, 9)) for x in (ours, theirs))
            contest.tolerance = 0.01
        if not np.abs(ours - theirs).max() <= contest.tolerance * np.abs(theirs).max():
            sys.exit(f"{name}: the results are {np.abs(ours - theirs).max()} apart")


def finished(work: Callable[[], object], wait: Callable[[], None]) -> None:
    work()
    wait()


def run_all(options: Options) -> None:
    if PLACE == "cuda" and not torch.cuda.is_available():
        print("SKIPPED: this PyTorch has no CUDA", file=sys.stderr)
        return
    torch.backends.cudnn.allow_tf32 = False
    if PLACE == "cpu":
        torch.set_num_threads(int(sb.device_info()["compute_units"]))
    for name, prepare in contests():
        if options.filter not in name:
            continue
        contest = prepare()
        check(name, contest)
        ours = partial(finished, contest.ours, sb.synchronize)
        peer = partial(finished, contest.peer, getattr(torch, PLACE).synchronize)
        report(
            options, name, "PyTorch", interleave(ours, peer), bytes=contest.moved, flop=contest.flop
        )
