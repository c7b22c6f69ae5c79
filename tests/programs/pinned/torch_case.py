"""How a PyTorch case is declared and run. This and the cases use only PyTorch's public API."""

from functools import partial

import torch

from .inputs import constant, positive, real, small

# By name: functions of a device, which return the list of results and the list of gradients.
CASES = {}
# Ends the name of a case whose op older versions lack.
NEWEST_ONLY = "/newest"


def register(name, run):
    assert name not in CASES and " " not in name, name
    CASES[name] = run


def tensor(value, seed, device):
    return torch.from_numpy(value.array(seed)).to(device).requires_grad_(value.has_gradient)


def flattened(results):
    if isinstance(results, list | tuple):
        return [y for part in results for y in flattened(part)]
    return [] if results is None else [torch.as_tensor(results)]


def _run(name, function, inputs, device, parameters=()):
    tensors = [tensor(value, f"{name} input {i}", device) for i, value in enumerate(inputs)]
    torch.manual_seed(60)
    results = flattened(function(*tensors))
    tracked = [y for y in results if y.requires_grad]
    leaves = [x for x in (*tensors, *parameters) if x.requires_grad]
    if not tracked:
        return results, []
    upstream = [
        tensor(constant(real(*y.shape)), f"{name} upstream {i}", device).to(y.dtype)
        for i, y in enumerate(tracked)
    ]
    return results, torch.autograd.grad(tracked, leaves, upstream, materialize_grads=True)


def case(name, function, *inputs, **options):
    """The results of function(*inputs, **options), and the gradients of its inputs."""
    register(name, partial(_run, name, partial(function, **options), inputs))


def forms(name, *inputs, **options):
    """The op that begins the name as a function, in place, and with out=."""
    op = name.split("/")[0]

    def in_place(x, *others):
        return getattr(x.clone(), f"{op}_")(*others, **options)

    def into(x, *others):
        return getattr(torch, op)(x, *others, **options, out=x.new_empty(0))

    case(name, getattr(torch, op), *inputs, **options)
    case(f"{name}/in-place", in_place, *inputs)
    case(f"{name}/out", into, *map(constant, inputs))


def filled(module, name, device):
    """The module on the device, with every float of its state made from the name."""
    state = module.to(device).state_dict()
    for key, value in state.items():
        if value.is_floating_point():
            kind = positive if key.endswith("running_var") else small
            state[key] = tensor(constant(kind(*value.shape)), f"{name} {key}", device)
    module.load_state_dict(state)
    return module


def layer(name, make, *inputs, call=lambda module, *tensors: module(*tensors)):
    """As a case of the module that `make` returns, with its buffers and parameters' gradients."""

    def run(device):
        module = filled(make(), name, device)
        function = partial(call, module)
        results, gradients = _run(name, function, inputs, device, list(module.parameters()))
        return [*results, *module.buffers()], gradients

    register(name, run)
