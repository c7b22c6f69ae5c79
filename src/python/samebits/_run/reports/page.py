"""Writes a verdict as one page. It has no script, and its policy forbids loading anything."""

import base64
import hashlib
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ..traces.verdict import (
    EQUAL,
    NAMES,
    RUN_TRACES,
    ComparedOp,
    Curve,
    Difference,
    Pair,
    Setting,
    Verdict,
)
from .chart import chart, step_axis, timeline
from .markup import Content, element, serialised
from .series import distances, series_of

MAX_ROWS, MAX_SETTINGS, MAX_LINES = 100, 1000, 200
_ROWS_IN_SIGHT = 8  # A table's further rows are folded away.
_STEPS_AROUND = range(-2, 3)  # whose losses are given in digits
_STYLES = "a", "b"
_SIGNS = "✓", "≠", "!"  # by exit status
_COMMAND = re.compile(r"(samebits verify|--[a-z-]+(?: ops| \d+)?(?: --steps \d+)?)")


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def _badge(style: str) -> Element:
    return element("span", style.upper(), class_=f"badge {style}")


def _value(text: str | None) -> Element:
    return element("td", element("code", text) if text else element("i", "none"), class_="value")


def _row(name: Sequence[Content], values: Pair) -> Element:
    """A row whose values differ has a sign as well as a colour."""
    differs = values[0] != values[1]
    sign = element("td", "≠" if differs else "", class_="sign")
    cells = sign, element("th", *name, scope="row"), *map(_value, values)
    return element("tr", *cells, class_="differs" if differs else "equal")


def _table(heading: str, rows: list[Element], columns: Sequence[Content] = ()) -> Element:
    headings = heading, *(columns or map(_badge, _STYLES))
    head = element("tr", element("td", class_="sign"), *(element("th", h) for h in headings))
    return element("table", element("thead", head), element("tbody", *rows))


def _more(count: int) -> Element | None:
    text = f"{count:,} more are not listed here."
    return element("p", text, class_="remark") if count > 0 else None


def _long_table(
    heading: str, rows: list[Element], total: int, columns: Sequence[Content] = ()
) -> list[Content]:
    if len(rows) <= _ROWS_IN_SIGHT + 2:
        return [_table(heading, rows, columns), _more(total - len(rows))]
    summary = element("summary", f"{total - _ROWS_IN_SIGHT:,} more")
    rest = _table(heading, rows[_ROWS_IN_SIGHT:], columns)
    folded = element("details", summary, rest, _more(total - len(rows)))
    return [_table(heading, rows[:_ROWS_IN_SIGHT], columns), folded]


def _section(name: str, heading: str, *contents: Content) -> Element:
    return element("section", element("h2", heading), *contents, id=name)


def _header(verdict: Verdict) -> Element:
    name = NAMES[verdict.status]
    status = element("p", f"{_SIGNS[verdict.status]} {name}", class_="status")
    cause = None
    if verdict.cause:
        cause = element("p", element("b", "Cause: "), verdict.cause, class_="cause")
    # The advice says more than the detail that it repeats, and the settings do so for the notes.
    details = [line for line in verdict.details if line not in (verdict.advice or "")]
    if verdict.cause:
        details = [line for line in details if not re.match("(?s)note: .* against ", line)]
    if verdict.status == EQUAL and verdict.kind != RUN_TRACES:
        details = verdict.lines[-1:]  # It says how much was compared.
    advice = None
    if verdict.advice:
        words = _COMMAND.split(_sentence(verdict.advice))
        marked = (element("code", word) if i % 2 else word for i, word in enumerate(words))
        advice = element("p", element("b", "Next: "), *marked, class_="advice")
    listed = element("ul", *(element("li", line) for line in details)) if details else None
    title = element("h1", verdict.headline)
    return element("header", status, title, cause, listed, advice, class_=name.replace(" ", "-"))


def _inputs(verdict: Verdict) -> Element:
    """Says what A and B are. With curves, it is their legend too."""
    cards = []
    for style, name, device in zip(_STYLES, verdict.names, verdict.devices, strict=True):
        line = element("line", class_=style, x1="2", x2="38", y1="6", y2="6")
        sample = element("svg", line, width="40", height="12") if verdict.curves else None
        heading = element("p", _badge(style), element("b", name), sample)
        cards.append(element("div", heading, element("small", device) if device else None))
    return element("div", *cards, class_="inputs")


def _losses_in_digits(curves: list[Curve], marked: int) -> Element | None:
    rows = []
    for step in (marked + offset for offset in _STEPS_AROUND):
        values = [c.losses[c.steps.index(step)] if step in c.steps else None for c in curves]
        if all(values):
            rows.append(_row([f"{step:,}"], values))
    summary = element("summary", "The losses around the first difference, in digits")
    return element("details", summary, _table("step", rows)) if rows else None


