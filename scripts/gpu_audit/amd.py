"""Audits for AMD, by calling comgr in the order and with the options of ROCm's OpenCL runtime."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .comgr import Action, Comgr, Data
from .common import Instruction, Kind, Program, Resources, Result, audit_llvm_ir, read_field
from .counting import Listing, count_instructions

KINDS = {
    r"v_(pk_)?fma(c|ak|mk)?_f(32|64)": Kind.FMA,
    r"(global|flat|buffer|scratch)_load|ds_read": Kind.LOAD,
    r"(global|flat|buffer|scratch)_store|ds_write": Kind.STORE,
    r"s_barrier": Kind.BARRIER,
}
# A 64-bit division joins its divisor's halves with this float.
TWO_TO_THE_32 = "0x4f800000"


def vector_instructions(assembly: str) -> Iterator[tuple[str, str, list[str]]]:
    """Yields each one's name, its destination, and the vector registers and marks that it reads."""
    for name, operands in re.findall(r"^\s+(v_\w+) (.*)", assembly, re.M):
        destination, _, rest = operands.partition(",")
        sources = re.findall(rf"\bv\d+|v\[\d+:\d+\]|-1\b|{TWO_TO_THE_32}", rest)
        accumulates = name.startswith(("v_mac", "v_fmac"))
        yield name, destination, sources + [destination] * accumulates


def audit_assembly(assembly: str, has_doubles: bool) -> Iterator[str]:
    """Follows registers, because exact sequences are made of approximate instructions.

    A reciprocal may serve integer division, which starts at v_cvt_f32_u32 or has v_rcp_iflag to
    itself, or exact float division, which starts at v_div_scale. An exact square root tries its
    estimate's neighbours, or in float64 refines the reciprocal root of an operand that v_ldexp
    has scaled.
    """
    origins: dict[str, str] = {}
    unchecked_roots = 0
    for name, destination, sources in vector_instructions(assembly):
        read = {origins.get(source) for source in sources if source[0] == "v"}
        if "_f64" in name and not has_doubles:
            yield f"double precision: {name}"
        origin = "integer" if "_f32" in name and read == {"integer"} else None
        joins_halves = TWO_TO_THE_32 in sources and name.startswith(("v_mov", "v_mac", "v_madmk"))
        if joins_halves or name.startswith(("v_cvt_f32_u32", "v_cvt_f32_ubyte", "v_rcp_iflag")):
            origin = "integer"
        elif name.startswith("v_div_scale"):
            origin = "division"
        elif name.startswith("v_ldexp_f64"):
            origin = "scaled"
        elif name.startswith("v_rsq_f64") and read == {"scaled"}:
            pass
        elif name.startswith("v_sqrt_f32"):
            origin, unchecked_roots = "root", unchecked_roots + 1
        elif re.match(r"v_add(_nc)?_u32", name) and read == {"root"} and "-1" in sources:
            unchecked_roots -= 1
        elif re.match(r"v_(rcp|rsq|sqrt|exp|log|sin|cos)_", name):
            if not name.startswith("v_rcp") or read not in ({"integer"}, {"division"}):
                yield f"approximate: {name}"
        elif re.match(r"v_(\w+_legacy|ma[cd]\w*)_f32", name) and origin != "integer":
            yield f"flushing: {name}"
        origins[destination] = origin or ""
    if unchecked_roots:
        yield "approximate: v_sqrt_f32"
    modes = set(re.findall(r"float_denorm_mode_(?:32|16_64) (\d)", assembly))
    if modes != {"3"}:
        yield f"subnormals are flushed: modes {sorted(modes)}"


def read_machine_code(text: str) -> Listing:
    for line in text.splitlines():
        if label := re.match(r"([.\w]+):", line):
            yield label[1]
        elif found := re.match(r"\s+([a-z]\w+) ?(\S*)", line):
            name, first_operand = found.groups()
            if name.startswith(("s_branch", "s_cbranch")):
                yield Instruction(Kind.OTHER, first_operand, falls_through=name != "s_branch")
            else:
                kinds = (kind for pattern, kind in KINDS.items() if re.match(pattern, name))
                yield Instruction(next(kinds, Kind.OTHER), falls_through=name != "s_endpgm")


@dataclass(frozen=True)
class Amd:
    name: str
    library: Path
    headers: Path

    @property
    def lanes(self) -> int:
        return 64 if self.name.startswith("gfx9") else 32

    def compile(self, program: Program) -> tuple[str, str]:
        """Returns the LLVM IR and the assembly."""
        common = ["-O3", *program.options, "-mcode-object-version=5"]
        if self.lanes == 64:
            common += ["-mcumode", "-mwavefrontsize64"]
        front = [*common, "-D__OPENCL_VERSION__=200", "-mllvm", "-amdgpu-prelink"]
        # The precompiled header in conda-forge's build is broken, so this reads Clang's own.
        front += ["-isystem", str(self.headers), "-Xclang", "-finclude-default-header"]
        front += ["-Xclang", "-fdeclare-opencl-builtins"]
        back = [*common, "-mllvm", "-amdgpu-internalize-symbols"]

        comgr = Comgr(self.library, self.name)
        source = comgr.source_set(program.source)
        compiled = comgr.act(Action.COMPILE_WITH_DEVICE_LIBRARIES, source, front)
        linked = comgr.act(Action.LINK_BITCODE, compiled)
        as_text = [*back, "-emit-llvm", "-Xclang", "-disable-llvm-passes"]
        ir = comgr.act(Action.GENERATE_ASSEMBLY, linked, as_text)
        assembly = comgr.act(Action.GENERATE_ASSEMBLY, linked, back)
        return comgr.text_in(ir, Data.SOURCE), comgr.text_in(assembly, Data.SOURCE)

    def audit(self, program: Program) -> Result:
        ir, assembly = self.compile(program)
        kernels, counts = {}, {}
        for name in re.findall(r"\.amdhsa_kernel (\w+)", assembly):
            code, _, summary = assembly.partition(f"\n{name}:")[2].partition(".amdhsa_kernel")
            kernels[name] = Resources(
                int(read_field(r"; NumVgprs: (\d+)", summary)),
                self.lanes,
                int(read_field(r"; ScratchSize: (\d+)", summary)),
            )
            if name in program.hot:
                counts[name] = count_instructions(read_machine_code(code))
        findings = {*audit_llvm_ir(ir), *audit_assembly(assembly, program.has_doubles)}
        return Result(frozenset(findings), kernels, counts)
