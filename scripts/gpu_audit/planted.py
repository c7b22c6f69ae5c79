"""Shows that the audit can fail, on the kernels of tests/data/planted.cl."""

from collections.abc import Callable
from dataclasses import dataclass

from .common import ROOT, Program, Result


@dataclass(frozen=True)
class Planted:
    name: str
    is_seen_in: Callable[[Result], bool]
    options: tuple[str, ...] = ()

    @property
    def program(self) -> Program:
        source = (ROOT / "tests/data/planted.cl").read_text()
        options = (f"-D{self.name}", *self.options)
        return Program(f"planted.cl -D{self.name}", source, options, (), frozenset({"planted"}))


def reports(words: str) -> Callable[[Result], bool]:
    return lambda result: any(words in finding for finding in result.findings)


def fma_count(result: Result) -> int:
    return result.counts["planted"].whole.fmas


def counts_the_loop(result: Result) -> bool:
    iterations = result.counts["planted"].iterations
    return bool(iterations) and all(
        iteration.barriers == 1 and min(iteration.fmas, iteration.loads, iteration.stores) > 0
        for iteration in iterations
    )


FOR_EVERY_VENDOR = (
    Planted("FUSED", lambda result: reports("fusable")(result) and fma_count(result) > 0),
    # This is FUSED's expression under the pragma that forbids fusing, on which all else rests.
    Planted("UNFUSED", lambda result: fma_count(result) == 0),
    Planted("APPROXIMATE", reports("approximate")),
    Planted("LOOSE_ROOT", reports("approximate")),
    Planted("LOOSE_DIVIDE", reports("approximate")),
    Planted("FLUSHING", reports("flush"), ("-cl-denorms-are-zero",)),
    Planted("SPILLING", lambda result: result.kernels["planted"].spilled_bytes > 0),
    Planted("COUNTED", counts_the_loop),
)
DOUBLES = ("-DSB_DOUBLES=1",)
WITH_DOUBLES = (
    *FOR_EVERY_VENDOR,
    Planted("FUSED", lambda result: reports("fusable")(result) and fma_count(result) > 0, DOUBLES),
    Planted("UNFUSED", lambda result: fma_count(result) == 0, DOUBLES),
    Planted("STRAY_DOUBLE", reports("double precision")),
)
FOR_NVIDIA = (
    *WITH_DOUBLES,
    Planted("UNROUNDED", reports("fusable: mul.f32")),
    Planted("UNROUNDED_DOUBLE", reports("fusable: mul.f64"), DOUBLES),
)
FOR_AMD = (
    *WITH_DOUBLES,
    Planted("ESTIMATED_ROOT", reports("approximate: v_sqrt_f64"), DOUBLES),
    Planted("ESTIMATED_RECIPROCAL", reports("approximate: v_rcp_f64"), DOUBLES),
)
FOR_INTEL = (*FOR_EVERY_VENDOR, Planted("FOLDED", reports("a product is added")))
FOR_LOOPS = tuple(Planted("CHAINED", reports("IN_ORDER"), options) for options in ((), DOUBLES))
