"""Lays two steps side by side for a report: their results, tensors, ops and settings."""

from itertools import zip_longest

from .causes import differing_results
from .records import Op, Step, Texts
from .verdict import ComparedOp, Difference, Setting

EQUAL_OPS_BEFORE, MAX_DIFFERING_OPS = 2, 20
# The heading of each member of a step that explains a difference.
_GROUPS = {
    "about": "program and machine",
    "settings": "optimiser",
    "passes": "passes",
    "modes": "modes",
    "seeds": "seeds",
    "generators": "random generators",
    "versions": "versions",
    "model": "model",
}


def side_by_side(group: str, a: Texts, b: Texts) -> list[Setting]:
    return [Setting(group=group, name=name, values=[a.get(name), b.get(name)]) for name in a | b]


def settings(a: Step, b: Step) -> list[Setting]:
    return [
        row
        for member, group in _GROUPS.items()
        for row in side_by_side(group, getattr(a, member), getattr(b, member))
    ]


def _differing(kind: str, a: Texts, b: Texts) -> list[Difference]:
    return [
        Difference(kind=kind, name=name, values=[a.get(name), b.get(name)], detail=None)
        for name in a | b
        if a.get(name) != b.get(name)
    ]


def differences(a: Step, b: Step) -> list[Difference]:
    """Lists the results that differ, and then their parts and tensors."""
    one, other = ({name: getattr(s, name) for name in differing_results(a, b)} for s in (a, b))
    # A part's name starts with its result's. A resumed run is not compared on every result.
    parts = [
        part
        for part in _differing("part", a.parts, b.parts)
        if part["name"].partition(" ")[0] in one
    ]
    tensors = _differing("tensor", a.tensors, b.tensors) if a.tensors and b.tensors else []
    return _differing("result", one, other) + parts + tensors


def _compared(index: int, one: Op | None, other: Op | None, a: Step, b: Step) -> ComparedOp:
    some = one or other
    assert some
    return ComparedOp(
        index=index,
        names=[op.name if op else None for op in (one, other)],
        module=some.module,
        source=some.source,
        code=(a if one else b).code.get(some.source),
        inputs_differ=not (one and other and one.inputs == other.inputs),
        outputs_differ=not (one and other and one.outputs == other.outputs),
    )


def ops(a: Step, b: Step) -> tuple[list[ComparedOp], int]:
    """Returns the first ops that differ, after the equal ones just before, and how many differ."""
    pairs = list(zip_longest(a.ops, b.ops)) if a.ops and b.ops else []
    differing = []
    for index, (one, other) in enumerate(pairs):
        if not one or not other or one.name != other.name:
            differing.append(index)
            break  # The later ops do not line up.
        if one.outputs != other.outputs:
            differing.append(index)
    before = range(max(differing[0] - EQUAL_OPS_BEFORE, 0), differing[0]) if differing else ()
    listed = [*before, *differing[:MAX_DIFFERING_OPS]]
    return [_compared(i, pairs[i][0], pairs[i][1], a, b) for i in listed], len(differing)
