"""Makes a trace's record of one step of a PyTorch optimiser."""

from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import torch

from ...torch._handlers.attention import SETTINGS
from ..process.generators import describe
from ..process.reporter import IS_STOCK, level
from ..traces.records import Step, Texts
from ..traces.tally import hash_of
from .fingerprints import Request
from .models import Models, parameters_of, settings_of
from .results import Results
from .state import LiveModules


@dataclass
class Gathered:
    """Holds what has happened since the last step."""

    models: WeakKeyDictionary[Any, None] = field(default_factory=WeakKeyDictionary)
    modes: Texts = field(default_factory=dict)
    losses: list[Any] = field(default_factory=list)
    start: Request | None = None
    autocast: str = "off"
    clipping: str = "none"
    clearing: str = "missing"
    has_loader_calls: bool = False


def _passes(gathered: Gathered, learning: int) -> Texts:
    group = torch.distributed
    passes = {
        "the number of ranks": str(group.get_world_size() if group.is_initialized() else 1),
        "the number of backward passes": str(len(gathered.losses)),
        "autocast": gathered.autocast,
        "the limit for clipping gradients": gathered.clipping,
        "the number of parameters with gradients": str(learning),
    }
    if not gathered.start:
        passes["zero_grad, which clears the gradients,"] = gathered.clearing
    return passes


def step_of(
    optimizer: Any, gathered: Gathered, models: Models, live: LiveModules, results: Results
) -> Step:
    """Asks the device for all hashes, and synchronises once."""
    parameters = parameters_of(optimizer)
    learning = [p for p in parameters if p.grad is not None]
    gradients, weights = Request([p.grad for p in learning]), Request(parameters)
    names = {model: models.meet(model) for model in gathered.models}
    live.hash_all(results, names, parameters, weights)
    step = results.taken()
    unordered = {"start": gathered.start, "gradients": gradients, "weights": weights}
    for result, request in unordered.items():
        if request:
            setattr(step, result, request.hash_in_any_order)
            step.format_2[result] = request.hash
    if gathered.has_loader_calls:
        step.format_2["batch"] = ""
    step.loss = " ".join(repr(loss.item()) for loss in gathered.losses)
    step.passes, step.settings = _passes(gathered, len(learning)), settings_of(optimizer)
    add_context(step, gathered, models)
    if level() != "steps":
        # Gradients arise from the last layer to the first.
        labels = [f"the gradient of {n}" for n in models.names(gathered.models, learning)]
        pairs = [*zip(labels, gradients.texts, strict=True)][::-1]
        pairs += zip(models.names(gathered.models, parameters), weights.texts, strict=True)
        step.tensors = {name: hash_of([text]) for name, text in pairs}
    return step


def add_context(step: Step, gathered: Gathered, models: Models) -> None:
    step.modes, step.model = gathered.modes, models.description
    step.passes["--padding-invariant"] = "on" if SETTINGS.padding_invariant else "off"
    vars(step).update(describe())
    if IS_STOCK:
        step.about = {"the number of threads": str(torch.get_num_threads())}
    if IS_STOCK and torch.cuda.is_initialized():
        step.generators["CUDA's generator"] = hash_of([torch.cuda.get_rng_state().numpy()])
        step.seeds["CUDA's generator"] = str(torch.cuda.initial_seed())
