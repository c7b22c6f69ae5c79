"""Runs the benchmarks that need Python, for scripts/bench."""

import argparse
import os
import sys
from pathlib import Path

import programs
from ops import common_shapes, sweep
from ops.case import run_cases
from timing import Options
from train import cnn, lstm, scaling


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("filter", nargs="?", default="")
    parser.add_argument("--json", action="store_true")
    given = parser.parse_intermixed_args()
    data = os.environ.get("SAMEBITS_DATA")
    options = Options(given.filter, given.json, given.build)
    run_cases(options, common_shapes.cases())
    if options.filter.startswith("sweep"):
        sweep.run(options)
    for name, task in scaling.TASKS.items():
        if options.filter in name:
            task(options, name)
    for name, task_on_data in (lstm.TASKS | cnn.TASKS | programs.TASKS).items():
        # Whole runs take long, so they run only when they are asked for.
        whole = name.startswith(("learning", "program"))
        if options.filter not in name or (whole and not options.filter):
            continue
        if data:
            task_on_data(options, name, Path(data))
        else:
            print(f"SKIPPED: {name} needs SAMEBITS_DATA (docs/reference/speed.md)", file=sys.stderr)


if __name__ == "__main__":
    main()
