"""What `samebits run --trace` adds to a training step. With a name of torch_work.MODELS as its
argument, this is the program: it times a step for each line that it reads."""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from timing import Options, report

ROUNDS, WARM_ROUNDS = 15, 2
MODELS = "DistilBERT step", "ResNet-18 step", "64-wide step"


def serve(name: str) -> None:
    import torch
    import torch_work

    step = torch_work.MODELS[name]("cuda")
    for _ in sys.stdin:
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        print(time.perf_counter() - start, flush=True)


def seconds_of_a_step(side: "subprocess.Popen[str]") -> float:
    assert side.stdin and side.stdout
    print(file=side.stdin, flush=True)
    return float(side.stdout.readline())


def compare(model: str, options: Options, name: str, data: Path) -> None:
    with ExitStack() as stack:
        folder, pipe = stack.enter_context(tempfile.TemporaryDirectory()), subprocess.PIPE
        commands = (
            [sys.executable, "-m", "samebits", "run", "--seed=0", *flags, __file__, model]
            for flags in ([f"--trace={folder}/trace"], [])
        )
        traced, plain = (
            stack.enter_context(
                subprocess.Popen(c, stdin=pipe, stdout=pipe, stderr=pipe, text=True)
            )
            for c in commands
        )
        pairs = [
            (seconds_of_a_step(traced), seconds_of_a_step(plain))
            for _ in range(WARM_ROUNDS + ROUNDS)
        ]
        digests = {side.communicate()[1].splitlines()[-1] for side in (traced, plain)}
    if len(digests) != 1:
        sys.exit(f"{name}: tracing has changed the run: {digests}")
    report(options, name, "untraced", pairs[WARM_ROUNDS:])


if __name__ == "__main__":
    serve(sys.argv[1])