def _curves(verdict: Verdict) -> Element | None:
    curves = {style: c for style, c in zip(_STYLES, verdict.curves, strict=False) if c.steps}
    if not curves:
        return None
    spans = {style: (min(curve.steps), max(curve.steps)) for style, curve in curves.items()}
    firsts, lasts = zip(*spans.values(), strict=True)
    axis = step_axis(min(firsts), max(lasts), verdict.step)
    series = {style: series_of(curve) for style, curve in curves.items()}
    series = {style: s for style, s in series.items() if len(s.steps)}
    if not series:
        return _section("curves", "Steps", timeline(spans, axis, "These runs recorded no loss"))
    is_sum = any(" " in loss for curve in curves.values() for loss in curve.losses)
    title = "The sum of each step's losses" if is_sum else "The loss in each step"
    figures = [chart(series, axis, title)]
    remarks = [f"{style.upper()} recorded no loss." for style in _STYLES if style not in series]
    if len(series) == 2:
        gap = distances(*series.values())
        if len(gap.steps) > 1:
            figures.append(chart({"gap": gap}, axis, "The distance between the losses", True))
        elif not len(gap.steps) and all(np.isfinite(s.values).all() for s in series.values()):
            remarks.append("The losses are equal in every step that both runs have.")
    for style, (steps, values) in series.items():
        if len(bad := steps[~np.isfinite(values)]):
            remarks.append(
                f"The loss of {style.upper()} is NaN or infinite (\N{MULTIPLICATION SIGN}) in "
                f"{len(bad):,} of its steps, first in step {bad[0]:,.0f}."
            )
    if verdict.step and "a" in spans and spans["a"][1] == verdict.step < max(lasts):
        remarks.append(
            "A ends at the first difference, as a check stops there. To see how far the runs "
            "drift apart, record A with --trace alone, and compare the traces with samebits diff."
        )
    digits = None if verdict.step is None else _losses_in_digits(verdict.curves, verdict.step)
    remark = element("p", " ".join(remarks), class_="remark") if remarks else None
    return _section("curves", "Loss", *figures, remark, digits)


def _is_equal(op: ComparedOp) -> bool:
    return op["names"][0] == op["names"][1] and not op["outputs_differ"]


def _op_row(op: ComparedOp, before: ComparedOp | None) -> Element:
    one, other = (name or "nothing" for name in op["names"])
    if one != other:
        finding = "another op"
    elif op["outputs_differ"]:
        finding = "other inputs" if op["inputs_differ"] else "equal inputs, other outputs"
    else:
        finding = "equal outputs"
    differs = not _is_equal(op)
    name = element("code", one if one == other else f"{one} against {other}")
    code = element("code", op["code"]) if op["code"] else None
    source = code, element("small", op["source"])
    if (
        op["source"]
        and before
        and before["source"] == op["source"]
        and not (differs and _is_equal(before))
    ):
        source = None, element("small", "the same line")
    cells = (
        element("td", "≠" if differs else "", class_="sign"),
        element("th", name, element("small", op["module"]), scope="row"),
        element("td", finding),
        element("td", *source),
    )
    return element("tr", *cells, class_="differs" if differs else "equal")


def _ops(verdict: Verdict) -> Element | None:
    if not verdict.ops:
        return None
    rows = list(map(_op_row, verdict.ops, [None, *verdict.ops]))
    total = sum(map(_is_equal, verdict.ops)) + verdict.differing_ops
    table = _long_table("op", rows, total, ("finding", "source"))
    return _section("ops", "Ops that differ there, in the order in which they ran", *table)


def _difference_row(difference: Difference) -> Element:
    kind = difference["kind"] + f" in {difference.get('file')}" * ("file" in difference)
    name = difference["name"], " ", element("small", kind)
    if difference["detail"] is None:
        return _row(name, difference["values"])
    counts = difference["kind"] != "note"
    sign = element("td", "≠" if counts else "", class_="sign")
    values = " against ".join(filter(None, difference["values"]))
    is_repeated = values in difference["detail"]
    digests = None if is_repeated else element("small", element("code", values))
    cells = element("th", *name, scope="row"), element("td", difference["detail"], digests)
    return element("tr", sign, *cells, class_="differs" if counts else "equal")


def _differences(verdict: Verdict) -> Element | None:
    if not (differences := verdict.differences):
        return None
    rows = list(map(_difference_row, differences[:MAX_ROWS]))
    has_details = differences[0]["detail"] is not None
    table = _long_table("name", rows, len(differences), ["difference"] if has_details else ())
    heading = "What differs" if has_details else "Results and tensors that differ there"
    return _section("differences", heading, *table)


def _setting_rows(settings: list[Setting]) -> Iterator[Element]:
    for group, members in groupby(settings, lambda setting: setting["group"]):
        yield element("tr", element("td"), element("th", group, colspan="3"), class_="group")
        yield from (_row([setting["name"]], setting["values"]) for setting in members)


def _settings(verdict: Verdict) -> Element | None:
    if not (settings := verdict.settings):
        return None
    differing = [s for s in settings if s["values"][0] != s["values"][1]]
    rows = [
        _row([s["name"], " ", element("small", s["group"])], s["values"])
        for s in differing[:MAX_ROWS]
    ]
    first: list[Content] = [element("p", "All recorded settings are equal.", class_="remark")]
    if differing:
        first = _long_table("setting", rows, len(differing))
    summary = element("summary", f"All {len(settings):,} settings")
    table = _table("setting", list(_setting_rows(settings[:MAX_SETTINGS])))
    everything = element("details", summary, table, _more(len(settings) - MAX_SETTINGS))
    return _section("settings", "Settings", *first, everything)


def _text(verdict: Verdict) -> Element | None:
    lines = element("pre", *(element("span", line) for line in verdict.lines[:MAX_LINES]))
    summary, more = element("summary", "The verdict as text"), _more(len(verdict.lines) - MAX_LINES)
    return element("details", summary, lines, more, id="text") if verdict.lines else None


def _head(verdict: Verdict) -> Element:
    sheet = Path(__file__).with_name("page.css").read_text()
    style = element("style")
    style.text = sheet
    digest = base64.b64encode(hashlib.sha256(sheet.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    return element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", http_equiv="Content-Security-Policy", content=policy),
        element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("title", f"samebits: {verdict.headline}"),
        style,
    )


def to_html(verdict: Verdict) -> str:
    parts = _header, _inputs, _curves, _ops, _differences, _settings, _text
    main = element("main", *(part(verdict) for part in parts))
    return serialised(element("html", _head(verdict), element("body", main), lang="en"))
