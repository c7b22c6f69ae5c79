"""Turns the lines of `scripts/bench --json`, on standard input, into the tables of docs/speed.md
and its chart."""

import json
import math
import re
import sys
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

DOCS = Path(__file__).parent.parent / "docs"
Row = dict[str, Any]

PEERS = ("OpenBLAS", "CLBlast", "cuBLAS", "rocBLAS", "PyTorch", "spaCy")
WHOLE_MODELS = ("device:", "program:", "lstm", "cnn")

# By the start of the name, and the peer. The first that fits counts.
TARGETS = [
    ("gemm 1024x1024", "OpenBLAS", 1.05),
    ("gemm 2048", "OpenBLAS", 1.05),
    ("gemm 4096x1x", "OpenBLAS", 1.0),
    ("gemm", "OpenBLAS", 0.7),
    ("gemm", "CLBlast", 8.0),
    ("gemm 4096x4096", "cuBLAS", 0.8),
    ("gemm 4096x4096", "rocBLAS", 0.8),
    ("", "streaming read", 0.9),
    ("copy rate", "", 0.85),
    ("scatter-add", "PyTorch", 2.0),
    ("random", "PyTorch", 3.0),
    ("lstm step", "PyTorch", 3.0),
    ("lstm peak", "PyTorch", 2.0),
    ("cnn", "spaCy", 2.0),
    ("device: DistilBERT", "", 1.2),
    ("device: ResNet", "", 1.1),
    ("device: depthwise", "", 0.8),
    ("device: 64-wide", "", 0.6),
    ("device: generate", "", 1.0),
    ("device:", "", 0.0),
    ("conv2d", "PyTorch", 0.7),
    ("attention", "PyTorch", 0.7),
    ("kind:", "PyTorch", 0.7),
    ("sweep:", "PyTorch", 0.5),
    ("", "own float32", 1.6),
    ("", "empty launch", 0.5),
    ("", "among three", 0.9),
    ("", "bare fma", 0.0),
    ("", "no trace", 0.0),
    ("", "", 1.0),
]


def target_of(row: Row) -> float:
    if row["name"].startswith("device:") and row["unit"] == "MB":
        return 0.91
    return next(
        t for name, peer, t in TARGETS if row["name"].startswith(name) and peer in row["peer"]
    )


def share_of_peak(row: Row, peaks: dict[str, float]) -> str:
    if "rate" in row:
        rate, unit = row["rate"], row["unit"]
    elif row.get("flop") or row.get("bytes"):
        rate, unit = (
            (row["flop"] or row["bytes"]) / row["cost"] / 1e6,
            "GFLOP/s" if row["flop"] else "GB/s",
        )
    else:
        return ""
    if unit not in peaks:
        return ""
    return f"{rate / peaks[unit]:.0%} of {'FMA' if unit == 'GFLOP/s' else 'a read'}"


def short_name(row: Row) -> str:
    return re.sub("^(device|program|kind): ", "", row["name"])


def table(rows: list[Row], last_title: str, last_cell: Callable[[Row], str]) -> str:
    lines = [f"| work | against | ratio | quartiles | samebits | {last_title} |", "|---" * 6 + "|"]
    for row in rows:
        cells = [
            short_name(row),
            row["peer"],
            f"{row['ratio']:.2f}",
            "{:.2f} to {:.2f}".format(*row["spread"]),
            f"{row.get('rate', row.get('cost')):.4g} {row['unit']}",
            last_cell(row),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def table_of_misses(rows: list[Row]) -> str:
    names: dict[str, list[str]] = {}
    for row in rows:
        names.setdefault(f"{row['peer']} | {target_of(row):g}", []).append(short_name(row))
    lines = [f"| {aim} | {'; '.join(work)} |" for aim, work in names.items()]
    return "\n".join(["| against | target | work |", "|---|---|---|", *lines])


def sections(rows: list[Row]) -> dict[str, str]:
    """By the marks in the page."""
    peaks = {
        unit: max(row["peer_rate"] for row in rows if row["peer"] == peer)
        for unit, peer in (("GFLOP/s", "bare fma"), ("GB/s", "streaming read"))
    }
    against_peers = [row for row in rows if row["peer"] in PEERS]
    models = [row for row in against_peers if row["name"].startswith(WHOLE_MODELS)]
    models.sort(key=lambda row: [*map(row["name"].startswith, WHOLE_MODELS)].index(True))
    ops = [row for row in against_peers if row not in models]
    missed = [row for row in against_peers if row["ratio"] < target_of(row)]
    own = [row for row in rows if row not in against_peers]
    return {
        "models": table(models, "the peer", lambda row: f"{row['peer_cost']:.4g} {row['unit']}"),
        "ops": f"A loop of bare FMAs reaches {peaks['GFLOP/s']:.0f} GFLOP/s, and a plain read of "
        f"memory {peaks['GB/s']:.0f} GB/s.\n\n"
        + table(ops, "share of those", lambda row: share_of_peak(row, peaks)),
        "own": table(own, "target", lambda row: f"{target_of(row):g}" if target_of(row) else ""),
        "missed": table_of_misses(missed),
    }


def chart(rows: list[Row]) -> str:
    def x(ratio: float) -> int:
        return round(420 + 70 * math.log2(min(max(ratio, 0.4), 20)))

    rows = [row for row in rows if row["peer"] in PEERS]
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
        parts += [
            f'<text x="4" y="{y + 4}">{escape(row["name"])}, against {escape(row["peer"])}</text>',
            f'<path d="M{x(1)} {y}H{x(row["ratio"])}" stroke="{colour}" stroke-width="9"/>',
        ]
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    rows = [json.loads(line) for line in sys.stdin]
    page = (DOCS / "speed.md").read_text()
    for mark, text in sections(rows).items():
        page, found = re.subn(rf"(?s)(?<=<!-- {mark} -->\n).*?(?=\n<!-- end -->)", text, page)
        if not found:
            sys.exit(f"docs/speed.md has no mark for {mark}")
    (DOCS / "speed.md").write_text(page)
    (DOCS / "speed.svg").write_text(chart(rows))


if __name__ == "__main__":
    main()
