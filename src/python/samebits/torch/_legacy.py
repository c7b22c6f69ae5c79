# ruff: noqa
"""Turns the old registries into rows, while their modules are being converted."""

import importlib
import pkgutil
from functools import wraps

import torch

from . import _handlers
from ._gate import _Caller, _called_by, pytorchs_kernels
from ._rows import *  # noqa: F403

_TAKE_HALVES = """_log_softmax _log_softmax_backward_data _softmax _softmax_backward_data add addmm
    bmm convolution convolution_backward cos div dot exp gelu gelu_backward mean mm mul mv neg pow
    relu rsqrt rsub sigmoid sigmoid_backward silu silu_backward sin sqrt sub sum tanh tanh_backward
    threshold_backward"""
_KEEP_TYPES = """_amp_foreach_non_finite_check_and_unscale _index_put_impl _unique _unique2
    _unsafe_index_put _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d
    amax amin argmax argmin bernoulli cummax cummin index_copy index_put kthvalue median mode
    multinomial nanmedian rand rand_like round scatter sgn sort threshold topk uniform
    upsample_nearest1d upsample_nearest2d upsample_nearest3d"""
_NEED_ONE_TYPE = "addbmm addmm addmv baddbmm bmm convolution dot index_add mm mv scatter_add vdot"


def unseen():
    return pytorchs_kernels()


def formula(function):
    def run(*args, **kwargs):
        with _called_by(_Caller.HANDLER):
            return function(*args, **kwargs)

    return run


class _Handlers(dict):
    def __missing__(self, name):
        return formula(getattr(torch.ops.aten, name))


HANDLERS, OF_COMPLEX, OF_SPARSE, OF_NAMESPACES, COMPOSITES, KERNELS = (
    _Handlers(),
    {},
    {},
    {},
    {},
    {},
)
multiply, add = formula(lambda a, b: a * b), formula(lambda a, b: a + b)


def handles(*names):
    def register(handler):
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


def replaces(name):
    def register(function):
        COMPOSITES[name] = function
        return function

    return register


def _hidden(function):
    @wraps(function)
    def run(*args, **kwargs):
        with pytorchs_kernels():
            return function(*args, **kwargs)

    return run


def with_legacy_rows(new):
    for module in pkgutil.iter_modules(_handlers.__path__):
        importlib.import_module(f"{_handlers.__name__}.{module.name}")
    special = COMPLEX | SPARSE | OTHER_TYPES
    plain = {r.name for r in new if not r.takes & special and r.runner is not PYTORCH}
    rows = [r for r in new if not (r.runner is PYTORCH and r.name in plain | set(KERNELS))]
    exact = {r.name for r in new if r.runner is PYTORCH}
    for name, handler in HANDLERS.items():
        stem = name.removesuffix("_")
        takes = (
            AS_GIVEN
            if stem in _KEEP_TYPES.split()
            else HALVES
            if stem in _TAKE_HALVES.split()
            else FLOATS
        )
        takes |= ONE_TYPE if stem in _NEED_ONE_TYPE.split() else takes
        takes |= CPU_INTEGERS if name in ("sort", "topk") else takes
        if name not in plain:
            rows.append(Op(name, _hidden(handler), takes))
    rows += [Op(n, _hidden(h), EXACT) for n, h in KERNELS.items() if n in exact and n not in plain]
    for kind, registry in ((COMPLEX, OF_COMPLEX), (SPARSE, OF_SPARSE)):
        have = {r.name for r in new if kind in r.takes}
        rows += [Op(n, _hidden(h), kind) for n, h in registry.items() if n not in have]
    rows += [Op(n, Composite(f)) for n, f in COMPOSITES.items() if n not in plain]
    for space, route in OF_NAMESPACES.items():
        rows.append(
            Op(
                f"{space}::*",
                _hidden(lambda op, *a, route=route, **k: route(op)(*a, **k)),
                EVERYTHING,
            )
        )
    return rows
