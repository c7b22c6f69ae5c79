"""Writes a verdict as JSON, and reads the JSON of the C program. See docs/reference/formats.md."""

import json
from typing import Any

from ..launcher.terminal import printable
from ..traces.verdict import NAMES, Verdict

_FORMAT = {"format": "samebits-diff", "format_version": 1}


def _as_printed(value: Any) -> Any:
    """Escapes all texts as the terminal gets them. A name that is not UTF-8 then is valid JSON."""
    if isinstance(value, dict):
        return {key: _as_printed(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_as_printed(item) for item in value]
    return printable(value) if isinstance(value, str) else value


def to_json(verdict: Verdict) -> str:
    members = {n: value for n, value in vars(verdict).items() if n not in ("status", "curves")}
    whole = _FORMAT | {"verdict": NAMES[verdict.status]} | _as_printed(members)
    return json.dumps(whole, indent=2)


def from_json(text: bytes) -> Verdict:
    members = {name: value for name, value in json.loads(text).items() if name not in _FORMAT}
    return Verdict(NAMES.index(members.pop("verdict")), **members)
