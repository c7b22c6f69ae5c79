"""The samples with which PyTorch tests its own ops and modules, and what stock gives for them."""

import copy
import re
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_modules import module_db
from torch.utils._pytree import tree_leaves, tree_map

# Every sample of float32, and about so many of each other type.
OTHER_TYPES = {torch.int64: 3, torch.float64: 2, torch.bfloat16: 1}
MODULE_SAMPLES = 4
# Stock leaves ties in any order, is finite at some poles, convolves integers only on the cpu, and
# does not widen 16 bits for grids and matrices.
LEFT_OUT = {
    torch.int64: "topk|polygamma|conv",
    torch.bfloat16: "topk|sort|polygamma|grid_sample|matrix_exp",
}


def is_float32(x):
    return torch.is_tensor(x) and x.dtype == torch.float32


def copied(x, widens, device):
    if isinstance(x, torch.nn.Module):
        return copy.deepcopy(x).to(device, torch.float64 if widens else None)
    if not torch.is_tensor(x):
        return device if isinstance(x, str) and x == "cpu" else x
    y = x.detach().to(device, torch.float64 if widens and is_float32(x) else x.dtype, copy=True)
    return y.requires_grad_(x.requires_grad)


@dataclass
class Sample:
    dtype: torch.dtype
    call: tuple  # the function, its arguments and its keywords
    # PyTorch's own, which takes out what a result leaves open, such as an eigenvector's sign.
    settle: object = None
    with_gradients: bool = True
    stock: list = None

    def outcome(self, device="cpu", widens=False, watch=nullcontext):
        """The results, and then the gradients. They are computed inside the context `watch()`."""
        call = tree_map(lambda x: copied(x, widens, device), self.call)
        with watch():
            results = self._computed(*call)
        return [y.detach().cpu().resolve_conj() for y in results]

    def _computed(self, function, args, kwargs):
        owned = list(function.parameters()) if isinstance(function, torch.nn.Module) else []
        inputs = [x for x in tree_leaves((args, kwargs, owned)) if getattr(x, "requires_grad", 0)]
        results = function(*args, **kwargs)
        results = tree_leaves(self.settle(results) if self.settle else results)
        results = [torch.as_tensor(y) for y in results if isinstance(y, torch.Tensor | int | float)]
        tracked = [y for y in results if y.requires_grad]
        if tracked and inputs and self.with_gradients:
            upstream = [(torch.arange(y.numel()) % 3 - 1).view(y.shape).to(y) for y in tracked]
            results += torch.autograd.grad(tracked, inputs, upstream, materialize_grads=True)
        return results

    def run_stock(self):
        """Some ops lack a gradient for some samples."""
        try:
            self.stock = self.outcome()
        except Exception:
            self.with_gradients = False
            self.stock = self.outcome()


def spread(samples, count):
    samples = list(samples)
    return samples[:: max(1, len(samples) // count)][:count]


def op_samples(op):
    for dtype in (torch.float32, *OTHER_TYPES):
        if dtype in op.supported_dtypes("cpu") and not re.search(
            LEFT_OUT.get(dtype, "^$"), op.name
        ):
            tracked = op.supports_autograd and dtype.is_floating_point
            samples = op.sample_inputs_func(op, "cpu", dtype, tracked)
            for s in spread(samples, OTHER_TYPES[dtype]) if dtype in OTHER_TYPES else samples:
                yield Sample(dtype, (op.op, (s.input, *s.args), s.kwargs), s.output_process_fn_grad)


def module_samples(info):
    for training in (False, True) if info.train_and_eval_differ else (False,):
        samples = info.module_inputs_func(info, "cpu", torch.float32, True, training)
        for s in spread(samples, MODULE_SAMPLES):
            module = info.module_cls(*s.constructor_input.args, **s.constructor_input.kwargs)
            call = module.train(training), s.forward_input.args, s.forward_input.kwargs
            yield Sample(torch.float32, call)


def stock_catalogue(pattern):
    """By name, which for a module starts with "nn." and a capital."""
    catalogue = defaultdict(list)
    sources = [
        (op.full_name, op_samples(op)) for op in op_db if "jiterator" not in op.name
    ]  # CUDA only
    sources += [(info.name, module_samples(info)) for info in module_db if "Lazy" not in info.name]
    for name, samples in sources:
        torch.manual_seed(0)
        for sample in list(samples) if re.search(pattern, name) else ():
            try:
                sample.run_stock()
            except Exception:
                if sample.dtype is not torch.float32:
                    continue
            catalogue[name].append(sample)
    return catalogue
