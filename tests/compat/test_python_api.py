"""The record of the Python API follows the package, and loses a line if a caller could break."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
MODULE = """
__all__ = ["LIMIT", "Failure", "Table", "total"]
LIMIT = 8
class Failure(ValueError): pass
class Table:
    def __len__(self): pass
    def row(self, index): pass
    @property
    def size(self): pass
def total(x, axis=None, start=0, *, keep=False): pass
"""


def listed(module, **variables):
    command = [sys.executable, "-B", ROOT / "scripts" / "list_python_api.py", module]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.fixture
def before_and_after(tmp_path):
    def lines(old, new):
        for source in (MODULE, MODULE.replace(old, new)):
            (tmp_path / "example.py").write_text(source)
            yield set(listed("example", PYTHONPATH=str(tmp_path)))

    return lines


def test_the_record_is_what_the_package_offers():
    """Without the modules that need PyTorch or spaCy, which tests/torch checks."""
    record = (ROOT / "tests" / "data" / "python_api.txt").read_text()
    assert listed("samebits") == record.split("samebits.torch is a module")[0].splitlines()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("start=0", "start=0, step=1"),
        ("*, keep", "*, out=None, keep"),
        ('"total"]', '"total", "more"]\ndef more(): pass'),
        ("class Table:", "class Table:\n    def column(self): pass"),
    ],
)
def test_an_addition_keeps_every_line(before_and_after, old, new):
    before, after = before_and_after(old, new)
    assert before < after


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (', "total"', ""),
        ("axis=", "dim="),
        ("axis=None, start=0", "start=0, axis=None"),
        ("start=0, *", "*, start=0"),
        ("(x,", "(x, /,"),
        ("keep=False", "keep=True"),
        ("keep=False", "keep=False, needed"),
        ("LIMIT = 8", "LIMIT = 9"),
        ("ValueError", "TypeError"),
        ("def row", "def line"),
        ("__len__", "_length"),
        ("    @property\n", ""),
    ],
)
def test_a_breaking_change_loses_a_line(before_and_after, old, new):
    before, after = before_and_after(old, new)
    assert before - after
