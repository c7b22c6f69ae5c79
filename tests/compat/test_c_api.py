"""The record of the C API follows the headers, and lets an enum grow only at its end."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
RECORD = (ROOT / "tests" / "data" / "api.txt").read_text().splitlines()
DTYPES = "SB_ABSENT = 0, SB_FLOAT32 = 1, SB_INT32 = 2, SB_FLOAT16 = 3, SB_BFLOAT16 = 4,"


def listed(include):
    command = [sys.executable, ROOT / "scripts" / "list_api.py", include]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()


@pytest.fixture
def enum_lines(tmp_path):
    def lines(name, values):
        (tmp_path / "samebits").mkdir(exist_ok=True)
        (tmp_path / "samebits" / "a.h").write_text(f"typedef enum {name} {{\n{values}\n}} {name};")
        return set(listed(tmp_path))

    return lines


def test_the_record_is_what_the_headers_declare():
    """To add to it: python3 scripts/list_api.py > tests/data/api.txt"""
    assert listed(ROOT / "include") == RECORD


@pytest.mark.parametrize(
    ("name", "values", "added"),
    [
        ("sb_dtype", DTYPES + " SB_NEW = 5, // why\n", "enum sb_dtype[5] SB_NEW = 5"),
        ("sb_schedule", "SB_SCHEDULE_CPU, SB_SCHEDULE_GPU, SB_NEW", "enum sb_schedule[2] SB_NEW"),
    ],
)
def test_a_value_at_the_end_keeps_the_released_line(enum_lines, name, values, added):
    lines = enum_lines(name, values)
    assert len(lines) == 2 and lines - set(RECORD) == {added}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SB_INT32 = 2", "SB_INT32 = 7"),
        ("SB_INT32", "SB_INTEGER"),
        (" SB_BFLOAT16 = 4,", ""),
        ("SB_INT32 = 2,", "SB_INT32 = 2, SB_NEW,"),
    ],
)
def test_any_other_change_loses_the_released_line(enum_lines, old, new):
    assert not enum_lines("sb_dtype", DTYPES.replace(old, new)) & set(RECORD)


def test_a_later_enum_can_also_grow_only_at_its_end(enum_lines):
    before = enum_lines("sb_later", "SB_A, SB_B")
    assert before < enum_lines("sb_later", "SB_A, SB_B, SB_C")
    assert not before <= enum_lines("sb_later", "SB_A, SB_C, SB_B")
