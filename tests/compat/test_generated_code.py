"""The committed generated files are current. tests/torch checks the record of the Python API."""

import os
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
BUILD = os.environ.get("SAMEBITS_BUILD", str(ROOT / "build"))


def regenerate(tree, *options):
    """Returns the exit status and the output. The tree borrows the build that is being tested."""
    command = [tree / "scripts" / "regenerate", "--without-pytorch", *options]
    deps = os.environ.get("SAMEBITS_DEPS", str(ROOT / ".deps"))
    variables = {"SAMEBITS_BUILD": BUILD, "already_built": BUILD, "SAMEBITS_DEPS": deps}
    done = subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True)
    return done.returncode, done.stdout


def test_nothing_is_stale():
    assert regenerate(ROOT, "--check") == (0, ""), "run scripts/regenerate"


def test_an_edit_of_a_generated_file_is_found_and_undone(tmp_path):
    for folder in ("scripts", "include", "src", "docs", "tests/data"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    page = tmp_path / "docs" / "reference" / "coverage.md"
    original = page.read_text()
    page.write_text("edited")
    status, output = regenerate(tmp_path, "--check")
    assert status == 1 and "coverage.md is stale" in output and page.read_text() == "edited"
    status, output = regenerate(tmp_path)
    assert status == 0 and "wrote docs/reference/coverage.md" in output
    assert page.read_text() == original


def test_the_reference_has_every_function():
    page = (ROOT / "docs" / "reference" / "c.md").read_text()
    api = (ROOT / "tests" / "data" / "api.txt").read_text()
    names = set(re.findall(r"^SB_API .*?(sb_\w+)\(", api, re.M))
    assert names and not names - set(re.findall(r"sb_\w+", page))
