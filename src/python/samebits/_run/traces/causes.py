"""Says in words why two steps differ. Every "x against y" has the first step's value first."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from .records import COMMAND, DEVICE, SCRIPT, SEED, UNPINNED, Op, Step, Texts, results_of

# These are in the order of Step's members. The first that differs is reported.
RESULTS = {
    "start": "the initial weights differ",
    "batch": "the batch differs",
    "loss": "the loss differs",
    "gradients": "the gradients differ",
    "weights": "the updated weights differ",
    "inputs": "the inputs of a module differ",
    "outputs": "the outputs of a module differ",
    "buffers": "the buffers differ",
    "state": "parameters or buffers outside the optimiser differ",
    "saved": "the saved tensors differ",
}
# These modules can make an input vary although it is seeded, each for the reason given.
OF_INTEGERS = {"tokenizers": "whose training of a WordPiece vocabulary does not repeat"}
OF_FLOATS = {
    "torchaudio": "whose decoding and resampling can depend on the machine",
    "librosa": "whose decoding and resampling can depend on the machine",
    "numba": "which compiles for the CPU at hand",
    "cv2": "whose decoding can depend on its build",
    "PIL": "whose decoding can depend on its build",
}
UNSEEDED = "none"  # only in format 2
MAX_LINES_OF_A_KIND, MAX_VALUE_LENGTH = 3, 200
VERIFY = "the arithmetic is at fault: run samebits verify on both devices, and report this"
RECORD_OPS = "to find the op, record both runs with --trace-level ops"
VARIES = "this op's arithmetic varies; without --stock, samebits run replaces it"


class Finding(NamedTuple):
    stage: int  # the index of the result in RESULTS
    lines: list[str]
    is_explained: bool  # by a setting, a seed or an op


def differing_results(a: Step, b: Step) -> list[str]:
    """Returns the names of the results that differ. A start or a batch counts only if both steps
    have one: only one run may have resumed, and format 2 cannot hash every batch."""
    ones, others = results_of(a), results_of(b)
    if ones == others:
        return []
    return [
        name
        for name, one, other in zip(RESULTS, ones, others, strict=True)
        if one != other and (name not in ("start", "batch") or (one and other))
    ]


def differing_result(a: Step, b: Step) -> str | None:
    return next(iter(differing_results(a, b)), None)


def _differing_keys(a: Texts, b: Texts) -> list[str]:
    """Returns the keys that both have, with different values."""
    return [name for name in a if a[name] != b.get(name, a[name])]


def contrasts(a: Texts, b: Texts, form: str = "{} is {} against {}") -> list[str]:
    names = _differing_keys(a, b)[:MAX_LINES_OF_A_KIND]
    return [form.format(n, a[n][:MAX_VALUE_LENGTH], b[n][:MAX_VALUE_LENGTH]) for n in names]


def _mode_of(modes: Texts, path: str) -> str | None:
    while path and path not in modes:
        path = path.rpartition(".")[0]
    return modes.get(path)


def _modes(a: Step, b: Step) -> list[str]:
    lines = []
    for path in a.modes | b.modes:
        one, other = _mode_of(a.modes, path), _mode_of(b.modes, path)
        if one and other and one != other:
            kind = a.model.get(path, "")
            subject = "dropout" if "Dropout" in kind else kind if "." in path else "the whole model"
            lines.append(f"{subject} is in {one} mode against {other} mode, at {path}")
    return lines[:MAX_LINES_OF_A_KIND]


def _generator_causes(a: Step, b: Step, names: list[str]) -> Iterator[str]:
    for name in names:
        seeds = a.seeds.get(name), b.seeds.get(name)
        one, other = (step.generators.get(name, "").partition(" ") for step in (a, b))
        if UNSEEDED in seeds:
            yield f"{name} had no seed when the trace was recorded"
        elif all(seeds) and seeds[0] != seeds[1]:
            yield f"the seed of {name} is {seeds[0]} against {seeds[1]}"
        elif one[0] == other[0]:
            yield f"an extra random draw from {name}: it is at word {one[2]} against {other[2]}"
        else:
            yield f"an extra random draw from {name}, in one of the runs"


def differing_generators(a: Step, b: Step) -> list[str]:
    """Returns their names, with PyTorch's first, as it is the last loaded and the most used."""
    if a.generators == b.generators:
        return []
    names = reversed(a.generators | b.generators)
    return [name for name in names if a.generators.get(name) != b.generators.get(name)]


def _causes(result: str, a: Step, b: Step, generators: list[str]) -> list[str]:
    """Lists the differences that can have a bearing on that result."""
    if result == "weights":
        return contrasts(a.settings, b.settings)
    if result == "saved":
        return []
    model, sampling = contrasts(a.model, b.model), list(_generator_causes(a, b, generators))
    if result == "start":
        unmatched = [
            f"only one model has {name}" for name in sorted(a.model.keys() ^ b.model.keys())
        ]
        seeds = _generator_causes(a, b, _differing_keys(a.seeds, b.seeds)[::-1])
        return list(dict.fromkeys([*model, *unmatched[:1], *seeds, *sampling]))
    passes = contrasts(a.passes, b.passes)
    if result in ("batch", "inputs"):
        return passes + sampling
    if result in ("loss", "outputs"):
        return _modes(a, b) + model + [line for line in passes if "gradient" not in line] + sampling
    return passes + model + _modes(a, b) + sampling


