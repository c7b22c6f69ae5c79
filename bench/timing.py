"""Times samebits and a baseline in alternate rounds, and reports the median of the ratios."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ROUNDS = 15
# In this many seconds, the other side's threads stop spinning.
PAUSE = 0.03
Array = NDArray[np.generic]


@dataclass
class Options:
    filter: str
    as_json: bool
    build: Path

    def remark(self, line: str) -> None:
        print(line, file=sys.stderr if self.as_json else sys.stdout)


def report(
    options: Options,
    name: str,
    baseline: str,
    pairs: Sequence[tuple[float, float]],
    unit: str = "ms",
) -> float:
    """A pair is a round's cost on each side, in seconds or in `unit`. Returns the ratio."""
    ratios = [theirs / ours for ours, theirs in pairs]
    low, ratio, high = statistics.quantiles(ratios, n=4, method="inclusive")
    scale = 1000 if unit == "ms" else 1
    ours, theirs = (scale * statistics.median(side) for side in zip(*pairs, strict=True))
    if options.as_json:
        row = {"name": name, "baseline": baseline, "ratio": ratio, "spread": [low, high]}
        costs = {"cost": ours, "baseline_cost": theirs, "unit": unit}
        print(json.dumps(row | costs), flush=True)
    else:
        figures = f"{ratio:6.2f}x ({low:.2f} to {high:.2f})  {ours:.4g} against {theirs:.4g} {unit}"
        print(f"{name:30} {baseline:16} {figures}", flush=True)
    return ratio


def time_one(work: Callable[[], object], wait: Callable[[], None]) -> float:
    """The untimed run wakes this side's threads."""
    time.sleep(PAUSE)
    work()
    wait()
    start, runs = time.perf_counter(), 0
    while runs == 0 or time.perf_counter() - start < 0.05:
        work()
        wait()
        runs += 1
    return (time.perf_counter() - start) / runs


def time_steps(work: Callable[[], object], wait: Callable[[], None], steps: int) -> float:
    """Work that differs from step to step must run equally often on each side."""
    time.sleep(PAUSE)
    start = time.perf_counter()
    for _ in range(steps):
        work()
    wait()
    return (time.perf_counter() - start) / steps


def must_agree(name: str, ours: Array, theirs: Array, tolerance: float) -> None:
    distance = np.abs(ours.astype(np.float64) - theirs.astype(np.float64)).max()
    if not distance <= tolerance * np.abs(theirs).max():
        sys.exit(f"{name}: the results differ by {distance}")
