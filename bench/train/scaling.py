"""Whole runs of `samebits train`: how soon they start, and how they grow with the work."""

import os
import random
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from timing import Options, report

SAMPLE = Path(__file__).parents[2] / "tests" / "data" / "sample.csv"
CACHE_VARIABLES = ("SAMEBITS_CACHE", "POCL_CACHE_DIR", "CUDA_CACHE_PATH")
USUAL = {"rows": 10_000, "vocabulary": 10_000, "length": 70}


def measure(options: Options, arguments: list[str], **variables: str) -> tuple[float, float]:
    """Seconds, and peak memory in MB. GNU time measures that, as a child of ours inherits ours."""
    command = ["time", "-f", "%M", str(options.build / "samebits"), "train", *arguments]
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def time_start(model: str, cached: bool, options: Options, name: str) -> None:
    """A whole run of one step, against the time that it should take at most."""
    arguments = [str(SAMPLE), "--model", model, "--max-steps", "1"]
    seconds = []
    for _ in range(6 if cached else 3):
        with tempfile.TemporaryDirectory() as empty:
            caches = {} if cached else dict.fromkeys(CACHE_VARIABLES, empty)
            seconds.append(measure(options, arguments, **caches)[0])
    limit = 0.3 if cached else 8
    report(options, name, f"{limit} s", [(s, limit) for s in seconds[cached:]], "s")


def write_texts(path: Path, rows: int, vocabulary: int, length: int) -> list[str]:
    draw = random.Random(0)
    lines = (
        f"{' '.join(f'w{draw.randrange(vocabulary)}' for _ in range(length))},{row % 5}\n"
        for row in range(rows)
    )
    path.write_text("text,label\n" + "".join(lines))
    return [str(path), "--max-tokens", str(length), "--epochs", "1"]


def compare_growth(size: str, options: Options, name: str) -> None:
    """An epoch at ten times the size, against ten times the cost of one at the usual size."""
    with tempfile.TemporaryDirectory() as folder:
        usual = write_texts(Path(folder) / "usual.csv", **USUAL)
        large = write_texts(Path(folder) / "large.csv", **USUAL | {size: 10 * USUAL[size]})
        runs = [(measure(options, large), measure(options, usual)) for _ in range(4)][1:]
    for i, (cost, unit) in enumerate((("time", "s"), ("memory", "MB"))):
        report(options, f"{name}, {cost}", "10 x usual", [(a[i], 10 * b[i]) for a, b in runs], unit)


TASKS = {
    f"start {model}, {'cached' if cached else 'not cached'}": partial(time_start, model, cached)
    for model in ("lstm", "cnn")
    for cached in (True, False)
} | {f"growth: 10 x {size}": partial(compare_growth, size) for size in USUAL}
