"""Lists where the device spends one step of a model that torch_device.py times, kernel by kernel.
Run it with libcommand_log.so in LD_PRELOAD, as `scripts/bench "profile: NAME"` does."""

import argparse
import ctypes
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import torch
import torch_small_work
import torch_work

import samebits.torch

WARM_UP_STEPS, KERNELS_SHOWN = 3, 30
WORK = torch_work.WORK | {name: small.work for name, small in torch_small_work.WORK.items()}


def log_one_step(step: torch_work.Step, path: Path) -> None:
    library = ctypes.CDLL(None)
    library.command_log_stop.restype = ctypes.c_bool
    for _ in range(WARM_UP_STEPS):
        step()
    torch.cuda.synchronize()
    library.command_log_start()
    start = time.perf_counter()
    step()
    enqueued = time.perf_counter()
    torch.cuda.synchronize()
    finished = time.perf_counter()
    if not library.command_log_stop(os.fsencode(path)):
        sys.exit(f"the step has too many commands, or {path} cannot be written")
    print(f"the step took {1e3 * (finished - start):.1f} ms, of which the host needed ", end="")
    print(f"{1e3 * (enqueued - start):.1f} ms to enqueue it")


def summarize(path: Path) -> None:
    nanoseconds: Counter[str] = Counter()
    commands: Counter[str] = Counter()
    for line in path.read_text().splitlines():
        name, _size, start, end, _options = line.split("\t")
        nanoseconds[name] += int(end) - int(start)
        commands[name] += 1
    print(
        f"the device worked for {nanoseconds.total() / 1e6:.1f} ms on {commands.total()} commands"
    )
    for name, spent in nanoseconds.most_common(KERNELS_SHOWN):
        print(f"{spent / 1e6:9.2f} ms {commands[name]:6}  {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=WORK)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda", help="of the tensors")
    parser.add_argument("--log", type=Path, help="keeps the line of each command in this file")
    options = parser.parse_args()
    samebits.torch.enable(cuda=True)
    with tempfile.TemporaryDirectory() as folder:
        path = options.log or Path(folder) / "commands"
        log_one_step(WORK[options.name](options.device), path)
        summarize(path)


if __name__ == "__main__":
    main()
