"""Judges spills, and prints these figures for each variant in tests/data/hot_kernels.txt.

`group` counts the work-items of a group, and `lanes` those that share an instruction. `registers`
counts a work-item's 32-bit registers, or on Intel the 32-byte registers of all its lanes together.
`spilled` is the bytes of a work-item's private memory that are not in registers.

The next columns count instructions in the machine code, however often they run. Loads and stores
include local memory, and an FMA on gfx90a may do two at once. `FMA in k loop` is the share of FMAs
in the longest and the shortest iteration of a matmul's main loop. The shortest skips every load
that has a condition.
"""

from collections.abc import Sequence

from .common import Program, Result, read_table

Audited = Sequence[tuple[Program, Result]]
COLUMNS = ("group", "lanes", "registers", "spilled", "all", "FMA", "loads", "stores", "barriers")
WIDTHS = [max(len(title), 5) for title in COLUMNS]
# Maps each hot kernel to whether it is a matmul.
HOT_KERNELS = {name: "matmul" in marks for name, *marks in read_table("hot_kernels.txt")}


def title_of(kernel: str, program: Program) -> str:
    """Returns the kernel's name, with the options that name its variant."""
    return " ".join([kernel, *program.name.split()[1:]])


def print_spills(audited: Audited) -> bool:
    """Returns whether any launched kernel spills."""
    spills = False
    for program, result in audited:
        for name, _ in program.launches:
            if (size := result.kernels[name].spilled_bytes - program.intended_stack_bytes) > 0:
                spills = True
                print(f"  {title_of(name, program)} SPILLS {size} bytes")
    return spills


def print_row(cells: Sequence[object], share: str, kernel: str) -> None:
    aligned = (f"{cell!s:>{width}}" for cell, width in zip(cells, WIDTHS, strict=True))
    print(" ", *aligned, f"{share:>13}  {kernel}")


def print_variant(name: str, group_size: int, program: Program, result: Result) -> None:
    kernel, whole = result.kernels[name], result.counts[name].whole
    figures = (
        *(group_size, kernel.lanes, kernel.registers, kernel.spilled_bytes),
        *(whole.instructions, whole.fmas, whole.loads, whole.stores, whole.barriers),
    )
    shares = sorted(
        iteration.fmas / iteration.instructions for iteration in result.counts[name].iterations
    )
    share = " to ".join(f"{share:.0%}" for share in shares) if HOT_KERNELS[name] else ""
    print_row(figures, share, title_of(name, program))


def print_hot_kernels(audited: Audited) -> bool:
    """Prints a row for each variant. Returns False if a listed kernel was never launched."""
    print_row(COLUMNS, "FMA in k loop", "kernel")
    for hot in HOT_KERNELS:
        for program, result in audited:
            for name, group_size in program.launches:
                if name == hot:
                    print_variant(name, group_size, program, result)
    missing = set(HOT_KERNELS).difference(*(program.hot for program, _ in audited))
    for name in sorted(missing):
        print(f"  {name} is in hot_kernels.txt, but was NOT launched")
    return not missing
