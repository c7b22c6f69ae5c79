"""Audits for NVIDIA, whose driver's compiler makes PTX, of which ptxas makes machine code."""

import ctypes
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from .common import AuditError, Instruction, Kind, Program, Resources, Result, read_field, run
from .counting import Listing, count_instructions

WARP_SIZE = 32
STDERR = 2
KINDS = {
    **dict.fromkeys(("FFMA", "DFMA"), Kind.FMA),
    "BAR": Kind.BARRIER,
    **dict.fromkeys(("LD", "LDG", "LDS", "LDL"), Kind.LOAD),
    **dict.fromkeys(("ST", "STG", "STS", "STL"), Kind.STORE),
}


def audit_ptx(ptx: str, has_doubles: bool) -> Iterator[str]:
    for instruction in re.findall(r"^\s*(?:@\S+\s+)?([a-z][\w.]*\.f(?:32|64)[\w.]*)\s", ptx, re.M):
        operation, *parts = instruction.split(".")
        if "ftz" in parts:
            yield f"flushing: {instruction}"
        elif "approx" in parts or "full" in parts:
            yield f"approximate: {instruction}"
        elif "f64" in parts and not has_doubles:
            yield f"double precision: {instruction}"
        elif operation in ("add", "sub", "mul", "mad", "fma", "div", "sqrt") and "rn" not in parts:
            yield f"fusable: {instruction}"


def read_machine_code(text: str) -> Listing:
    """Parses nvdisasm's output for one kernel."""
    for line in text.splitlines():
        if label := re.match(r"(\S+):", line):
            yield label[1]
        elif found := re.match(r"\s+/\*\w+\*/\s+(@\S+ )?(\w+)(.*);", line):
            guard, operation, rest = found.groups()
            if operation == "BRA":
                is_conditional = bool(guard) or "," in rest
                yield Instruction(Kind.OTHER, read_field(r"`\((.*)\)", rest), is_conditional)
            elif operation in ("EXIT", "RET"):
                yield Instruction(Kind.OTHER, falls_through=bool(guard))
            elif operation != "NOP":
                is_wide = operation in ("LDG", "STG") and ".128" in rest
                yield Instruction(KINDS.get(operation, Kind.OTHER), is_wide=is_wide)


@contextmanager
def without_stderr() -> Iterator[None]:
    """The compiler prints a count of its warnings there, even under -w."""
    saved = os.dup(STDERR)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), STDERR)
    try:
        yield
    finally:
        os.dup2(saved, STDERR)
        os.close(saved)


@dataclass(frozen=True)
class Nvidia:
    name: str
    library: Path
    ptxas: Path
    nvdisasm: Path

    def compile(self, program: Program) -> str:
        """Returns the PTX, compiled as in tests/nvidia/driver/compiler.c."""
        source = program.source.encode()
        options = (*program.options, "-cl-nv-cstd=CL1.2", "-cl-nv-arch", self.name, "-nv-m64")
        log, ptx = ctypes.c_char_p(), ctypes.c_char_p()
        with without_stderr():
            failed = ctypes.CDLL(str(self.library)).NvCliCompileProgram(
                ctypes.byref(ctypes.c_char_p(source)),
                1,
                ctypes.byref(ctypes.c_size_t(len(source))),
                " ".join(options).encode(),
                ctypes.byref(log),
                ctypes.byref(ptx),
            )
        if failed or not ptx.value:
            raise AuditError((log.value or b"the compiler failed").decode())
        return ptx.value.decode()

    def has_fused(self, program: Program, ptx: str) -> bool:
        """An fma that the compiler has made looks like any other, but goes if it is forbidden."""
        if "fma." not in ptx:
            return False
        source = re.sub(r"FP_CONTRACT\s+\w+", "FP_CONTRACT OFF", program.source)
        strict = replace(program, source=f"#pragma OPENCL FP_CONTRACT OFF\n{source}")
        return self.compile(strict).count("fma.") != ptx.count("fma.")

    def audit(self, program: Program) -> Result:
        ptx = self.compile(program)
        findings = set(audit_ptx(ptx, program.has_doubles))
        if self.has_fused(program, ptx):
            findings.add("fusable, and fused by the compiler")
        with tempfile.NamedTemporaryFile(suffix=".cubin") as binary:
            target = (f"-arch={self.name}", *program.register_limit)
            assembled = run(self.ptxas, "-v", *target, "-o", binary.name, "-", text=ptx)
            reports = assembled.stderr.split("Compiling entry function ")[1:]
            # The disassembler takes long to start.
            listing = run(self.nvdisasm, "-c", binary.name).stdout if program.hot else ""
        kernels = {
            read_field(r"^'(\w+)'", report): Resources(
                int(read_field(r"Used (\d+) registers", report)),
                WARP_SIZE,
                int(read_field(r"(\d+) bytes stack frame", report)),
            )
            for report in reports
        }
        sections = {part.split()[0]: part for part in re.split(r"//-+ \.text\.", listing)[1:]}
        counts = {
            name: count_instructions(read_machine_code(sections[name])) for name in program.hot
        }
        return Result(frozenset(findings), kernels, counts)
