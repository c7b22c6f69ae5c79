"""Audits for Intel, from the stages that ocloc, its GPU driver's offline compiler, dumps."""

import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .common import Instruction, Kind, Program, Resources, Result, audit_llvm_ir, read_field, run
from .counting import Listing, count_instructions

KEEPS_SUBNORMALS = 0x80  # in the control register cr0, for float32
EXACT_DIVIDE = "-cl-fp32-correctly-rounded-divide-sqrt"


def audit_front_end(ir: str, program: Program) -> Iterator[str]:
    """Built-in functions are still calls here. Later, exact ones too are made of estimates."""
    yield from audit_llvm_ir(ir)
    for name in re.findall(r"@__builtin_spirv_OpenCL_(\w+?)_(?:v\d+)?f32", ir):
        if name == "mad":
            yield "fusable: mad"
        elif name not in ("fma", "fabs", "sqrt"):
            yield f"approximate: {name}"
    if EXACT_DIVIDE not in program.options and re.search(r"= fdiv |OpenCL_sqrt_", ir):
        yield f"approximate: a division or square root without {EXACT_DIVIDE}"
    if re.search(r"= \w+ .*\bdouble\b", ir):
        yield "double precision"


def audit_contraction(front_end: str, final: str) -> Iterator[str]:
    """The pragma against fusing is lost in a kernel whose source has no addition or subtraction.

    One can still arise later, from an fma with a factor of 1, and is then fused.
    """
    if "!opencl.enable.FP_CONTRACT" not in front_end:
        return
    for function in final.split("\ndefine "):
        products = set(re.findall(r"(%[\w.]+) = fmul ", function))
        for operands in re.findall(r"= f(?:add|sub) (.*)", function):
            is_negation = re.search(r"float -?0\.0+e\+00,", operands)
            if not is_negation and products.intersection(re.findall(r"%[\w.]+", operands)):
                yield "fusable: a product is added while contraction is on"


def audit_assembly(assembly: str) -> Iterator[str]:
    """Exact divide and square root, and integer division, start from math.inv and math.rsqt."""
    for name in re.findall(r"\bmath\.(\w+)", assembly):
        if name not in ("inv", "rsqt"):
            yield f"approximate: math.{name}"
    modes = re.findall(r" or \(1\|M0\) +cr0\.0\S+ +cr0\.0\S+ +(0x\w+)", assembly)
    if not modes or not int(modes[0], 16) & KEEPS_SUBNORMALS:
        yield "subnormals are flushed"


def kind_of(name: str, operands: str) -> Kind:
    """A message to memory is named in the comment that follows it."""
    if name == "mad" and operands.split()[0].endswith(":f"):
        return Kind.FMA
    if name == "sync.bar":
        return Kind.BARRIER
    if name.startswith(("send", "load")) and re.search(r"read|load", name + operands):
        return Kind.LOAD
    if name.startswith(("send", "store")) and re.search(r"write|store", name + operands):
        return Kind.STORE
    return Kind.OTHER


def read_machine_code(text: str) -> Listing:
    for line in text.splitlines():
        if label := re.match(r"(\w+):", line):
            yield label[1]
        elif found := re.match(r"(\(\S+\))? +([a-z][\w.]*) *(?:\(\d+\|M\d+\))?(.*)", line):
            prefix, name, operands = found.groups()
            if name.split(".")[0] in ("goto", "jmpi", "while"):
                # A goto names the next address where any lane resumes, and then its own target.
                target = re.split(r"//|\{", operands)[0].split()[-1]
                yield Instruction(Kind.OTHER, target, falls_through="f" in (prefix or ""))
            else:
                yield Instruction(kind_of(name, operands), falls_through="EOT" not in operands)


def spilled_bytes(description: str, lanes: int) -> int:
    """A buffer's size is given for one work-item, or else for all the lanes of a thread."""
    total = 0
    for entry in description.partition("per_thread_memory_buffers:")[2].split("- type:")[1:]:
        size = int(read_field(r"size: +(\d+)", entry))
        total += size if re.search(r"is_simt_thread: +true", entry) else -(-size // lanes)
    return total


def final_assembly(dumps: Path, name: str, lanes: int) -> str:
    """The compiler tries several widths, and may start again to avoid spills."""
    texts = (path.read_text() for path in sorted(dumps.glob(f"*_simd{lanes}_*.asm")))
    attempts = [text for text in texts if text.startswith(f"//.kernel {name}\n")]
    return attempts[-1]


@dataclass(frozen=True)
class Intel:
    name: str
    folder: Path  # where Debian's packages are unpacked

    def compile(self, program: Program, folder: Path) -> None:
        libraries = [*map(str, self.folder.glob("usr/lib/*")), os.getenv("LD_LIBRARY_PATH")]
        environment = {
            **os.environ,
            "LD_LIBRARY_PATH": ":".join(filter(None, libraries)),
            "IGC_ShaderDumpEnable": "1",
            "IGC_DumpToCustomDir": str(folder),
        }
        (folder / "program.cl").write_text(program.source)
        run(
            *(self.folder / "usr/bin/ocloc", "compile", "-device", self.name),
            *("-file", folder / "program.cl", "-options", " ".join(program.options)),
            *("-out_dir", folder, "-output", "binary", "-output_no_suffix", "--format", "zebin"),
            environment=environment,
        )

    def audit(self, program: Program) -> Result:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            self.compile(program, folder)
            front_end = min(folder.glob("*_beforeUnification.ll")).read_text()
            findings = set(audit_front_end(front_end, program))
            for final in folder.glob("*_codegen.ll"):
                findings.update(audit_contraction(front_end, final.read_text()))
            # The binary describes its kernels in YAML.
            binary = (folder / "binary").read_bytes().decode(errors="replace")
            descriptions = read_field(r"^kernels:\n((?: .*\n)+)", binary)
            kernels, counts = {}, {}
            for description in re.split(r"(?m)^  - name:", descriptions)[1:]:
                name = description.split()[0]
                lanes = int(read_field(r"simd_size: +(\d+)", description))
                assembly = final_assembly(folder, name, lanes)
                findings.update(audit_assembly(assembly))
                registers = int(read_field(r"grf_count: +(\d+)", description))
                kernels[name] = Resources(registers, lanes, spilled_bytes(description, lanes))
                if name in program.hot:
                    counts[name] = count_instructions(read_machine_code(assembly))
        return Result(frozenset(findings), kernels, counts)
