"""What is generated from lists, records, headers and docstrings is current."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent


@pytest.fixture
def tree(tmp_path):
    for folder in ("include", "src", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return tmp_path


def generate(tree):
    command = [sys.executable, ROOT / "scripts" / "generate_elementwise.py", tree]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_nothing_is_stale(tree):
    assert generate(tree) == "", "run python3 scripts/generate_elementwise.py"


def test_an_edit_of_generated_lines_is_found_and_undone(tree):
    launchers = tree / "src" / "ops" / "elementwise_ops.c"
    original = launchers.read_text()
    launchers.write_text(original.replace("map_add", "map_subtract"))
    assert generate(tree) == "wrote src/ops/elementwise/ops.c\n"
    assert launchers.read_text() == original


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("coverage.md", ["generate_coverage.py"]),
        ("c-reference.md", ["generate_reference.py", "c"]),
        ("python-reference.md", ["generate_reference.py", "python"]),
    ],
)
def test_a_page_is_not_stale(name, command):
    page = subprocess.check_output([sys.executable, *command], cwd=ROOT / "scripts", text=True)
    assert page == (ROOT / "docs" / name).read_text()


def test_the_reference_has_every_function():
    pages = "".join((ROOT / "docs" / n).read_text() for n in ("c-reference.md", "elementwise.md"))
    api = (ROOT / "tests" / "data" / "api.txt").read_text()
    names = set(re.findall(r"^SB_API .*?(sb_\w+)\(", api, re.M))
    assert names and not names - set(re.findall(r"sb_\w+", pages))
