"""These use an installed tree, which SAMEBITS_PREFIX names, as a user's project would."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent


def shell(command, status=0, cwd=None, **variables):
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert (done.returncode == 0) == (status == 0), (done.stdout + done.stderr)[-3000:]
    return done.stdout + done.stderr * (status != 0)


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Moved, as from a tarball."""
    moved = tmp_path_factory.mktemp("moved") / "tree"
    shutil.copytree(os.environ["SAMEBITS_PREFIX"], moved, symlinks=True)
    return moved


@pytest.fixture(scope="session")
def outside(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    source = shlex.quote(str(ROOT / "tests" / "outside"))
    shell(f"cmake -S {source} -B . -Dsamebits_ROOT={prefix} && cmake --build .", cwd=folder)
    return folder


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("source", str(ROOT))
