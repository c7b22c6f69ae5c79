"""Records each op of a PyTorch program: its inputs, its outputs, and where it was called."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode, is_traceable_wrapper_subclass_type

from ..._nested import leaves
from ...errors import Error
from ..process.reporter import IS_STOCK, source_line
from ..traces.records import MAX_OPS, Op
from ..traces.tally import hash_of
from .fingerprints import Request, with_values

# These ops only move values, or leave memory undefined, and depend on the tensors' device.
_SKIPPED = """_has_compatible_shallow_copy_type
    _local_scalar_dense _pin_memory _to_copy _unsafe_view clone copy_ empty empty_like
    empty_permuted empty_strided is_pinned new_empty new_empty_strided resize_ set_""".split()  # noqa: SIM905
_NAMESPACES = "aten", "samebits", "torchvision"
_PLAIN = bool, int, float, complex, str, type(None), torch.dtype


class _Pending(NamedTuple):
    name: str
    inputs: Request
    numbers: str
    outputs: Request
    module: str
    source: str


def _tensors_in(values: object) -> list[Any]:
    found = (with_values(x) for _, x in leaves(values))
    return [x for x in found if x is not None]


def _numbers_in(values: object) -> str:
    return repr([x for _, x in leaves(values) if isinstance(x, _PLAIN)])


def _is_capturing() -> bool:
    """Says whether a graph is being captured, or shapes are being found, with fake tensors."""
    keys = torch._C._TorchDispatchModeKey
    return any(torch._C._get_dispatch_mode(key) for key in (keys.FAKE, keys.PROXY, keys.FUNCTIONAL))


def _generator_state(given: Any) -> list[Any]:
    with torch._C._DisableTorchDispatch():
        own = [(given or torch.default_generator).get_state()]
        uses_cuda = IS_STOCK and torch.cuda.is_initialized()
        return own + ([torch.cuda.get_rng_state()] if uses_cuda else [])


class OpRecorder(TorchDispatchMode):
    def __init__(self, module_path: Callable[[], str]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._module_path = module_path
        self._pending: list[_Pending] = []
        self._locations: dict[int, tuple[str, str]] = {}  # by the number of autograd's node
        self._paused: set[int] = set()  # threads
        self._process = os.getpid()
        self._has_started = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def start(self) -> None:
        self.__enter__()  # type: ignore[no-untyped-call]
        self._has_started = True

    def stop(self) -> None:
        if self._has_started:
            self.__exit__(None, None, None)  # type: ignore[no-untyped-call]

    def follow_this_process(self) -> None:
        """Starts recording in a forked process. A loader's worker never trains, so never gets
        here."""
        if self._process != os.getpid():
            self._process, self._pending = os.getpid(), []

    def _is_paused(self) -> bool:
        return threading.get_ident() in self._paused or os.getpid() != self._process

    @contextmanager
    def paused(self) -> Iterator[None]:
        before = threading.get_ident() in self._paused
        self._paused.add(threading.get_ident())
        try:
            yield
        finally:
            if not before:
                self._paused.discard(threading.get_ident())

    def _location(self) -> tuple[str, str]:
        """Returns an op's module and source line. A backward op gets those of its forward op."""
        node = torch._C._current_autograd_node()
        if node is not None and node._sequence_nr() in self._locations:
            module, source = self._locations[node._sequence_nr()]
            return f"the backward pass of {module or type(node).__name__}", source
        location = self._module_path(), source_line()
        self._locations.setdefault(torch.autograd._get_sequence_nr() - 1, location)
        return location

    def _record(self, name: str, inputs: object, outputs_of: Callable[[], object]) -> None:
        if len(self._pending) == MAX_OPS:
            raise Error(f"a step has more than the limit of {MAX_OPS:,} ops for --trace-level ops")
        with self.paused():
            before = Request(_tensors_in(inputs))
            after = Request(_tensors_in(outputs_of()))
        self._pending.append(_Pending(name, before, _numbers_in(inputs), after, *self._location()))

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, op._schema.name.partition("::")[2]
        if any(is_traceable_wrapper_subclass_type(kind) for kind in types):
            # A subclass such as DTensor then calls the ops on its parts, which come here again.
            return NotImplemented
        is_skipped = op.namespace not in _NAMESPACES or op.is_view or name in _SKIPPED
        if self._is_paused() or is_skipped or _is_capturing():
            with self.paused():
                return op(*args, **kwargs)
        parameters = op._schema.arguments
        given = dict(zip((p.name for p in parameters), args, strict=False)) | kwargs
        mutated = [p for p in parameters if p.alias_info and p.alias_info.is_write]
        is_random = torch.Tag.nondeterministic_seeded in op.tags
        # What these write over may be undefined.
        unread = {
            p.name for p in mutated if p.kwarg_only or is_random or name in ("fill_", "zero_")
        }
        inputs = [value for key, value in given.items() if key not in unread | {"pin_memory"}]
        inputs += _generator_state(given.get("generator")) if is_random else []
        results = []

        def outputs() -> list[Any]:
            results.append(op(*args, **kwargs))
            first, *others = _tensors_in([results, [given.get(p.name) for p in mutated]]) or [None]
            # Further outputs that are no floats can be workspaces, with undefined bytes.
            return [first, *(y for y in others if y.is_floating_point() and y is not first)]

        self._record(f"{op.namespace}.{name}", inputs, outputs)
        return results[0]

    def taken(self) -> list[Op]:
        """Returns the ops since the last call. Call read_all first."""
        pending, self._pending, self._locations = self._pending, [], {}
        return [
            Op(
                op.name,
                hash_of([op.numbers, *op.inputs.texts]),
                op.outputs.hash,
                op.module,
                op.source,
            )
            for op in pending
        ]
