"""Captures the programs that the library builds, and audits each vendor's code for them."""

import argparse
import os
import pickle
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from . import planted
from .amd import Amd
from .capture import Scenario, digest_of, read_programs, record
from .common import AuditError, Compiler, Program, Result
from .intel import Intel
from .loops import Loops
from .nvidia import Nvidia
from .report import HOT_KERNELS, print_hot_kernels, print_spills
from .targets import meets_all

CORES = len(os.sched_getaffinity(0))
SOFT = "SAMEBITS_ARITHMETIC=soft"
# No target runs these unless it fails the probe, so only the quickest compiler gets them.
FALLBACKS = [
    Scenario("amd", (setting,), is_quick=True)
    for setting in ("SAMEBITS_ARITHMETIC=own-divide", SOFT)
]
# One lane makes every chain scalar, as it is on a GPU.
SCALAR_CPU = Scenario("intel", ("SAMEBITS_SCHEDULE=cpu", "SAMEBITS_LANES=1"), is_quick=True)


@dataclass(frozen=True)
class Target:
    compiler: Compiler
    scenarios: Sequence[Scenario]
    planted: Sequence[planted.Planted]


def all_targets(paths: argparse.Namespace) -> list[Target]:
    nvidia = partial(Nvidia, library=paths.nvvm, ptxas=paths.ptxas, nvdisasm=paths.nvdisasm)
    amd = partial(Amd, library=paths.comgr, headers=paths.clang_headers)
    return [
        Target(Loops(), [SCALAR_CPU, Scenario("intel")], planted.FOR_LOOPS),
        Target(nvidia("sm_86"), [Scenario("nvidia")], planted.FOR_NVIDIA),
        Target(nvidia("sm_90"), [Scenario("nvidia")], planted.FOR_NVIDIA),
        Target(amd("gfx90a"), [Scenario("amd"), *FALLBACKS], planted.FOR_AMD),
        Target(amd("gfx1030"), [Scenario("amd")], planted.FOR_AMD),
        Target(Intel("dg2", paths.intel), [Scenario("intel")], planted.FOR_INTEL),
    ]


def brief_targets(targets: dict[str, Target]) -> list[Target]:
    """Takes one target of each vendor, and for AMD and Intel only the small cases' programs."""
    return [
        targets["loops"],
        targets["sm_90"],
        replace(targets["gfx90a"], scenarios=[Scenario("amd", is_quick=True)]),
        replace(targets["dg2"], scenarios=[Scenario("intel", is_quick=True)]),
    ]


def audit_cached(compiler: Compiler, cache: Path, program: Program) -> Result:
    path = cache / digest_of(
        repr((compiler, program.options, program.source, sorted(program.hot))).encode()
    )
    if not path.exists():
        try:
            result = compiler.audit(program)
        except AuditError as error:
            raise AuditError(f"{compiler.name}, {program.name}: {error}") from None
        unfinished = path.with_suffix(f".{os.getpid()}")
        unfinished.write_bytes(pickle.dumps(result))
        unfinished.rename(path)
    cached: Result = pickle.loads(path.read_bytes())
    return cached


def audit_all(compiler: Compiler, programs: Sequence[Program], cache: Path) -> list[Result]:
    # Each call starts new processes, as two vendors' copies of LLVM should not share one.
    with ProcessPoolExecutor(CORES) as pool:
        return list(pool.map(partial(audit_cached, compiler, cache), programs))


def check_planted(target: Target, cache: Path) -> bool:
    results = audit_all(target.compiler, [fault.program for fault in target.planted], cache)
    missed = [
        fault.name
        for fault, result in zip(target.planted, results, strict=True)
        if not fault.is_seen_in(result)
    ]
    print(
        f"\n{target.compiler.name}: {len(results)} planted, missed: {', '.join(missed) or 'none'}"
    )
    return not missed


def check_scenario(compiler: Compiler, scenario: Scenario, folder: Path, cache: Path) -> bool:
    has_machine_code = not isinstance(compiler, Loops)
    shows_figures = has_machine_code and not scenario.is_quick
    programs = read_programs(folder, HOT_KERNELS if shows_figures else ())
    audited = list(zip(programs, audit_all(compiler, programs, cache), strict=True))
    kernels = sum(len(program.launches) for program in programs)
    print(f"{compiler.name}, as built for {scenario}: {len(programs)} programs, {kernels} kernels")
    verdicts = [not result.findings for _, result in audited]
    for program, result in audited:
        for finding in sorted(result.findings):
            print(f"  {program.name}: {finding}")
    # Software floating point and float64 call functions, so they may use a stack.
    if has_machine_code and SOFT not in scenario.settings:
        verdicts.append(not print_spills([pair for pair in audited if not pair[0].is_float64]))
    if shows_figures:
        verdicts.append(print_hot_kernels(audited))
    if shows_figures and isinstance(compiler, Nvidia):
        verdicts.append(meets_all(audited))
    if not all(verdicts):
        print(f"  FAILED; the sources and their options are in {folder}")
    return all(verdicts)


def result_cache(build: Path) -> Path:
    """Any change to the audit or to the versions of its tools starts a new cache."""
    package = Path(__file__).parent
    files = [*sorted(package.glob("*.py")), package.parent / "audit"]
    cache = build / "audit/results" / digest_of(*(path.read_bytes() for path in files))
    cache.mkdir(parents=True, exist_ok=True)
    return cache


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/audit", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="default: all")
    parser.add_argument("--brief", action="store_true", help="audit what CI audits")
    for tool in ("build", "nvvm", "ptxas", "nvdisasm", "comgr", "clang-headers", "intel"):
        parser.add_argument(f"--{tool}", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    by_name = {target.compiler.name: target for target in all_targets(arguments)}
    if not set(arguments.targets) <= set(by_name):
        parser.error(f"the targets are {', '.join(by_name)}")
    targets = [by_name[name] for name in arguments.targets or by_name]
    if arguments.brief:
        targets = brief_targets(by_name)

    # Those that run every case come first, as they take longest.
    needed = {scenario for target in targets for scenario in target.scenarios}
    scenarios = sorted(needed, key=lambda scenario: scenario.is_quick)
    with ThreadPoolExecutor(CORES) as pool:
        recorded = pool.map(partial(record, build=arguments.build), scenarios)
        folders = dict(zip(scenarios, recorded, strict=True))

    cache = result_cache(arguments.build)
    passed = []
    for target in targets:
        passed.append(check_planted(target, cache))
        for scenario in target.scenarios:
            passed.append(check_scenario(target.compiler, scenario, folders[scenario], cache))
    print(f"\naudit: {sum(passed)} passed, {passed.count(False)} failed")
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    try:
        main()
    except AuditError as error:
        sys.exit(f"audit: {error}")
