"""Holds the machine code of the hot kernels to the bounds of tests/data/gpu_targets.txt."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

from .common import KernelCounts, Program, read_table
from .report import Audited, title_of

COMPARISONS = {">=": operator.ge, "<=": operator.le, "=": operator.eq}
FIGURES: dict[str, Callable[[KernelCounts], float]] = {
    # The longest iteration counts, since it has the loads for the next one.
    "fma%": lambda counts: (
        100 * min(iteration.fmas / iteration.instructions for iteration in counts.iterations)
    ),
    "instructions": lambda counts: counts.whole.instructions,
    "barriers": lambda counts: counts.whole.barriers,
    "wide-loads": lambda counts: counts.whole.wide_loads,
    "wide-stores": lambda counts: counts.whole.wide_stores,
}


@dataclass(frozen=True)
class Target:
    figure: str
    comparison: str
    bound: float
    kernel: str
    parameters: tuple[str, ...]

    def applies_to(self, program: Program) -> bool:
        """The targets are for float32."""
        has_halves = any(option.startswith("-DSB_HALF") for option in program.options)
        has_parameters = all(f"-D{parameter}" in program.options for parameter in self.parameters)
        return self.kernel in program.hot and has_parameters and not has_halves


TARGETS = [
    Target(figure, comparison, float(bound), kernel, tuple(parameters))
    for figure, comparison, bound, kernel, *parameters in read_table("gpu_targets.txt")
]


def meets(target: Target, audited: Audited) -> bool:
    """Returns whether the target holds, and at least one variant of its kind was launched."""
    figures = {
        title_of(target.kernel, program): FIGURES[target.figure](result.counts[target.kernel])
        for program, result in audited
        if target.applies_to(program)
    }
    missed = [
        name for name, x in figures.items() if not COMPARISONS[target.comparison](x, target.bound)
    ]
    condition = f"{target.figure} {target.comparison} {target.bound:g}"
    for name in missed:
        print(f"  {name} has {figures[name]:.4g}, and MISSES {condition}")
    if not figures:
        print(f"  {target.kernel} {' '.join(target.parameters)} has a target, but was NOT launched")
    return bool(figures) and not missed


def meets_all(audited: Audited) -> bool:
    verdicts = [meets(target, audited) for target in TARGETS]
    print(f"  {sum(verdicts)} of {len(verdicts)} targets are met")
    return all(verdicts)
