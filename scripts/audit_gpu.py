"""Audits what LLVM makes of the kernels for NVIDIA and AMD. Run it through scripts/audit.

LLVM is not the vendors' OpenCL drivers, so a clean audit is evidence and not proof.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PTXAS = shutil.which("ptxas") or shutil.which("/usr/local/cuda/bin/ptxas")

# The options of src/runtime/program.c under the GPU schedule.
SCHEDULE = ("-cl-std=CL1.2", "-w", "-DSB_GPU=1", "-DSB_LANES=1", "-DSB_SIDE=16", "-DTILE_DEPTH=16")
KINDS = {
    "native": ("-DSB_KIND=0", "-cl-fp32-correctly-rounded-divide-sqrt"),
    "own-divide": ("-DSB_KIND=1",),
    "soft": ("-DSB_KIND=2",),
    "inline PTX": ("-DSB_KIND=0", "-cl-fp32-correctly-rounded-divide-sqrt", "-DSB_INLINE_PTX"),
}

# Kernels of tests/data/planted.cl, an option that completes the fault, and the finding expected.
PLANTED = [
    ("FUSED", "-ffp-contract=fast", "fusable"),
    ("APPROXIMATE", "-ffp-contract=off", "approximate"),
    ("FLUSHING", "-Xclang -fdenormal-fp-math-f32=preserve-sign", "flush"),
    ("SPILLING", "-ffp-contract=off", "spill"),
]


@dataclass(frozen=True)
class Target:
    name: str
    options: tuple[str, ...]

    @property
    def is_nvidia(self) -> bool:
        return self.name == "nvptx"


def run(*command: str, text: str | None = None) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)}\n{done.stderr}")
    return done


def audit_ir(ir: str) -> Iterator[str]:
    """Fusion leaves no mark in AMD's assembly, where an fma is an fma, but it does here."""
    licences = r"fast|contract|reassoc|nnan|ninf|nsz"
    for found in re.findall(rf"= (?:fadd|fsub|fmul)(?: (?:{licences}))+|@llvm\.fmuladd", ir):
        yield f"fusable or rewritable: {found}"
    for found in re.findall(r"= fdiv .*(?:!fpmath|arcp|afn)", ir):
        yield f"approximate: {found}"
    if re.search(r'"denormal-fp-math(?:-f32)?"="(?!ieee)', ir):
        yield "subnormals are flushed"


def audit_ptx(ptx: str) -> Iterator[str]:
    for instruction in re.findall(r"^\s*(?:@\S+\s+)?([a-z][\w.]*\.f(?:32|64))\s", ptx, re.M):
        operation, *parts = instruction.split(".")
        if "ftz" in parts:
            yield f"flushing: {instruction}"
        elif "approx" in parts or "full" in parts:
            yield f"approximate: {instruction}"
        elif "f64" in parts:
            yield f"double precision: {instruction}"
        elif operation in ("add", "sub", "mul", "mad", "fma", "div", "sqrt") and "rn" not in parts:
            yield f"fusable: {instruction}"


def audit_ptx_memory(ptx: str) -> Iterator[str]:
    if "__local_depot" in ptx:
        yield "spills an array to local memory"
    if PTXAS:
        report = run(PTXAS, "-v", "-arch=sm_90", "-o", os.devnull, "-", text=ptx).stderr
        sizes = re.findall(r"(\d+) bytes (?:stack frame|spill stores)", report)
        if not sizes or any(size != "0" for size in sizes):
            yield f"spills, says ptxas: {sizes}"


