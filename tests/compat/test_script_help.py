"""Checks that the scripts explain themselves without installing or building anything."""

import os
import subprocess

import pytest
from processes import ROOT


@pytest.mark.parametrize("name", ["audit", "bench", "certify", "fleet", "regenerate", "test"])
def test_help_is_the_opening_comment(name, tmp_path):
    script = ROOT / "scripts" / name
    folders = {"SAMEBITS_BUILD": str(tmp_path / "build"), "SAMEBITS_DEPS": str(tmp_path / "deps")}
    text = subprocess.check_output([script, "--help"], env=os.environ | folders, text=True)
    comment = script.read_text().partition("# shellcheck")[0].splitlines()[1:]
    assert text.splitlines() == [line[2:] for line in comment]
    assert f"Usage: scripts/{name}" in text
    assert not list(tmp_path.iterdir())
