"""Captures what the library builds when it verifies a device that poses as a vendor's GPU."""

import hashlib
import os
import shutil
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from .common import AuditError, Program, run


@dataclass(frozen=True)
class Scenario:
    vendor: str
    settings: tuple[str, ...] = ()  # Each is NAME=VALUE for the library.
    is_quick: bool = False  # Only the small cases run.

    def __str__(self) -> str:
        return " ".join((self.vendor, *self.settings, *["quick"] * self.is_quick))


def digest_of(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:24]


def record(scenario: Scenario, build: Path) -> Path:
    """Returns the folder of the emulated GPU's record, which is kept for the next time."""
    command = build / "samebits"
    binaries = (command.read_bytes(), (build / "libemulated_gpu.so").read_bytes())
    records = build / "audit/records" / str(scenario).replace(" ", ",")
    folder = records / digest_of(*binaries)
    if folder.exists():
        return folder
    shutil.rmtree(records, ignore_errors=True)
    partial = records / "partial"
    partial.mkdir(parents=True)
    environment = {
        **{name: value for name, value in os.environ.items() if not name.startswith("SAMEBITS_")},
        **dict(setting.split("=") for setting in scenario.settings),
        "SAMEBITS_CACHE": "off",
        "SAMEBITS_TUNING": str(build / "no-tuning"),
        "EMULATED_GPU_VENDOR": scenario.vendor,
        "EMULATED_GPU_RECORD": str(partial),
    }
    run(command, "verify", *(["--quick"] if scenario.is_quick else []), environment=environment)
    return partial.rename(folder)


def read_program(path: Path, hot_kernels: Collection[str]) -> Program:
    lines = map(str.split, path.with_suffix(".kernels").read_text().splitlines())
    launches = tuple(sorted({(kernel, int(group_size)) for kernel, group_size in lines}))
    return Program(
        name=",".join(kernel for kernel, _ in launches),
        source=path.read_text(),
        options=tuple(path.with_suffix(".options").read_text().split()),
        launches=launches,
        hot=frozenset(kernel for kernel, _ in launches if kernel in hot_kernels),
    )


def read_programs(folder: Path, hot_kernels: Collection[str]) -> list[Program]:
    """Names each program by its kernels, and by the options in which its variants differ."""
    programs = [read_program(path, hot_kernels) for path in folder.glob("*.cl")]
    if not programs:
        raise AuditError(f"nothing was recorded in {folder}")
    named = []
    for program in programs:
        variants = [other for other in programs if other.name == program.name]
        own = [o for o in program.options if any(o not in other.options for other in variants)]
        named.append(replace(program, name=" ".join([program.name, *own])))
    return sorted(named, key=lambda program: program.name)
