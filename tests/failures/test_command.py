"""Fails each allocation and OpenCL call of the command in turn, each in a run of its own.

Of the calls that are made from one stack, as for each row of a file, the first and the last fail.
Without EVERY_CALL, only a seeded sample of those does.
"""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

SAMPLE = 40
STORED = Path(__file__).parent.parent / "data" / "stored"
COMMAND = Path(os.environ["SAMEBITS"]).with_name("failing_command")
CAUSE = rb"out of (host )?memory|failed with|OpenCL error"
TRAIN = "train texts --embedding 2 --hidden 2 --max-tokens 2 --batch 2 --valid-fraction 0.3"
TEXTS = "".join(f'{{"text": "w{n} x", "label": {n % 2}}}\n' for n in range(6))

# The status of a failure, a command that prepares the folder, and the one that fails.
RUNS = {
    "train": (1, "", f"{TRAIN} --max-steps 1 --out model --trace trace"),
    "resume": (1, f"{TRAIN} --max-steps 1 --out model", f"{TRAIN} --epochs 1 --out model --resume"),
    "predict": (1, "", f"predict {STORED}/cnn {STORED}/texts.csv"),
    "devices": (2, "", "devices"),
    "verify": (2, "", "verify --quick --only add_matmul --json"),
    "diff of traces": (2, "", f"diff {STORED}/lstm.trace {STORED}/lstm.trace"),
    "diff of reports": (2, "", f"diff {STORED}/report.json {STORED}/report.json"),
    "diff of folders": (2, "", f"diff {STORED}/lstm {STORED}/lstm"),
}


def run(arguments, folder, **variables):
    return subprocess.run(
        [COMMAND, *arguments.split()],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        timeout=300,
    )


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def calls_to_fail(log):
    stacks = list(enumerate(log.read_text().splitlines()))
    first, last = ({stack: n for n, stack in order} for order in (reversed(stacks), stacks))
    calls = sorted({*first.values(), *last.values()})
    is_whole = os.environ.get("EVERY_CALL") or len(calls) < SAMPLE
    return calls if is_whole else random.Random(60).sample(calls, SAMPLE)


@pytest.mark.parametrize("name", RUNS)
def test_a_failed_call_gives_a_message_and_loses_nothing_or_has_no_effect(name, tmp_path):
    failure, preparation, arguments = RUNS[name]
    start, folder, log = tmp_path / "start", tmp_path / "run", tmp_path / "log"
    start.mkdir()
    (start / "texts").write_text(TEXTS)
    assert not preparation or run(preparation, start).returncode == 0

    def outcome(**variables):
        shutil.rmtree(folder, ignore_errors=True)
        return run(arguments, shutil.copytree(start, folder), **variables), files_in(folder)

    outcome()  # which compiles the kernels
    (sound, after), before = outcome(CALL_LOG=str(log)), files_in(start)
    assert sound.returncode == 0, sound.stderr
    calls, errors = calls_to_fail(log), 0
    for call in calls:
        done, files = outcome(FAIL_CALL=str(call))
        if done.returncode == 0:
            assert (done.stdout, files) == (sound.stdout, after), call
            continue
        errors += 1
        said = done.stderr + done.stdout
        assert done.returncode == failure and re.search(CAUSE, said), (call, said)
        for path in before.keys() | (after.keys() & files.keys()) - {Path("trace")}:
            assert files.get(path) in (before.get(path), after[path]), (call, path)
    assert errors > len(calls) / 2