def amd_instructions(assembly: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each vector instruction, its destination, and the vector registers and -1s that it reads."""
    for name, operands in re.findall(r"^\s+(v_\w+) (.*)", assembly, re.M):
        destination, _, rest = operands.partition(",")
        sources = re.findall(r"\bv\d+|v\[\d+:\d+\]|-1\b", rest)
        yield name, destination, sources + ([destination] if name.startswith("v_mac") else [])


def audit_amd(assembly: str) -> Iterator[str]:
    """Follows registers, because exact sequences are made of approximate instructions.

    A reciprocal may serve integer division, which starts at v_cvt_f32_u32, or exact float
    division, which starts at v_div_scale. An exact square root tries its estimate's neighbours.
    """
    origins: dict[str, str] = {}
    unchecked_roots = 0
    for name, destination, sources in amd_instructions(assembly):
        read = {origins.get(source) for source in sources if source != "-1"}
        origin = "integer" if "_f32" in name and read == {"integer"} else None
        if name.startswith(("v_cvt_f32_u32", "v_cvt_f32_ubyte")):
            origin = "integer"
        elif name.startswith("v_div_scale"):
            origin = "division"
        elif name.startswith("v_sqrt"):
            origin, unchecked_roots = "root", unchecked_roots + 1
        elif re.match(r"v_add(_nc)?_u32", name) and read == {"root"} and "-1" in sources:
            unchecked_roots -= 1
        elif re.match(r"v_(rcp|rsq|exp|log|sin|cos)_", name):
            if not name.startswith("v_rcp") or read not in ({"integer"}, {"division"}):
                yield f"approximate: {name}"
        elif re.match(r"v_(\w+_legacy|ma[cd]\w*)_f32", name) and origin != "integer":
            yield f"flushing: {name}"
        elif "_f64" in name:
            yield f"double precision: {name}"
        origins[destination] = origin or ""
    if unchecked_roots:
        yield "approximate: v_sqrt_f32"
    modes = re.findall(r"float_denorm_mode_32 (\d)", assembly)
    if set(modes) != {"3"}:
        yield f"subnormals are flushed: modes {modes}"


def audit_amd_memory(assembly: str) -> Iterator[str]:
    pattern = r"\.(vgpr_spill_count|private_segment_fixed_size): +([1-9]\d*)"
    for what, size in re.findall(pattern, assembly):
        yield f"spills: {what} {size}"


def audit(source: Path, target: Target, options: tuple[str, ...]) -> tuple[int, list[str]]:
    """The number of kernels, and the findings."""
    command = (
        "clang-15",
        "-O3",
        "-S",
        "-o",
        "-",
        *SCHEDULE,
        *target.options,
        *options,
        str(source),
    )
    ir, assembly = run(*command, "-emit-llvm").stdout, run(*command).stdout
    findings = [*audit_ir(ir), *(audit_ptx if target.is_nvidia else audit_amd)(assembly)]
    # Soft arithmetic calls functions and is slow anyway, so it may use a stack.
    if options != KINDS["soft"]:
        findings += (audit_ptx_memory if target.is_nvidia else audit_amd_memory)(assembly)
    kernels = len(re.findall(r"\.entry |\.amdhsa_kernel ", assembly))
    return kernels, sorted(set(findings)) if kernels else ["no kernel"]


def audit_kernels(pool: ThreadPoolExecutor, target: Target, kind: str) -> bool:
    sources = sorted((ROOT / "cl").glob("*.cl"))
    results = list(pool.map(lambda source: audit(source, target, KINDS[kind]), sources))
    for source, (_, findings) in zip(sources, results, strict=True):
        for finding in findings:
            print(f"{target.name}, {kind}, {source.name}: {finding}")
    clean = not any(findings for _, findings in results)
    kernels = sum(count for count, _ in results)
    print(f"{target.name}, {kind}: {kernels} kernels, {'clean' if clean else 'NOT CLEAN'}")
    return clean


def catches_planted_faults(target: Target) -> bool:
    missed = []
    for name, option, expected in PLANTED:
        _, findings = audit(ROOT / "tests/data/planted.cl", target, (f"-D{name}", *option.split()))
        if not any(expected in finding for finding in findings):
            missed.append(name)
    print(f"{target.name}: {len(PLANTED)} planted faults, missed: {', '.join(missed) or 'none'}")
    return not missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--libclc", required=True, help="nvptx64--nvidiacl.bc")
    parser.add_argument("--rocm", required=True, help="folder of ROCm's device libraries")
    paths = parser.parse_args()
    link = ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", paths.libclc)
    amd = ("-target", "amdgcn-amd-amdhsa", f"--rocm-device-lib-path={paths.rocm}")
    targets = [
        Target("nvptx", ("-target", "nvptx64--nvidiacl", "-march=sm_80", *link)),
        Target("gfx90a", (*amd, "-mcpu=gfx90a")),
        Target("gfx1030", (*amd, "-mcpu=gfx1030")),
    ]
    passed = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for target in targets:
            kinds = [kind for kind in KINDS if target.is_nvidia or kind != "inline PTX"]
            passed += [audit_kernels(pool, target, kind) for kind in kinds]
            passed.append(catches_planted_faults(target))
    skipped = 0 if PTXAS else 1
    if skipped:
        print("SKIPPED: ptxas is not installed, so register spills on NVIDIA are unchecked")
    print(f"audit: {sum(passed)} passed, {passed.count(False)} failed, {skipped} skipped")
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
