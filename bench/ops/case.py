"""One op of samebits against the same in PyTorch. Both sides keep their operands on the device, and
write into outputs that exist already wherever PyTorch allows it."""

import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from timing import ROUNDS, Options, interleave, report

import samebits as sb
from samebits._call import run

# Of PyTorch's tensors. torch_device.py sets the variable for its two sides.
PLACE = os.environ.get("BENCH_PLACE") or ("cuda" if sb.device_info()["type"] == "gpu" else "cpu")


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


def with_gradients(forward: Callable[..., Any], inputs: list[Any], dy: Any) -> list[Any]:
    y = forward(*(x.requires_grad_() for x in inputs))
    return [y.detach(), *torch.autograd.grad(y, inputs, dy)]


def check(name: str, contest: Contest) -> None:
    for results in zip(contest.ours(), contest.peer(), strict=True):
        ours, theirs = results[0].numpy(), results[1].cpu().numpy()
        if name.startswith("random"):
            ours, theirs = (np.quantile(x, np.linspace(0.1, 0.9, 9)) for x in (ours, theirs))
            contest.tolerance = 0.01
        distance = np.abs(ours.astype(float) - theirs).max()
        if not distance <= contest.tolerance * np.abs(theirs).max():
            sys.exit(f"{name}: the results are {distance} apart")


def finished(work: Callable[[], object], wait: Callable[[], None]) -> None:
    work()
    wait()


Named = tuple[str, Callable[[], Contest]]


def run_contests(
    options: Options, contests: Iterable[Named], rounds: int = ROUNDS
) -> dict[str, float]:
    """Returns the ratio of each that the filter lets through."""
    if PLACE == "cuda" and not torch.cuda.is_available():
        print("SKIPPED: this PyTorch has no CUDA", file=sys.stderr)
        return {}
    torch.backends.cudnn.allow_tf32 = False
    if PLACE == "cpu":
        torch.set_num_threads(int(sb.device_info()["compute_units"]))
    ratios = {}
    for name, prepare in contests:
        if options.filter not in name:
            continue
        contest = prepare()
        check(name, contest)
        ours = partial(finished, contest.ours, sb.synchronize)
        peer = partial(finished, contest.peer, getattr(torch, PLACE).synchronize)
        pairs = interleave(ours, peer, rounds)
        ratios[name] = report(
            options, name, "PyTorch", pairs, bytes=contest.moved, flop=contest.flop
        )
    return ratios
