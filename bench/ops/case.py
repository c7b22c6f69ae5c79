"""Checks and times one op against PyTorch's. Both sides keep their operands on the device, and
write into outputs that exist already wherever PyTorch allows it."""

import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import DTypeLike
from timing import ROUNDS, Array, Options, must_agree, report, time_one
from torch import Tensor

import samebits as sb
from samebits._call import run

# PyTorch's tensors lie on this device. torch_device.py sets the variable for its two sides.
DEVICE = os.environ.get("BENCH_DEVICE") or ("cuda" if sb.device_info()["type"] == "gpu" else "cpu")
Shape = tuple[int, ...]
Pair = tuple[sb.DeviceArray, Tensor]
Work = Callable[[], list[sb.DeviceArray]]


@dataclass
class Case:
    """Each side returns its results."""

    ours: Work
    baseline: Callable[[], list[Tensor]]
    tolerance: float = 1e-4


def on_both(host: Array, dtype: DTypeLike | None = None) -> Pair:
    """Without a type, samebits' side gets integers as int32."""
    return sb.to_device(host, dtype), torch.from_numpy(host).to(DEVICE)


def operand(*shape: int, seed: int = 0) -> Pair:
    return on_both(np.asarray(sb.uniform(shape, -2, 2, seed=seed)))


def operands(*shapes: Shape) -> tuple[list[sb.DeviceArray], list[Tensor]]:
    pairs = [operand(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    return [ours for ours, _ in pairs], [theirs for _, theirs in pairs]


def random_indices(limit: int, *shape: int, dtype: DTypeLike | None = None) -> Pair:
    return on_both(np.random.default_rng(0).integers(limit, size=shape), dtype)


def op(name: str, *arguments: object, outputs: int = 1) -> Work:
    results = [y for y in arguments[:outputs] if isinstance(y, sb.DeviceArray)]

    def work() -> list[sb.DeviceArray]:
        run(name, *arguments)
        return results

    return work


def check(name: str, case: Case) -> None:
    for y, expected in zip(case.ours(), case.baseline(), strict=True):
        ours, theirs = y.numpy(), expected.cpu().numpy()
        if name.startswith("random"):
            ours, theirs = (np.quantile(x, np.linspace(0.1, 0.9, 9)) for x in (ours, theirs))
        must_agree(name, ours, theirs, case.tolerance)


Named = tuple[str, Callable[[], Case]]


def run_cases(options: Options, cases: Iterable[Named], rounds: int = ROUNDS) -> dict[str, float]:
    """Returns the ratio of each that the filter lets through."""
    if DEVICE == "cuda" and not torch.cuda.is_available():
        print("SKIPPED: this PyTorch has no CUDA", file=sys.stderr)
        return {}
    torch.backends.cudnn.allow_tf32 = False
    if DEVICE == "cpu":
        torch.set_num_threads(int(sb.device_info()["compute_units"]))
    ratios = {}
    for name, prepare in cases:
        if options.filter not in name:
            continue
        case = prepare()
        check(name, case)
        sides = (case.ours, sb.synchronize), (case.baseline, getattr(torch, DEVICE).synchronize)
        pairs = [(time_one(*sides[0]), time_one(*sides[1])) for _ in range(rounds)]
        ratios[name] = report(options, name, "PyTorch", pairs)
    return ratios
