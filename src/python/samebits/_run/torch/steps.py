"""Turns samebits on in a PyTorch program, and follows its forward passes, losses and steps."""

import multiprocessing
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch.jit._builtins import _register_builtin
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)
from torch.utils.data import dataloader, get_worker_info

from ..._context import CONTEXT
from ..._nested import leaves
from ..._patching import patch, wrap
from ...errors import Error
from ...torch import _background, enable
from ...torch._digests import local_part
from ...torch._gate import zero_allocations
from ..process import machine
from ..process.channel import OPTIONS
from ..process.generators import watch_torch
from ..process.reporter import IS_STOCK, REPORTER, finaliser, level, may_be_terminated
from ..traces.records import Step
from ..traces.resumption import SAVED
from . import files, pins
from .digest import RecentTraining
from .fingerprints import Request
from .models import Models, parameters_of, unwrapped
from .ops import OpRecorder
from .record import Gathered, add_context, step_of
from .results import MAX_PENDING, Results
from .state import GlobalTensors, LiveModules, leaves_of_graph, own_tensors


class _Calls(threading.local):
    def __init__(self) -> None:
        self.modules: list[Any] = []  # that are running, and None for a backward pass
        self.is_in_a_loader = False


def _may_compute() -> bool:
    """Returns False within an op or under a tracer, whose recording would take the work in."""
    frames = traceback.walk_stack(sys._getframe())
    is_dispatching = any(frame.f_code.co_name == "__torch_dispatch__" for frame, _ in frames)
    own_modes = int(level() == "ops")
    has_tracer = torch.jit.is_tracing() or torch._C._len_torch_dispatch_stack() > own_modes
    return not (is_dispatching or has_tracer or CONTEXT.lock.is_held_by_this_thread())


