"""Further questions about PyTorch's samples: at NaN and infinity, with `out=`, and for second and
forward derivatives. Each variant is a Sample whose function asks the question."""

from dataclasses import replace
from functools import partial

import torch
from torch.autograd import forward_ad
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map, tree_unflatten
from torch_samples import Sample, is_float32, spread

SAMPLES = 2  # of each op, for each question
MOST_ELEMENTS = 2000


def pattern(like, period):
    """Small integers of both signs, which no arithmetic has to compute."""
    return (torch.arange(like.numel()) % period - 1).view(like.shape).to(like)


def called(sample, ask):
    """The sample with ask(settle, function, *args, **kwargs) in place of its function."""
    function, args, kwargs = sample.call
    return Sample(sample.dtype, (ask, (sample.settle, function, *args), kwargs), None, False)


def float_results(settle, function, *args, **kwargs):
    results = function(*args, **kwargs)
    results = tree_leaves(settle(results) if settle else results)
    return [y for y in results if torch.is_tensor(y) and y.is_floating_point()]


def with_special_value(sample, value, operand):
    """The value takes the place of one element of that float operand."""
    leaves, layout = tree_flatten(sample.call)
    floats = [i for i, x in enumerate(leaves) if is_float32(x) and x.layout is torch.strided]
    if operand >= len(floats) or not (x := leaves[floats[operand]]).numel():
        return None
    changed = x.detach().clone(memory_format=torch.contiguous_format)
    changed.view(-1)[x.numel() // 2] = value
    leaves[floats[operand]] = changed.requires_grad_(x.requires_grad)
    return replace(sample, call=tree_unflatten(leaves, layout), stock=None)


def into_out(dtype, settle, function, *args, **kwargs):
    """With a type, the first output has it, and is empty until the op resizes it."""
    args, kwargs = tree_map(lambda x: x.detach() if torch.is_tensor(x) else x, (args, kwargs))
    outputs, layout = tree_flatten(function(*args, **kwargs))
    outputs = [torch.full_like(y, 77) for y in outputs]
    if dtype:
        outputs[0] = outputs[0].new_empty(0, dtype=dtype)
    out = outputs[0] if layout.is_leaf() else tuple(outputs)
    function(*args, **kwargs, out=out)
    return settle(out) if settle else out


def second_derivative(settle, function, *args, **kwargs):
    """A Hessian-vector product, and the derivative with respect to the upstream gradient."""
    owned = list(function.parameters()) if isinstance(function, torch.nn.Module) else []
    inputs = [x for x in tree_leaves((args, kwargs, owned)) if getattr(x, "requires_grad", False)]
    results = [y for y in float_results(settle, function, *args, **kwargs) if y.requires_grad]
    upstream = [pattern(y, 3).requires_grad_() for y in results]
    firsts = torch.autograd.grad(results, inputs, upstream, create_graph=True, allow_unused=True)
    # The inputs keep the graph alive, as in a real loss, so that a lost term is a wrong value.
    terms = [(dx * pattern(dx, 4)).sum() for dx in firsts if dx is not None]
    total = sum(terms) + sum(x.sum() for x in inputs)
    return torch.autograd.grad(total, inputs + upstream, materialize_grads=True)


def forward_derivative(settle, function, *args, **kwargs):
    def dual(x):
        is_input = getattr(x, "requires_grad", False)
        return forward_ad.make_dual(x.detach(), pattern(x, 4)) if is_input else x

    with forward_ad.dual_level():
        args, kwargs = tree_map(dual, (args, kwargs))
        pairs = map(forward_ad.unpack_dual, float_results(settle, function, *args, **kwargs))
        return [torch.zeros_like(y) if dy is None else dy.clone() for y, dy in pairs]


def passes_gradgradcheck(settle, function, *args, **kwargs):
    leaves, layout = tree_flatten((args, kwargs))

    def of_leaves(*given):
        args, kwargs = tree_unflatten(given, layout)
        results = float_results(settle, function, *args, **kwargs)
        return tuple(y for y in results if y.dtype is torch.float64)

    options = {"fast_mode": True, "check_undefined_grad": False}
    return torch.autograd.gradgradcheck(of_leaves, leaves, **options)


def variants_of(samples, special_values):
    """Pairs of a question and a sample, without those that stock PyTorch cannot answer."""

    def chosen(dtype, count=SAMPLES):
        def size(sample):
            return sum(x.numel() for x in tree_leaves(sample.call) if torch.is_tensor(x))

        usable = [s for s in samples if s.dtype is dtype and s.stock and size(s) <= MOST_ELEMENTS]
        return spread([s for s in usable if size(s) > 2] or usable, count)

    found = []
    for sample in chosen(torch.float32):
        for value in special_values:
            found += [(str(value), with_special_value(sample, value, i)) for i in range(2)]
        found += [("out", called(sample, partial(into_out, t))) for t in (None, torch.float64)]
        found.append(("second", called(sample, second_derivative)))
        found.append(("forward", called(sample, forward_derivative)))
    for sample in chosen(torch.int64, 1):
        as_bools = replace(sample, call=tree_map(as_bool, sample.call))
        found += [("out", called(s, partial(into_out, torch.float32))) for s in (sample, as_bools)]
    for sample in chosen(torch.float64, 1):
        found.append(("gradgradcheck", called(sample, passes_gradgradcheck)))
    return [(question, s) for question, s in found if s and is_answered(s)]


def as_bool(x):
    return x > 0 if torch.is_tensor(x) and x.dtype is torch.int64 else x


def is_answered(sample):
    try:
        torch.manual_seed(0)
        sample.stock = sample.outcome()
    except Exception:
        return False
    return True
