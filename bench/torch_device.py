"""PyTorch's work on the device `samebits`, against stock PyTorch on the same hardware.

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
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import torch_work
from numpy.typing import NDArray
from timing import Options, report, time_one

import samebits
import samebits.torch

ROUNDS, TOLERANCE = 7, 2e-3
SKIPPED = 77  # the exit status that the scripts count as that


class Side:
    """What one process holds."""

    step: torch_work.Step
    device: str

    @classmethod
    def open(cls, threads: int | None) -> None:
        """With `threads`, this is stock's side."""
        cls.device = os.environ["BENCH_PLACE"]
        if threads is None:
            samebits.torch.enable(cuda=True)
        else:
            torch.set_num_threads(threads)
            torch.backends.cudnn.allow_tf32 = False

    @classmethod
    def start(cls, name: str) -> list[NDArray[Any]]:
        work = torch_work.WORK.get(name)
        cls.step = work(cls.device) if work else shapes_of_the_sweep()[name]().peer
        return [y.detach().cpu().numpy() for y in cls.step()]

    @classmethod
    def finished_step(cls) -> None:
        cls.step()
        getattr(torch, cls.device).synchronize()

    @classmethod
    def seconds(cls) -> float:
        return time_one(cls.finished_step)

    @staticmethod
    def peak_megabytes() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def shapes_of_the_sweep() -> dict[str, Callable[[], Any]]:
    from ops import sweep  # which opens a context, and so costs stock's side memory

    return {f"sweep, {name}": prepare for name, prepare in sweep.contests()}


@contextmanager
def process(place: str, threads: int | None) -> Iterator[ProcessPoolExecutor]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with patch.dict(os.environ, BENCH_PLACE=place):
            pool.submit(Side.open, threads).result()
        yield pool


def compare(options: Options, names: list[str]) -> list[float]:
    device = samebits.device_info()
    place, threads = ("cuda", 1) if device["type"] == "gpu" else ("cpu", device["compute_units"])
    ratios = []
    with process("cuda", None) as ours, process(place, int(threads)) as stock:

        def in_turn(work: Callable[..., Any], *arguments: str) -> tuple[Any, Any]:
            return ours.submit(work, *arguments).result(), stock.submit(work, *arguments).result()

        for name in names:
            for found, expected in zip(*in_turn(Side.start, name), strict=True):
                distance = np.abs(found.astype(float) - expected).max()
                if not distance <= TOLERANCE * np.abs(expected).max():
                    sys.exit(f"{name}: the results are {distance} apart")
            pairs = [in_turn(Side.seconds) for _ in range(ROUNDS)]
            ratios.append(report(options, f"device: {name}", "PyTorch", pairs))
            if name in torch_work.MODELS and place == "cpu":
                peaks = [in_turn(Side.peak_megabytes)] * 2
                report(options, f"device: {name}, memory", "PyTorch", peaks, "MB")
    return ratios


def run(options: Options) -> None:
    on_gpu = samebits.device_info()["type"] == "gpu"
    if on_gpu and not torch.cuda.is_available():
        print("SKIPPED: this PyTorch has no CUDA", file=sys.stderr)
        sys.exit(SKIPPED)
    groups = [[name] for name in torch_work.MODELS | (torch_work.GPU_MODELS if on_gpu else {})]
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
    run(Options(" ".join(words), "--json" in sys.argv, Path(), None))
