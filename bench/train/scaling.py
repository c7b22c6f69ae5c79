"""Times whole runs of `samebits train`: how soon they start, and how they grow with the work."""

import os
import random
import statistics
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
    """Returns seconds and peak MB. GNU time measures the peak, as our own child inherits ours."""
    command = ["time", "-f", "%M", str(options.build / "samebits"), "train", *arguments]
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def time_start(model: str, cached: bool, options: Options, name: str) -> None:
    """Times a whole run of one step. With the caches, a first run fills them."""
    arguments = [str(SAMPLE), "--model", model, "--max-steps", "1"]
    seconds = []
    for _ in range(6 if cached else 3):
        with tempfile.TemporaryDirectory() as empty:
            caches = {} if cached else dict.fromkeys(CACHE_VARIABLES, empty)
            seconds.append(measure(options, arguments, **caches)[0])
    options.remark(f"{name}: {statistics.median(seconds[cached:]):.3g} s")


def write_texts(path: Path, rows: int, vocabulary: int, length: int) -> list[str]:
    generator = random.Random(0)
    lines = (
        f"{' '.join(f'w{generator.randrange(vocabulary)}' for _ in range(length))},{row % 5}\n"
        for row in range(rows)
    )
    path.write_text("text,label\n" + "".join(lines))
    return [str(path), "--max-tokens", str(length), "--epochs", "1"]


def compare_growth(size: str, options: Options, name: str) -> None:
    """Compares an epoch at ten times the size with ten epochs at the usual size."""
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
