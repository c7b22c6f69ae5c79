"""These use an installed tree, which SAMEBITS_PREFIX names, as a user's project would."""

import os
import shlex
import shutil
from pathlib import Path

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


@pytest.fixture
def repository():
    """The working tree as a git repository, whether or not it is one."""
    files = (
        "CHANGELOG.md CMakeLists.txt LICENSE README.md pyproject.toml cl docs include scripts src"
    )
    shell(f'mkdir origin && (cd "$source" && cp -r {files} "$OLDPWD/origin")')
    shell(
        "git init -b main && git add . && git -c user.name=x -c user.email=x commit -m x",
        cwd="origin",
    )
    return Path("origin").resolve()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("source", str(ROOT))
