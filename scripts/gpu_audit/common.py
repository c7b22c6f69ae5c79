"""Defines programs and what a compiler makes of them, and runs tools."""

import re
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

ROOT = Path(__file__).resolve().parents[2]


class AuditError(Exception):
    """The audit could not be carried out."""


@dataclass(frozen=True)
class Program:
    """One build that the library asked of a driver."""

    name: str
    source: str
    options: tuple[str, ...]
    # The kernels that were launched, each with its group size.
    launches: tuple[tuple[str, int], ...]
    # The kernels whose instructions are to be counted.
    hot: frozenset[str]

    @property
    def register_limit(self) -> list[str]:
        """Returns the assembler's option, where the program asks NVIDIA's driver for a limit."""
        limits = (o for o in self.options if o.startswith("-cl-nv-maxrregcount="))
        return [option.removeprefix("-cl-nv") for option in limits]

    @property
    def has_doubles(self) -> bool:
        """Any other program must run on a device that lacks them."""
        return "-DSB_DOUBLES=1" in self.options

    @property
    def is_float64(self) -> bool:
        return self.has_doubles or "-DSB_DOUBLES=0" in self.options

    @property
    def intended_stack_bytes(self) -> int:
        """One tile keeps its 8 x 8 totals in private memory: see cl/gpu/tile.h."""
        return 256 if {"-DGROUP_SIZE=128", "-DITEM_EDGE=8"} <= set(self.options) else 0


class Kind(Enum):
    FMA = auto()
    LOAD = auto()
    STORE = auto()
    BARRIER = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Instruction:
    kind: Kind
    branches_to: str | None = None
    falls_through: bool = True
    is_wide: bool = False  # it moves 16 bytes of global memory; known for NVIDIA only


@dataclass(frozen=True)
class Counts:
    instructions: int
    fmas: int
    loads: int
    stores: int
    barriers: int
    wide_loads: int
    wide_stores: int


@dataclass(frozen=True)
class KernelCounts:
    whole: Counts
    iterations: tuple[Counts, ...]  # the shortest and the longest of the main loop, if any


@dataclass(frozen=True)
class Resources:
    registers: int
    lanes: int  # work-items that share an instruction
    spilled_bytes: int  # a work-item's private memory that is not in registers


@dataclass(frozen=True)
class Result:
    findings: frozenset[str]
    kernels: Mapping[str, Resources]
    counts: Mapping[str, KernelCounts]  # of the hot kernels


class Compiler(Protocol):
    @property
    def name(self) -> str: ...

    def audit(self, program: Program) -> Result: ...


def run(
    *command: str | Path, text: str | None = None, environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, input=text, capture_output=True, text=True, env=environment)
    if done.returncode != 0:
        raise AuditError(f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done


def read_field(pattern: str, text: str) -> str:
    """Returns the pattern's one group. A tool that words its output otherwise raises an error."""
    found = re.search(pattern, text, re.M)
    if not found:
        raise AuditError(f"a tool's output lacks {pattern}")
    return str(found[1])


def read_table(name: str) -> list[list[str]]:
    """Returns the words of each line of a file in tests/data, without comments."""
    lines = (ROOT / "tests/data" / name).read_text().splitlines()
    return [words for line in lines if (words := line.partition("#")[0].split())]


def audit_llvm_ir(ir: str) -> Iterator[str]:
    """Fusion leaves no mark in machine code, where an fma is an fma, but its licence shows here."""
    licences = r"fast|contract|reassoc|nnan|ninf|nsz"
    for found in re.findall(rf"= (?:fadd|fsub|fmul)(?: (?:{licences}))+|@llvm\.fmuladd", ir):
        yield f"fusable or rewritable: {found}"
    for found in re.findall(r"= (fdiv|.*@llvm\.sqrt)\b.*(?:!fpmath|arcp|afn)", ir):
        yield f"approximate: {found}"
    if re.search(r'"denormal-fp-math(?:-f32)?"="(?!ieee)', ir):
        yield "subnormals are flushed"
