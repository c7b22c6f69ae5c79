"""Defines what a check finds, and lays it out as plain text for a terminal or a bug report."""

import os
import re
import shutil
import textwrap
from enum import Enum
from typing import NamedTuple

from .._run.launcher.terminal import printable

_NARROWEST, _WIDEST, _LEVEL_WIDTH, _SUBJECT_WIDTH = 50, 100, 9, 11


class Level(str, Enum):
    OK = "ok"
    SKIPPED = "skipped"  # There is nothing to check, or an earlier problem is in the way.
    WARNING = "warning"  # samebits works, but perhaps slowly or not as the user meant.
    PROBLEM = "PROBLEM"


class Finding(NamedTuple):
    level: Level
    subject: str
    text: str
    remedy: str = ""  # This is empty if none is needed, or if the text has it already.


def _without_home(text: str) -> str:
    """The home folder has the user's name, which a bug report does not need."""
    home = os.environ.get("HOME", "").rstrip("/")
    return re.sub(rf"(?<![\w/.-]){re.escape(home)}(?=/)", "~", text) if home else text


def formatted(finding: Finding) -> str:
    paragraphs = finding.text.splitlines() + [f"Remedy: {finding.remedy}"] * bool(finding.remedy)
    margin = f"{finding.level.value:{_LEVEL_WIDTH}}{finding.subject:{_SUBJECT_WIDTH}}"
    columns = shutil.get_terminal_size(fallback=(_WIDEST, 0)).columns
    width = min(max(columns, _NARROWEST), _WIDEST)
    wrapper = textwrap.TextWrapper(
        width - len(margin), break_long_words=False, break_on_hyphens=False
    )
    lines = [line for text in paragraphs for line in wrapper.wrap(printable(_without_home(text)))]
    return margin + f"\n{' ' * len(margin)}".join(lines)
