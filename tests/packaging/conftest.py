"""These use an installed tree, which SAMEBITS_PREFIX names, as a user's project would."""

import os
import shlex
import shutil

import pytest
from processes import ROOT, shell


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Moved, as from a tarball."""
    moved = tmp_path_factory.mktemp("moved") / "tree"
    shutil.copytree(os.environ["SAMEBITS_PREFIX"], moved, symlinks=True)
    return moved


@pytest.fixture(scope="session")
def outside(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    source = shlex.quote(str(ROOT / "tests" / "programs" / "outside"))
    shell(f"cmake -S {source} -B . -Dsamebits_ROOT={prefix} && cmake --build .", cwd=folder)
    return folder


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("source", str(ROOT))
