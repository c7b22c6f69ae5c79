"""Times PyTorch's work on the device `samebits` against unmodified PyTorch on the same hardware.

Enabling samebits lasts until a process ends, so each side has a process of its own, and for
the sake of peak memory a new one for each model.
"""

import multiprocessing
import os
import resource
import statistics
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

import torch
import torch_small_work
import torch_work
from timing import Array, Options, must_agree, report, time_one, time_steps

import samebits
import samebits.torch

ROUNDS, TOLERANCE, BFLOAT16_TOLERANCE = 7, 2e-3, 5e-2
SKIPPED = 77  # the exit status that the scripts count as a skip
SMALL_WORK = torch_small_work.ON_THE_DEVICE | torch_small_work.ON_THE_CPU
T = TypeVar("T")


class Side:
    """Holds the step that this process times."""

    step: torch_work.Step
    device: str
    is_baseline: bool

    @classmethod
    def open(cls, threads: int | None) -> None:
        """With `threads`, this is the baseline's side."""
        cls.device = os.environ["BENCH_DEVICE"]
        cls.is_baseline = threads is not None
        if threads is None:
            samebits.torch.enable(cuda=True)
        else:
            torch.set_num_threads(threads)
            torch.backends.cudnn.allow_tf32 = False

    @classmethod
    def start(cls, name: str) -> list[Array]:
        work = SMALL_WORK[name].work if name in SMALL_WORK else torch_work.WORK.get(name)
        if cls.is_baseline:
            work = torch_work.IN_FLOAT32.get(name, work)
        cls.step = (work or shapes_of_the_sweep()[name])(cls.device)
        return [y.detach().cpu().numpy() for y in cls.step()]

    @classmethod
    def seconds(cls, name: str) -> float:
        wait = getattr(torch, cls.device).synchronize
        if name in SMALL_WORK:
            return time_steps(cls.step, wait, SMALL_WORK[name].steps_per_round)
        return time_one(cls.step, wait)

    @staticmethod
    def peak_megabytes() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def shapes_of_the_sweep() -> dict[str, torch_work.Work]:
    from ops import case, sweep  # These open a context, which costs the baseline's side memory.

    def baseline_of(prepare: Callable[[], case.Case]) -> torch_work.Work:
        return lambda _device: prepare().baseline

    return {f"sweep, {name}": baseline_of(prepare) for name, prepare in sweep.cases()}


@contextmanager
def process(kind: str, threads: int | None) -> Iterator[ProcessPoolExecutor]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with patch.dict(os.environ, BENCH_DEVICE=kind):
            pool.submit(Side.open, threads).result()
        yield pool


def compare(options: Options, names: list[str]) -> list[float]:
    device = samebits.device_info()
    kind, threads = ("cuda", 1) if device["type"] == "gpu" else ("cpu", device["compute_units"])
    ratios = []
    our_kind = "cpu" if names[0] in torch_small_work.ON_THE_CPU else "cuda"
    with process(our_kind, None) as ours, process(kind, int(threads)) as theirs:

        def on_both(work: Callable[..., T], *arguments: str) -> tuple[T, T]:
            return ours.submit(work, *arguments).result(), theirs.submit(work, *arguments).result()

        for name in names:
            tolerance = BFLOAT16_TOLERANCE if name in torch_work.IN_FLOAT32 else TOLERANCE
            for found, expected in zip(*on_both(Side.start, name), strict=True):
                must_agree(name, found, expected, tolerance)
            pairs = [on_both(Side.seconds, name) for _ in range(ROUNDS)]
            ratios.append(report(options, f"device: {name}", "PyTorch", pairs))
            if name in torch_work.MODELS and kind == "cpu":
                peaks = [on_both(Side.peak_megabytes)] * 2
                report(options, f"device: {name}, memory", "PyTorch", peaks, "MB")
    return ratios


def run(options: Options) -> None:
    on_gpu = samebits.device_info()["type"] == "gpu"
    if on_gpu and not torch.cuda.is_available():
        print("SKIPPED: this PyTorch has no CUDA", file=sys.stderr)
        sys.exit(SKIPPED)
    groups = [[name] for name in torch_work.MODELS | (torch_work.GPU_MODELS if on_gpu else {})]
    groups.append(list(torch_small_work.ON_THE_DEVICE))
    if not on_gpu:
        groups.append(list(torch_small_work.ON_THE_CPU))
    # Without a filter this is a part of the whole benchmark, and has the models alone.
    if options.filter:
        groups += [list(torch_work.OPS), list(torch_work.WRITES), list(torch_work.RARER)]
    if "sweep" in options.filter:
        groups = [list(shapes_of_the_sweep())]
    for group in groups:
        names = [name for name in group if options.filter in f"device: {name}"]
        try:
            ratios = compare(options, names) if names else []
        except ModuleNotFoundError as error:
            print(f"SKIPPED: {error}", file=sys.stderr)
            sys.exit(SKIPPED)
        if len(ratios) > len(torch_work.WRITES):
            mean = statistics.geometric_mean(ratios)
            print(f"geometric mean of those {len(ratios)}: {mean:.2f}x", file=sys.stderr)


if __name__ == "__main__":
    words = [word for word in sys.argv[1:] if word != "--json"]
    run(Options(" ".join(words), "--json" in sys.argv, Path()))
