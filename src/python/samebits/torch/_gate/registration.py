"""Gives the gate its table, and puts it into PyTorch's dispatcher."""

import ctypes
import os
import threading
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, wraps

import torch

from ..._context import CONTEXT
from ..._helper import socket_to_helper
from ..._library import NATIVE, address_of
from ..._placement import PLACEMENT
from ...errors import ArgumentError
from .._background import deliver_into
from .._device import NAME
from .._refusals import Unsupported, refusal
from .._rows import COMPLEX, OTHER_TYPES, PARTS, SPARSE, C, Composite, Handler, Op, Takes
from . import requests, sparse_indices
from .build import library

# The gate calls Python at this key, which no tensor has.
_PYTHON_KEY = "PrivateUse3"
_DERIVATIVES_KEY = "AutogradPrivateUse3"
_TRANSFORMS_KEY = "FuncTorchDynamicLayerFrontMode"
_OWN_KINDS = COMPLEX | SPARSE | OTHER_TYPES
_libraries: dict[str, torch.library.Library] = {}  # by namespace; registrations end with them
_rows: dict[str, list[Op]] = defaultdict(list)  # by the op's full name
_at_autograd: dict[str, Handler] = {}  # by overload, the latest kernel, which takes the keys first
_prepared: set[tuple[str, str]] = set()
_preparing = threading.Lock()


def implementations(namespace: str = "aten") -> torch.library.Library:
    """Returns a library that may replace kernels and define ops, and that lasts."""
    if namespace not in _libraries:
        _libraries[namespace] = torch.library.Library(namespace, "FRAGMENT")
    return _libraries[namespace]


@contextmanager
def overriding() -> Iterator[None]:
    """PyTorch warns of the first kernel that is replaced."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        yield


def overload(name: str, form: str = "") -> requests.Overload:
    namespace, _, stem = name.partition("::")
    op: requests.Overload = getattr(getattr(getattr(torch.ops, namespace), stem), form or "default")
    return op


def _prepare(name: str, form: str) -> None:
    """Registers the kernel through which the gate reaches Python for this op."""
    namespace = name.partition("::")[0]
    names = [key for key in (name, name.removesuffix("_")) if key in _rows]
    names += [key for key in _rows if key.endswith("*") and name.startswith(key[:-1])]
    with _preparing:
        if (name, form) not in _prepared:
            op = overload(name, form)
            kernel = requests.Kernel(op, _rows[names[0]] if names else [])
            implementations(namespace).impl(op, kernel, _PYTHON_KEY)
            _prepared.add((name, form))


def _wait_for_context(is_on_device: bool) -> int:
    """Returns the address of the open context once it is free, or 0 in a forked process."""
    if CONTEXT.is_forked:
        return 0
    with CONTEXT.lock:
        return address_of(PLACEMENT.context_for(is_on_device).handle)


def _refuse_cast(result: torch.dtype, target: torch.dtype) -> None:
    raise ArgumentError(f"a result in {result} can't be cast to the output's type, {target}")


def _define_services() -> None:
    services: dict[str, Handler] = {
        "prepare(str name, str overload) -> ()": _prepare,
        "wait_for_context(bool is_on_device) -> int": _wait_for_context,
        "helper_socket() -> int": socket_to_helper,
        "deliver_into(Tensor x) -> ()": deliver_into,
        "refuse_cast(ScalarType result, ScalarType target) -> ()": _refuse_cast,
        "check_sparse(Tensor x) -> ()": sparse_indices.check,
    }
    own = implementations("samebits_gate")
    for schema, function in services.items():
        own.impl(own.define(schema), function, "CompositeExplicitAutograd")


def _share_operands(a: Op, b: Op) -> bool:
    """A row that names none of the other kinds is for dense, real tensors."""
    first, second = a.takes & _OWN_KINDS, b.takes & _OWN_KINDS
    return first == second or bool(first & second)


def _add_rule(name: str, rows: Sequence[Op]) -> None:
    words, c_handler = [], ctypes.c_void_p()
    for row in rows:
        words += [str(flag.name) for flag in Takes if flag in row.takes]
        if row.runner is C:
            symbol = f"sb_handler_{row.full_name.partition('::')[2]}"
            c_handler.value = ctypes.addressof(ctypes.c_char.in_dll(NATIVE, symbol))
        elif not callable(row.runner):
            words.append(getattr(row.runner, "name", ""))
        elif not row.takes & _OWN_KINDS:
            words.append("PYTHON")
    library().sb_gate_add_rule(name.encode(), c_handler, " ".join(words).encode())


def _register_composite(name: str, composite: Composite) -> None:
    function = composite.function

    @wraps(function)
    def run(*args: object, **kwargs: object) -> object:
        try:
            return function(*args, **kwargs)
        except Unsupported as reason:
            raise refusal(name.replace("::", "."), reason) from None

    # Under inference_mode there is no autograd, and the op arrives at its backend. Exporters never
    # break up an op that has a kernel of its own there.
    keys = ["AutogradCPU", "AutogradPrivateUse1"]
    keys += ["CompositeImplicitAutograd"] if composite.decomposes else ["CPU", "PrivateUse1"]
    if composite.decomposes:
        stem, _, form = name.partition(".")
        overload(stem, form).py_kernels[torch._C.DispatchKey.CompositeImplicitAutograd] = run
    # For a few ops, such as dropout, torch.func has a formula of its own, which varies by device.
    if name in torch._C._dispatch_get_registrations_for_dispatch_key(_TRANSFORMS_KEY):
        keys.append(_TRANSFORMS_KEY)
    if composite.serves_vmap:
        keys.append("FuncTorchBatched")
    for key in keys:
        implementations(name.partition("::")[0]).impl(name, run, key)


def around_autograd(name: str, around: Handler) -> None:
    """Makes a call of an overload of aten, as autograd gets it, one of `around(original, ...)`."""
    if name not in _at_autograd:
        _at_autograd[name] = torch.library.get_kernel(f"aten::{name}", "AutogradCPU").call_boxed
    inner = _at_autograd[name]

    def run(keys: torch._C.DispatchKeySet, *args: object, **kwargs: object) -> object:
        return around(partial(inner, keys), *args, **kwargs)

    _at_autograd[name] = run
    with overriding():
        for key in ("AutogradCPU", "AutogradPrivateUse1"):
            implementations().impl(name, run, key, with_keyset=True, allow_override=True)


def for_further_derivatives(name: str, function: Handler, *, also_if_tracked: bool = True) -> None:
    """Gives the function those calls of an op of aten in which an operand has a tangent, and those
    that autograd would record. All others keep PyTorch's kernel, and run no Python."""
    implementations().impl(name, function, _DERIVATIVES_KEY)
    library().sb_gate_divert_derivatives(f"aten::{name}".encode(), also_if_tracked)


