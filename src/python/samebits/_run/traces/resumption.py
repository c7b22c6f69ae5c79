"""Finds where a run that has loaded a checkpoint stands in a trace."""

from collections.abc import Iterable
from dataclasses import replace

from .causes import differing_result
from .records import Step

SAVED, LOADED = "saved", "loaded"


def as_resumed(step: Step) -> Step:
    """Drops the results that reach back before the checkpoint, such as the checkpoint itself."""
    return replace(step, inputs="", outputs="", state="", saved="")


def _files(step: Step, use: str) -> set[str]:
    return {file for file, uses in step.checkpoints.items() if use in uses}


def steps_before(first: Step, steps: Iterable[Step]) -> int:
    """Returns how many steps of a trace come before a run's first one.

    The trace must know the run's checkpoint: either the run starts from weights that the trace's
    steps produced, or it has loaded a file that the trace's run saved just there. Initial weights
    do not count, or a run could leave out the first folds of a cross-validation unnoticed.
    """
    likeliest, before, loaded = 0, Step(), _files(first, LOADED)
    initial, trained = set[str](), set[str]()
    for count, step in enumerate(steps):
        # A step of spaCy's lasts until the next begins, so it has the files that follow it.
        has_file = bool(loaded & (_files(step, SAVED) | _files(before, SAVED)))
        is_known = first.start in trained
        is_equal = differing_result(as_resumed(first), as_resumed(step)) is None
        if is_equal and (count == 0 or is_known or has_file):
            return count
        if not likeliest and is_known and first.start == before.weights:
            likeliest = count
        if step.start not in trained:
            initial.add(step.start)
        if step.weights not in initial:
            trained.add(step.weights)
        before = step
    return likeliest
