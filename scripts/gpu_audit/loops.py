"""Finds loops that carry a float between iterations through + or *, and lack IN_ORDER.

Intel's CPU compiler splits such a chain over vector lanes wherever it expects a gain, so whether a
test shows it depends on the CPU.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .common import Program, Result, run

# Forbidding unrolling gives every loop the metadata by which its last block is known.
COMPILE = (
    "clang-15 -x cl -target spir64 -O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops "
    "-S -emit-llvm -o - -"
)
VALUE = r"%[\w.]+"
REAL = "(?:float|double)"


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
    links = re.findall(rf"({VALUE}) = (phi|select|fadd|fsub|fmul)\b(.*\b{REAL}\b.*)", body)
    operands = {name: re.findall(VALUE, rest) for name, _, rest in links}
    arithmetic = {name for name, kind, _ in links if kind.startswith("f")}
    blocks = dict(re.findall(r"^([\w.]+):(.*?)(?:\n\n|\Z)", body, re.M | re.S))
    position = {label: i for i, label in enumerate(blocks)}
    for latch, text in blocks.items():
        branch, _, loop = text.strip().split("\n")[-1].partition("!llvm.loop ")
        if not loop or loop in ordered:
            continue
        for head in re.findall(r"label %([\w.]+)", branch):
            if position[head] > position[latch]:
                continue
            for name, carried in re.findall(
                rf"({VALUE}) = phi {REAL} .*\[ ({VALUE}), %{latch} \]", blocks[head]
            ):
                if feeds_itself(name, operands | {name: [carried]}, arithmetic):
                    return True
    return False


def kernels_with_free_chains(ir: str) -> Iterator[str]:
    hints = set(re.findall(r'^(!\d+) = !\{!"llvm.loop.vectorize.width", i32 1\}', ir, re.M))
    loops = re.findall(r"^(!\d+) = distinct !\{(.*)\}", ir, re.M)
    ordered = {name for name, members in loops if hints & set(members.split(", "))}
    for name, body in re.findall(r"^define [^@]*@(\w+)(.*?)^\}", ir, re.M | re.S):
        if has_free_chain(body, ordered):
            yield name


@dataclass(frozen=True)
class Loops:
    name: str = "loops"

    def audit(self, program: Program) -> Result:
        # A CPU has doubles, which the device that was recorded may lack.
        options = [option.replace("SB_DOUBLES=0", "SB_DOUBLES=1") for option in program.options]
        ir = run(*COMPILE.split(), *options, text=program.source).stdout
        names = kernels_with_free_chains(ir)
        return Result(frozenset(f"a loop in {name} needs IN_ORDER" for name in names), {}, {})
