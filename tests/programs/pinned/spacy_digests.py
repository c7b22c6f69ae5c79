"""Prints the name of each of spaCy's optimisers, the digest of its weights, and of its state."""

from functools import partial

from thinc.api import SGD, Adam, warmup_linear

import samebits.spacy

from .inputs import digest, real, small

SHAPES = [(19, 67), (301,), (3, 2, 5)]
STEPS = 7
VARIANTS = {
    "default": {},
    "bare": {"L2": 0.0, "grad_clip": 0.0, "use_averages": False},
    "decay": {"L2": 0.03, "L2_is_weight_decay": True, "grad_clip": 0.0},
    "penalty": {"L2": 0.03, "L2_is_weight_decay": False, "grad_clip": 0.0},
    "penalty/clipped": {"L2": 0.03, "L2_is_weight_decay": False, "grad_clip": 0.3},
    # The norms of the three gradients lie on both sides of this limit.
    "partly-clipped": {"L2": 0.03, "grad_clip": 30.0},
}
CASES = {
    f"{kind.__name__}/{variant}": partial(kind, 0.03, **options)
    for kind in (Adam, SGD)
    for variant, options in VARIANTS.items()
}
CASES["Adam/tuned"] = partial(Adam, 0.03, beta1=0.7, beta2=0.93, eps=0.003)
CASES["Adam/schedule"] = lambda: Adam(warmup_linear(0.03, 3, 10), L2=0.03)


def line(name, make, **options):
    optimizer, history = make(), []
    weights = [small(*shape).array(f"{name} weights {i}") for i, shape in enumerate(SHAPES)]
    for step in range(STEPS):
        for i, shape in enumerate(SHAPES):
            gradient = real(*shape).array(f"{name} gradient {step} {i}")
            weights[i], gradient = optimizer((i, "W"), weights[i], gradient, **options)
            history += [weights[i].copy(), gradient]
        optimizer.step_schedules()
    tables = optimizer.mom1, optimizer.mom2, optimizer.averages or {}
    state = [table[key].ravel() for table in tables for key in sorted(table)]
    return f"{name} {digest(history)} {digest(state) if state else '-'}"


def main():
    samebits.spacy.enable()
    lines = [line(name, make) for name, make in CASES.items()]
    for name in ("Adam/decay", "SGD/decay"):
        lines.append(line(f"{name}/scaled-rate", CASES[name], lr_scale=0.7))
    print("\n".join(sorted(lines)))


if __name__ == "__main__":
    main()