class Follower:
    def __init__(self) -> None:
        self.models, self.calls, self.live = Models(), _Calls(), LiveModules()
        self.ops = OpRecorder(self._module_path)
        self.variables = GlobalTensors()
        self._process = os.getpid()
        self._restarts = 0
        self._forget()
        os.register_at_fork(after_in_child=self._forget)

    def restart(self) -> None:
        self.ops.stop()
        self.models, self.live, self.variables = Models(), LiveModules(), GlobalTensors()
        self.ops = OpRecorder(self._module_path)
        self._restarts += 1
        self._forget()
        if OPTIONS["is_in_a_block"]:
            pins.number_parameters_anew()
            with self._hashing():
                self.live.add_existing()
        if level() == "ops":
            self.ops.start()

    def _forget(self) -> None:
        self.now, self.results, self.recent = Gathered(), Results(), RecentTraining()
        self.unowned: list[Any] = []  # what the last backward pass reached, before any step
        self.has_worked = False

    def _module_path(self) -> str:
        paths = (self.models.paths.get(m) for m in reversed(self.calls.modules) if m is not None)
        return next(filter(None, paths), "")

    @contextmanager
    def _hashing(self) -> Iterator[None]:
        with CONTEXT.lock, self.ops.paused(), torch._C._DisableTorchDispatch():
            yield

    def _is_loading(self) -> bool:
        """What a loader does shows in its batches, and must not count for its number of workers."""
        return self.calls.is_in_a_loader or get_worker_info() is not None

    def _records(self) -> bool:
        """Returns whether what happens now is a result of the run."""
        if self._is_loading() or torch.jit.is_tracing() or not REPORTER.is_recording:
            return False
        REPORTER.note_rank()
        self.has_worked = True
        return True

    def _report_early(self) -> None:
        if may_be_terminated():
            with self._hashing():
                REPORTER.send_closing(self.results.taken(keeps_batch=True))

    def load(self, original: Callable[..., Any], iterator: Any) -> Any:
        before, self.calls.is_in_a_loader = self.calls.is_in_a_loader, True
        try:
            return original(iterator)
        finally:
            self.calls.is_in_a_loader = before

    def create(self, original: Callable[..., Any], module: Any, *args: Any, **kwargs: Any) -> None:
        original(module, *args, **kwargs)
        if REPORTER.is_recording and not self._is_loading():
            self.live.add(module)

    def delete(self, module: Any) -> None:
        """Finalises a module. The garbage collector can run this within an op, and then the
        module's tensors wait for the next call of a model."""
        if not (self.live.has(module) or self.recent.has(module)):
            return
        # The program may hold the lock while it waits for the thread of the collectives.
        may_lock = not _background.is_this_thread()
        may_compute = may_lock and _may_compute()
        is_recorded = REPORTER.is_recording and get_worker_info() is None
        try:
            with self._hashing() if may_lock else nullcontext():
                self.recent.retire(module, to_host=may_compute)
                self.live.retire(module, is_recorded)
                if may_compute:
                    self.live.hash_the_retired(self.results)
        except Error as error:  # which Python would only print
            REPORTER.fail(str(error))

    def _note_autocast(self) -> None:
        for device in ("cpu", "cuda"):
            if torch.is_autocast_enabled(device):
                self.now.autocast = str(torch.get_autocast_dtype(device))

    def _is_a_transform(self, model: Any) -> bool:
        """A thread that prepares batches runs ahead by an amount that varies."""
        if self._is_loading():
            return True
        is_main = threading.current_thread() is threading.main_thread()
        return not is_main and not any(own_tensors(module) for module in model.modules())

    def _note_call(self, model: Any, args: Any, kwargs: Any) -> str | None:
        """Returns the model's name if its outputs are to be recorded."""
        if self._is_a_transform(model):
            self.now.has_loader_calls |= torch.is_grad_enabled()
            return None
        if torch.is_grad_enabled():
            self.now.models[model] = None
        if not self._records():
            return None
        name = self.models.meet(model)
        if level() == "ops" and any(p.requires_grad for p in model.parameters()):
            self.ops.follow_this_process()
        if level() and (torch.is_grad_enabled() or not self.now.models):
            self.now.modes.update(self.models.modes(model))
        with self._hashing():
            self.live.hash_the_retired(self.results)
            self.results.add_inputs(model, name, args, kwargs)
        return name

    def call(self, original: Callable[..., Any], module: Any, /, *args: Any, **kwargs: Any) -> Any:
        running, name = self.calls.modules, None
        if not running:
            name = self._note_call(unwrapped(module), args, kwargs)
        elif level() and len(running) <= 2 and torch.is_grad_enabled():
            self._note_autocast()  # a trainer may turn it on within the model's call
        running.append(module)
        try:
            outputs = original(module, *args, **kwargs)
        finally:
            running.pop()
        if name:
            with self._hashing():
                self.results.add_outputs(name, outputs)
            self._report_early()
        return outputs

    def _note_losses(self, roots: list[Any]) -> None:
        with self._hashing():
            if len(self.now.losses) >= MAX_PENDING:
                self.results.add_outputs("the losses", self.now.losses)
                self.now.losses = []
            self.now.losses += [local_part(x).detach() for x in roots if x.numel() == 1]

    def _note_leaves(self, tensors: list[Any]) -> None:
        """Weights that are updated by hand need not belong to a module."""
        owned = self.live.ids_of_tensors()
        self.unowned = [x for x in tensors if id(x) not in owned]

    def backward(
        self, original: Callable[..., Any], tensors: Any, *args: Any, **kwargs: Any
    ) -> Any:
        if not self.calls.modules and self._records():
            roots = [x for _, x in leaves(tensors) if torch.is_tensor(x)]
            self._note_losses(roots)
            if not REPORTER.has_trained:
                self._note_leaves(leaves_of_graph(roots))
        self.calls.modules.append(None)
        try:
            return original(tensors, *args, **kwargs)
        finally:
            self.calls.modules.pop()

    def grad(self, original: Any, outputs: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(inputs, Iterator):
            inputs = tuple(inputs)
        if not self.calls.modules and not REPORTER.has_trained and self._records():
            self._note_leaves([x for _, x in leaves(inputs) if torch.is_tensor(x) and x.is_leaf])
        return original(outputs, inputs, *args, **kwargs)

    def sample(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """The last token that a model generates enters no further call."""
        samples = original(*args, **kwargs)
        if not self.calls.modules and self._records():
            with self._hashing():
                self.results.add_outputs("multinomial", samples)
        return samples

    def file(self, use: str, name: str, tensors_of: Callable[[], list[tuple[str, Any]]]) -> None:
        """Only a file that is loaded before the first step can be the checkpoint of a run."""
        is_relevant = use == SAVED or (level() and not REPORTER.has_trained)
        if is_relevant and self._records():
            with self._hashing():
                self.results.add_file(use, name, tensors_of())
            self._report_early()

    def clip(self, original: Callable[..., Any], parameters: Any, *args: Any, **kwargs: Any) -> Any:
        self.now.clipping = str(next(iter([*args, *kwargs.values()]), None))
        return original(parameters, *args, **kwargs)

    def clear(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self.now.clearing = "done"
        return original(*args, **kwargs)

    def before_step(self, optimizer: Any, *call: object) -> None:
        if level() and getattr(optimizer, "_samebits_restarts", None) != self._restarts:
            optimizer._samebits_restarts = self._restarts
            with self._hashing():
                self.now.start = Request(parameters_of(optimizer))

    def after_step(self, optimizer: Any, *call: object) -> None:
        """A closure computes the gradients within the step, so they are taken only now."""
        # A subclass's step may call another. A count of calls would go wrong at an exception.
        callers = [frame.f_code for frame, _ in traceback.walk_stack(sys._getframe(1))]
        if callers[0] in callers[1:]:
            return
        gathered, self.now, self.unowned = self.now, Gathered(), []
        REPORTER.note_rank()
        REPORTER.has_trained = self.has_worked = True
        with self._hashing():
            self.recent.add_step(list(gathered.models), parameters_of(optimizer))
        if not level():
            self.results, self.live = Results(), LiveModules()
            return
        with self._hashing():
            step = step_of(optimizer, gathered, self.models, self.live, self.results)
        step.ops = self.ops.taken()
        REPORTER.send(step)

    def _closing(self) -> Step:
        if not REPORTER.has_trained:
            # A script of plain tensor operations may have only its variables to show.
            self.unowned += self.variables.new()
        if self.now.losses:
            self.results.add_outputs("the losses", self.now.losses)
        self.results.add_unowned(self.unowned)
        if self.has_worked or self.unowned:
            self.live.hash_all(self.results, {}, [], Request([]))
        closing = self.results.taken()
        add_context(closing, self.now, self.models)
        closing.ops = self.ops.taken()
        return closing

    def close(self) -> None:
        is_child = self._process != os.getpid() or multiprocessing.parent_process() is not None
        is_helper = (is_child and not self.has_worked) or self._is_loading() or may_be_terminated()
        with self._hashing():
            if not is_helper and (level() or not REPORTER.has_trained):
                REPORTER.send_closing(self._closing())
            if self.recent.has_steps:
                REPORTER.send_digest(self.recent.digest())
        self.live, self.recent = LiveModules(), RecentTraining()


def _follow_modules(follower: Follower) -> None:
    wrap(torch.nn.Module, "__call__", follower.call)
    for name in ("__init__", "__setstate__"):  # a copy gets only the second
        wrap(torch.nn.Module, name, follower.create)
    patch(torch.nn.Module, __del__=finaliser(follower.delete))
    wrap(dataloader._BaseDataLoaderIter, "__next__", follower.load)


def install() -> None:
    if not IS_STOCK:
        enable(cuda=True, padding_invariant=OPTIONS["padding_invariant"])
        zero_allocations()
        machine.record_gpu()
    pins.pin_the_order_of_sets()
    watch_torch()
    follower = Follower()
    REPORTER.join(follower.restart, follower.close)
    _follow_modules(follower)
    files.follow_torch(follower.file)
    wrap(torch.autograd, "backward", follower.backward)
    wrap(torch.autograd, "grad", follower.grad)
    for sampler in (torch, torch.Tensor):
        wrap(sampler, "multinomial", follower.sample)
    _register_builtin(torch.multinomial, "aten::multinomial")  # TorchScript knows it by identity
    register_optimizer_step_pre_hook(follower.before_step)
    register_optimizer_step_post_hook(follower.after_step)
    for name in ("clip_grad_norm_", "clip_grad_value_", "clip_grads_with_norm_"):
        wrap(torch.nn.utils, name, follower.clip)
    for owner in (torch.nn.Module, torch.optim.Optimizer):
        wrap(owner, "zero_grad", follower.clear)
    if level() == "ops":
        follower.ops.start()
