"""Makes a command line, or code, fit for a trace, which gets committed and printed in public logs.

Any text may be a secret. So only the names of programs and options are kept, and numbers whose
option does not sound like a secret's.
"""

import os
import re
import shlex
from collections.abc import Sequence

HIDDEN, MAX_CODE_LENGTH = "...", 200
_OPTION = re.compile(r"--[A-Za-z][\w.-]*|-[A-Za-z]|--")
_ASSIGNMENT = re.compile(r"([-+]{0,2}[A-Za-z][\w.-]*)=([^=].*)", re.S)
_NUMBER = re.compile(r"[-+]?(\d{1,9}(\.\d{0,17})?|\.\d{1,17})([eE][-+]?\d{1,3})?|[Tt]rue|[Ff]alse")
_PROGRAM = re.compile(r"[\w./ -]+")
_STRING_OR_COMMENT = re.compile(r"""("{3}|'{3}|["'])(?:\\.|.)*?(?:\1|$)|#.*""")
_OF_A_SECRET = re.compile(r"token(?!s|iz)|key|secret|pass|pwd|auth|credential|pin\b", re.I)


def _value(text: str, option: str) -> str:
    return text if _NUMBER.fullmatch(text) and not _OF_A_SECRET.search(option) else HIDDEN


def _word(word: str, before: str | None) -> str:
    if before is not None and _OPTION.fullmatch(before) and _OF_A_SECRET.search(before):
        return word if word.startswith("--") and _OPTION.fullmatch(word) else HIDDEN
    if _OPTION.fullmatch(word):
        return word
    if assignment := _ASSIGNMENT.fullmatch(word):
        return f"{assignment[1]}={_value(assignment[2], assignment[1])}"
    if (before is None or word.endswith(".py")) and _PROGRAM.fullmatch(word):
        return os.path.basename(word)
    return _value(word, "")


def redacted(words: Sequence[str]) -> str:
    shown = [_word(word, before) for word, before in zip(words, [None, *words], strict=False)]
    if shown[:1] == ["-m"]:
        shown[1:2] = words[1:2]
    return shlex.join(shown)


def redacted_line(line: str) -> str:
    """Redacts the whole command that format 2 stores. Raises ValueError at an open quotation."""
    return redacted(shlex.split(line))


def redacted_code(line: str) -> str:
    """Returns a line of Python without its comment, and without the contents of its strings."""

    def hidden(match: re.Match[str]) -> str:
        return f"{match[1]}{HIDDEN}{match[1]}" if match[1] else ""

    return _STRING_OR_COMMENT.sub(hidden, line.strip()[:MAX_CODE_LENGTH]).rstrip()
