"""Turns the lines of `scripts/bench --json`, on standard input, into the tables of
docs/reference/speed.md and its chart of single ops."""

import json
import math
import re
import sys
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

DOCS = Path(__file__).parent.parent / "docs" / "reference"
Row = dict[str, Any]

LIBRARIES = ("OpenBLAS", "CLBlast", "cuBLAS", "rocBLAS", "PyTorch", "spaCy")
WHOLE_MODELS = ("device:", "program:", "lstm", "cnn")


def is_single_op(row: Row) -> bool:
    return row["baseline"] in LIBRARIES and not row["name"].startswith(WHOLE_MODELS)


def share_of_peak(row: Row, peaks: dict[str, float]) -> str:
    rate, unit = row.get("rate"), row["unit"]
    if amount := row.get("flop") or row.get("bytes"):
        rate, unit = amount / row["cost"] / 1e6, "GFLOP/s" if row["flop"] else "GB/s"
    if rate is None or unit not in peaks:
        return ""
    return f"{rate / peaks[unit]:.0%} of {'FMA' if unit == 'GFLOP/s' else 'a read'}"


def table(rows: list[Row], more: dict[str, Callable[[Row], str]]) -> str:
    columns: dict[str, Callable[[Row], str]] = {
        "work": lambda row: re.sub("^(device|program|kind): ", "", row["name"]),
        "against": lambda row: row["baseline"],
        "ratio": lambda row: f"{row['ratio']:.2f}",
        "quartiles": lambda row: "{:.2f} to {:.2f}".format(*row["spread"]),
        "samebits": lambda row: f"{row.get('rate', row.get('cost')):.4g} {row['unit']}",
        **more,
    }
    lines = [f"| {' | '.join(cell(row) for cell in columns.values())} |" for row in rows]
    return "\n".join([f"| {' | '.join(columns)} |", "|---" * len(columns) + "|", *lines])


def sections(rows: list[Row]) -> dict[str, str]:
    """Returns the text for each mark in the page."""
    peaks = {
        unit: max(row["baseline_rate"] for row in rows if row["baseline"] == baseline)
        for unit, baseline in (("GFLOP/s", "bare fma"), ("GB/s", "streaming read"))
    }
    against_libraries = [row for row in rows if row["baseline"] in LIBRARIES]
    models = [row for row in against_libraries if row["name"].startswith(WHOLE_MODELS)]
    models.sort(key=lambda row: [*map(row["name"].startswith, WHOLE_MODELS)].index(True))
    ops = [row for row in rows if is_single_op(row)]
    own = [row for row in rows if row not in against_libraries]
    return {
        "models": table(
            models, {"baseline": lambda row: f"{row['baseline_cost']:.4g} {row['unit']}"}
        ),
        "ops": f"A loop of bare FMAs reaches {peaks['GFLOP/s']:.0f} GFLOP/s, and a plain read of "
        f"memory {peaks['GB/s']:.0f} GB/s.\n\n"
        + table(ops, {"share of those": lambda row: share_of_peak(row, peaks)}),
        "own": table(own, {}),
    }


def chart(rows: list[Row]) -> str:
    def x(ratio: float) -> int:
        return round(420 + 70 * math.log2(min(max(ratio, 0.4), 20)))

    rows = [row for row in rows if is_single_op(row)]
    height = 16 * len(rows) + 30
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="740" height="{height}" '
        'font-size="11" font-family="sans-serif">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for tick in (0.5, 1, 2, 4, 8, 16):
        parts.append(f'<path d="M{x(tick)} 18V{height}" stroke="#ccc"/>')
        parts.append(f'<text x="{x(tick)}" y="12" text-anchor="middle">{tick}x</text>')
    for i, row in enumerate(rows):
        y, colour = 16 * i + 30, "#27a" if row["ratio"] >= 1 else "#d62"
        label = f"{row['name']}, against {row['baseline']}"
        parts += [
            f'<text x="4" y="{y + 4}">{escape(label)}</text>',
            f'<path d="M{x(1)} {y}H{x(row["ratio"])}" stroke="{colour}" stroke-width="9"/>',
        ]
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    rows = [json.loads(line) for line in sys.stdin]
    page = (DOCS / "speed.md").read_text()
    for mark, text in sections(rows).items():
        page, found = re.subn(rf"(?s)(?<=<!-- {mark} -->\n).*?(?=\n<!-- end -->)", text, page)
        if not found:
            sys.exit(f"docs/reference/speed.md has no mark for {mark}")
    (DOCS / "speed.md").write_text(page)
    (DOCS / "speed.svg").write_text(chart(rows))


if __name__ == "__main__":
    main()
