"""Finds loops that carry a float from turn to turn through + or *, and lack IN_ORDER.

Intel's CPU compiler splits such a chain over vector lanes wherever it expects a gain, so whether a
test shows it depends on the CPU. Run it through scripts/audit.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from audit_gpu import ROOT, run

# One lane makes every chain scalar, and a group of one has no barriers in its loops. Forbidding
# unrolling gives every loop the metadata by which its last block is known.
COMPILE = (
    "clang-15 -cl-std=CL1.2 -w -target spir64 -O2 -fno-vectorize -fno-slp-vectorize "
    "-fno-unroll-loops -S -emit-llvm -o - "
    "-DSB_KIND=0 -DSB_LANES=1 -DSB_SIDE=1 -DTILE_ROWS=6 -DTILE_DEPTH=16"
)
VALUE = r"%[\w.]+"


def feeds_itself(value: str, operands: dict[str, list[str]], arithmetic: set[str]) -> bool:
    seen: set[tuple[str, bool]] = set()
    waiting = [(operand, False) for operand in operands[value]]
    while waiting:
        name, computed = state = waiting.pop()
        if name == value and computed:
            return True
        if name != value and state not in seen:
            seen.add(state)
            waiting += [(x, computed or name in arithmetic) for x in operands.get(name, [])]
    return False


def has_free_chain(body: str, ordered: set[str]) -> bool:
    """`ordered` names the metadata of the loops that must not be vectorised."""
    links = re.findall(rf"({VALUE}) = (phi|select|fadd|fsub|fmul)\b(.*\bfloat\b.*)", body)
    operands = {name: re.findall(VALUE, rest) for name, _, rest in links}
    arithmetic = {name for name, kind, _ in links if kind.startswith("f")}
    blocks = dict(re.findall(r"^([\w.]+):(.*?)(?:\n\n|\Z)", body, re.M | re.S))
    place = {label: i for i, label in enumerate(blocks)}
    for latch, text in blocks.items():
        branch, _, loop = text.strip().split("\n")[-1].partition("!llvm.loop ")
        if not loop or loop in ordered:
            continue
        for head in re.findall(r"label %([\w.]+)", branch):
            if place[head] > place[latch]:
                continue
            for name, carried in re.findall(
                rf"({VALUE}) = phi float .*\[ ({VALUE}), %{latch} \]", blocks[head]
            ):
                if feeds_itself(name, operands | {name: [carried]}, arithmetic):
                    return True
    return False


def kernels_with_free_chains(source: Path, option: str) -> Iterator[str]:
    ir = run(*COMPILE.split(), option, str(source)).stdout
    hints = set(re.findall(r'^(!\d+) = !\{!"llvm.loop.vectorize.width", i32 1\}', ir, re.M))
    loops = re.findall(r"^(!\d+) = distinct !\{(.*)\}", ir, re.M)
    ordered = {name for name, members in loops if hints & set(members.split(", "))}
    for name, body in re.findall(r"^define [^@]*@(\w+)(.*?)^\}", ir, re.M | re.S):
        if has_free_chain(body, ordered):
            yield name


def main() -> None:
    if not any(kernels_with_free_chains(ROOT / "tests/data/planted.cl", "-DCHAINED")):
        sys.exit("loops: the planted chain was missed")
    sources = sorted((ROOT / "cl").glob("*.cl"))
    findings = [
        f"{source.name}, {schedule}: a loop in {name} needs IN_ORDER"
        for source in sources
        for schedule in ("-DSB_GPU=0", "-DSB_GPU=1")
        for name in kernels_with_free_chains(source, schedule)
    ]
    if findings:
        sys.exit("\n".join(findings))
    print(f"loops: every chain in {len(sources)} programs is marked")


if __name__ == "__main__":
    main()
