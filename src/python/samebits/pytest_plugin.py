"""Defines the fixture `samebits_snapshot`, which pytest finds wherever samebits is installed."""

import re
import subprocess
import sys
from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--samebits-update", action="store_true", help="record samebits' traces anew")


class Snapshot:
    def __init__(self, stem: Path, updates: bool) -> None:
        self._stem, self._updates, self._calls = stem, updates, 0

    def __call__(self, *arguments: object) -> None:
        """Runs `samebits run` with these arguments, and fails if it differs from the trace."""
        __tracebackhide__ = True
        self._calls += 1
        trace = Path(f"{self._stem}{f'.{self._calls}' * (self._calls > 1)}.trace")
        new = trace.with_suffix(".new")
        if self._updates:
            trace.parent.mkdir(parents=True, exist_ok=True)
        elif not trace.exists():
            pytest.fail(f"{trace} does not exist; record it with --samebits-update")
        option = f"--trace={new}" if self._updates else f"--expect={trace}"
        command = [sys.executable, "-m", "samebits", "run", option, *map(str, arguments)]
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace")
        if done.returncode:
            new.unlink(missing_ok=True)
            pytest.fail(
                f"{done.stderr[-3000:]}\nIf that is meant, run pytest with --samebits-update"
            )
        if self._updates:
            new.replace(trace)


@pytest.fixture
def samebits_snapshot(request: pytest.FixtureRequest) -> Snapshot:
    """Checks a program against traces/FILE/TEST.trace, beside the test's file."""
    test = request.node.nodeid.partition("::")[2].replace("::", ".")
    name = re.sub(r"[^\w.\[\]-]", lambda match: f"%{ord(match[0]):02x}", test)
    stem = request.path.parent / "traces" / request.path.stem / name
    return Snapshot(stem, request.config.getoption("--samebits-update"))