def _location(op: Op | None) -> str:
    if op is None:
        return "nothing"
    return op.name + f" in {op.module}" * bool(op.module) + f", at {op.source}" * bool(op.source)


def _first_op(a: Step, b: Step) -> tuple[str, bool] | None:
    """Describes the first op that differs, and says whether the arithmetic is to blame."""
    for one, other in zip_longest(a.ops, b.ops) if a.ops and b.ops else ():
        if not one or not other or one.name != other.name:
            return f"the programs part: {_location(one)}, against {_location(other)}", False
        if one.outputs != other.outputs and one.inputs == other.inputs:
            return f"equal inputs give different outputs in {_location(one)}", True
        if one.outputs != other.outputs:
            source = "from a number or a tensor that no recorded op made"
            return f"the inputs differ, {source}, in {_location(one)}", False
    return None


def _differing_part(result: str, a: Step, b: Step) -> str:
    """Returns the name of the first tensor, input, module or file that differs in that result."""
    if result in ("gradients", "weights"):
        return next(iter(_differing_keys(a.tensors, b.tensors)), "")
    prefix = "inputs " if result == "batch" else f"{result} "
    names = [name for name in a.parts | b.parts if name.startswith(prefix)]
    shared = [name for name in _differing_keys(a.parts, b.parts) if name in names]
    unmatched = [
        f"{n}, which only one run has" for n in names if n not in a.parts or n not in b.parts
    ]
    return next(iter(shared + unmatched), "").removeprefix(prefix)[:MAX_VALUE_LENGTH]


def _likely_library(input_name: str, versions: Texts) -> str:
    suspects = OF_INTEGERS if input_name.endswith(("(int64)", "(int32)")) else OF_FLOATS
    for name, reason in suspects.items():
        if name in versions:
            return f"if the data is the same, the likely cause is the library {name}, {reason}"
    return ""


def _unpinned(a: Step, b: Step, is_likely: bool) -> str:
    """Two runs that left the same thing unpinned can differ in it too."""
    unpinned = (a.about.get(UNPINNED) or b.about.get(UNPINNED, ""))[:MAX_VALUE_LENGTH]
    opening = "the likely cause is" if is_likely else "note: a run was in"
    return f"{opening} a live kernel, which did not pin {unpinned}" * bool(unpinned)


def notes(a: Texts, b: Texts) -> list[str]:
    """Lists the differences of two members `about`, except the device, which has its own line."""
    return [f"note: {line}" for line in contrasts({n: a[n] for n in a if n != DEVICE}, b)]


def explain(a: Step, b: Step, harmless: list[str], is_stock: bool) -> Finding | None:
    """Returns None for equal steps. `harmless` names the generators that differed in the step
    before, to no effect."""
    result = differing_result(a, b)
    if result is None:
        return None
    generators, is_input = differing_generators(a, b), result in ("batch", "inputs")
    causes = _causes(result, a, b, [name for name in generators if name not in harmless])
    part = _differing_part(result, a, b)
    symptom = RESULTS[result] + f": {a.loss[:80]} against {b.loss[:80]}" * (result == "loss")
    symptom += f", first in {part}" * bool(part)
    hints = [
        f"earlier, {line}"
        for line in _generator_causes(a, b, [n for n in generators if n in harmless])
    ]
    op, is_arithmetic = _first_op(a, b) or ("", False)
    if is_arithmetic:
        lines = [op, VARIES if is_stock else VERIFY, symptom, *hints]
    elif is_input or result == "start":
        lines = [symptom, *causes, op, *hints]
    else:
        lines = [*causes, op, *hints, symptom]
    versions = contrasts(a.versions, b.versions, "another version of a library: {} {} against {}")
    has_other_program = {COMMAND, SCRIPT, SEED} & {*_differing_keys(a.about, b.about)}
    if versions and not (causes or op or hints or has_other_program or is_input):
        lines.insert(0, versions.pop(0))
    if not is_arithmetic:
        lines.append(_unpinned(a, b, is_likely=not (causes or has_other_program)))
    if is_input and not causes:
        lines.append(_likely_library(part, a.versions))
    elif not causes and not op and result in ("start", "loss", "gradients", "weights"):
        lines.append(
            "no recorded op explains it: look for NumPy's arithmetic, other threads, or a file"
            if a.ops and b.ops
            else RECORD_OPS
        )
    lines += [*(f"note: {line}" for line in versions), *notes(a.about, b.about)]
    return Finding(list(RESULTS).index(result), list(filter(None, lines)), bool(causes or op))