def _keep_rms_norm_whole() -> None:
    """Only CUDA has a kernel for this op, so its parts would come to the gate. With a kernel for
    the cpu it comes whole."""
    op = overload("aten::_fused_rms_norm")
    in_parts = partial(op._op_dk, torch._C.DispatchKey.CompositeImplicitAutograd)
    implementations().impl(op, in_parts, "CPU")


def _keep_whole_on_the_device() -> None:
    """PyTorch would break up for the device some ops that it keeps whole on the cpu, and the parts
    round otherwise. Any kernel for the device prevents that."""
    registered = torch._C._dispatch_get_registrations_for_dispatch_key
    both = set(registered("CPU")) & set(registered("CompositeImplicitAutograd"))
    for whole_name in both - set(registered("PrivateUse1")):
        if whole_name.startswith("aten::"):
            name, _, form = whole_name.partition(".")
            op = overload(name, form)
            implementations().impl(op, partial(requests.run_leftover, op), "PrivateUse1")


def install(table: Sequence[Op]) -> None:
    gate = library()
    _define_services()
    for row in table:
        if isinstance(row.runner, Composite):
            name, _, form = row.full_name.partition(".")
            _rows[f"{name}.{form}"].append(Op(name, PARTS))
        else:
            _rows[row.full_name].append(row)
    for name, rows in _rows.items():
        # An in-place form keeps the plain one's rows for the kinds of operand that it lacks.
        for row in _rows.get(name[:-1], []) if name.endswith("_") else []:
            if not any(_share_operands(own, row) for own in rows):
                rows.append(row)
        _add_rule(name, rows)
    torch.utils.rename_privateuse1_backend(NAME)
    _keep_rms_norm_whole()
    gate.sb_gate_install()
    os.register_at_fork(after_in_child=gate.sb_gate_forget_context)
    PLACEMENT.on_change = gate.sb_gate_forget_placement
    with overriding():
        for row in table:
            if isinstance(row.runner, Composite):
                _register_composite(row.full_name, row.runner)
        _keep_whole_on_the_device()
