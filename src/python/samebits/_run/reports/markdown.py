"""Writes a verdict as Markdown. Users' text stands only in code, where nothing is interpreted."""

import re
from collections.abc import Iterator

from ..launcher.terminal import printable
from ..traces.verdict import ComparedOp, Pair, Verdict

# These keep a summary far below the 1 MiB that GitHub takes from a step.
MAX_LINES, MAX_ITEMS, MAX_LENGTH = 40, 10, 400
_MARKS = "\N{WHITE HEAVY CHECK MARK}", "\N{CROSS MARK}", "\N{WARNING SIGN}"  # by exit status


def _short(text: str) -> str:
    return printable(text[:MAX_LENGTH]) + "..." * (len(text) > MAX_LENGTH)


def _fence(text: str, least: int) -> str:
    """Returns more backticks than the text has in a row."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str | None) -> str:
    if not text or not text.strip():
        return "nothing"
    text = _short(text)
    fence, padding = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{padding}{text}{padding}{fence}"


def _against(values: Pair) -> str:
    return " against ".join(map(_code, values))


def _block(lines: list[str]) -> str:
    if len(lines) > MAX_LINES:  # The last lines have the verdict of a comparison of tensors.
        half = MAX_LINES // 2
        lines = [*lines[:half], f"... {len(lines) - MAX_LINES:,} more lines ...", *lines[-half:]]
    text = "\n".join(map(_short, lines))
    return f"{_fence(text, 3)}text\n{text}\n{_fence(text, 3)}"


def _list(heading: str, items: list[str], total: int) -> Iterator[str]:
    if items:
        more = [f"and {total - MAX_ITEMS:,} more"] * (total > MAX_ITEMS)
        yield f"**{heading}**"
        yield "\n".join(f"- {item}" for item in [*items[:MAX_ITEMS], *more])


def _op(op: ComparedOp) -> str:
    names = op["names"]
    text = _code(names[0]) if names[0] == names[1] else _against(names)
    text += f" in {_code(op['module'])}" * bool(op["module"])
    text += f", at {_code(op['source'])}" * bool(op["source"])
    return text + f": {_code(op['code'])}" * bool(op["code"])


def _paragraphs(verdict: Verdict) -> Iterator[str]:
    yield f"### {_MARKS[verdict.status]} samebits: {verdict.headline}"
    yield _against([*verdict.names])
    cause = [verdict.cause] if verdict.cause else []
    has_cause = any(text in line for text in cause for line in verdict.lines)
    yield _block(verdict.lines if has_cause else verdict.lines + cause)
    ops = [_op(op) for op in verdict.ops if op["outputs_differ"]]
    yield from _list("Ops that differ", ops, verdict.differing_ops)
    settings = [
        f"{_code(setting['name'])} ({setting['group']}): {_against(setting['values'])}"
        for setting in verdict.settings
        if setting["values"][0] != setting["values"][1]
    ]
    yield from _list("Settings that differ", settings, len(settings))
    if verdict.advice:
        yield f"**Next:** {verdict.advice}."


def to_markdown(verdict: Verdict) -> str:
    """The text starts with an empty line, as it may follow another paragraph."""
    return "\n" + "\n\n".join(_paragraphs(verdict)) + "\n"
