"""Makes traces of samebits run without a program, and runs the command on them."""

import os
import random
import subprocess
from pathlib import Path

from samebits._run.traces.records import FINISHED, End, Header, Reader, Step, Writer

STORED = Path(__file__).parent.parent / "data" / "stored" / "run.trace"


def like_a_real_run(count):
    numbers, (first, second, *_) = random.Random(1), Reader(STORED).steps()
    for number in range(1, count + 1):
        batch, gradients, weights, inputs, outputs, *older = (
            numbers.randbytes(8).hex() for _ in range(7)
        )
        rate = {
            "the learning rate": str(numbers.random()),
            "the optimiser's count of steps": str(number),
        }
        yield Step(
            *(first.start * (number == 1), batch, str(numbers.random()), gradients, weights),
            inputs=inputs,
            outputs=outputs,
            parts={"inputs input of Net (float32)": inputs[8:], "outputs Net": outputs[8:]},
            format_2=dict(zip(("gradients", "weights"), older, strict=True)),
            settings=second.settings | rate,
            generators={"PyTorch's generator": f"{numbers.randbytes(4).hex()} {number % 624}"},
        )


def written(name, steps, end=FINISHED, digest="d", **header):
    writer = Writer(Path(name).open("wb"), Header(**header))  # noqa: SIM115
    for step in steps:
        writer.step(step)
    writer.close(End(end, {"0": digest}))
    return Reader(Path(name))


def samebits(*arguments, status, **options):
    """Returns the finished process, whose output must be UTF-8."""
    command = [os.environ["SAMEBITS"], *map(os.fspath, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done
