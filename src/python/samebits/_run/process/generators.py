"""Seeds the program's generators, and describes their states.

Every process loads this before its first line, so it imports only the standard library.
"""

import itertools
import os
import random
import sys
import sysconfig
import zlib
from array import array
from collections import Counter
from collections.abc import Callable
from functools import cache, partial, wraps
from types import FrameType
from typing import Any, NamedTuple

from .cells import is_a_cell
from .channel import OPTIONS

_OWN_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
UNKNOWN_SEED = ""  # of a generator that the user seeded before samebits started
TORCH_POSITION, TORCH_WORDS = slice(16, 24), slice(24, 24 + 624 * 8)  # in its state's bytes


class Access(NamedTuple):
    """Has a library's own functions for its global generator."""

    seed: Callable[[int], object]
    get_state: Callable[[], Any]
    set_state: Callable[[Any], object]


class _Mark(NamedTuple):
    """Has all that is known of a generator where the blocks of a live kernel start."""

    state: Any
    seeds: list[str]
    default_seed: int
    first_state: str


class Watched:
    """Seeds and follows a library's global generator. `state` gives a checksum of its words, and
    the index of the next one. With an `earlier_seed`, which is the user's, it stays as it is."""

    def __init__(
        self, owner: str, state: Callable[[], str], access: Access, earlier_seed: str | None = None
    ) -> None:
        self.name, self.state, self._access = f"{owner}'s generator", state, access
        self.default_seed: int = OPTIONS["seed"]
        self.first_state = ""
        self.seeds = [] if earlier_seed is None else [earlier_seed]  # the program's first and last
        self.mark: _Mark | None = None
        if not self.seeds:
            self.seed_by_default()
        if OPTIONS["is_in_a_block"]:
            self._set_mark()
        WATCHED.append(self)

    def seed_by_default(self) -> None:
        self.default_seed, self.seeds = OPTIONS["seed"], []
        self._access.seed(self.default_seed)
        self.first_state = self.state()

    def _set_mark(self) -> _Mark:
        state = self._access.get_state()
        self.mark = _Mark(state, list(self.seeds), self.default_seed, self.first_state)
        return self.mark

    def rewind(self) -> None:
        mark = self.mark or self._set_mark()
        self._access.set_state(mark.state)
        self.seeds, self.default_seed = list(mark.seeds), mark.default_seed
        self.first_state = mark.first_state
        if not self.seeds and self.default_seed != OPTIONS["seed"]:
            self.seed_by_default()

    def seeding(self, original: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(original)
        def seed(*args: Any, **kwargs: Any) -> Any:
            given = next(iter([*args, *kwargs.values()]), None)
            result = original(*args, **kwargs)
            if given is not None:
                # A model is often made between a script's seed and its trainer's.
                self.seeds[1:] = ["a text" if isinstance(given, str | bytes) else str(given)[:80]]
                self.mark = self.mark if OPTIONS["is_in_a_block"] else None
            return result

        return seed


WATCHED: list[Watched] = []
_requests: Counter[str] = Counter()  # for entropy, by file
_marked_requests: list[Counter[str]] = []  # those before a live kernel's first block
_lineage: list[int] = []  # the number of each fork that led to this process
IMPORTED_EARLIER: set[str] = set()  # the modules that a live kernel had before samebits started


def _twister(words: bytes, position: int) -> str:
    return f"{zlib.crc32(words):08x} {position}"


@cache
def is_in_a_library(file: str) -> bool:
    """Installed packages lie beside NumPy, even in a folder of another name."""
    numpy = getattr(sys.modules.get("numpy"), "__file__", None)
    folders = [sysconfig.get_path("stdlib"), _OWN_PACKAGE]
    folders += [os.path.dirname(os.path.dirname(numpy))] if numpy else []
    return file.startswith(("<frozen", *(f + os.sep for f in folders))) or "-packages/" in file


def _entropy(caller: FrameType, kind: str = "") -> int:
    """Returns the seed for a generator that is made without one.

    Each file counts its own requests, so that importing a library changes no other's numbers.
    Workers and ranks differ, as they would without a seed.
    """
    file = caller.f_code.co_filename
    _requests[name := kind + ("a cell" if is_a_cell(file) else os.path.basename(file))] += 1
    processes = sys.modules.get("multiprocessing")
    process = processes and processes.current_process()._identity
    rank = os.environ.get("RANK", "0")
    key = OPTIONS["seed"], rank, process or (), _lineage, name, _requests[name]
    return random.Random(repr(key)).getrandbits(128)


def watch_python() -> None:
    def state() -> str:
        *words, position = random.getstate()[1]
        return _twister(array("I", words).tobytes(), position)

    original = random.Random.seed
    watched = Watched("Python", state, Access(random.seed, random.getstate, random.setstate))

    @wraps(original)
    def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
        caller = sys._getframe(1)
        while caller.f_back and caller.f_globals.get("__name__") in ("random", __name__):
            caller = caller.f_back
        # The names of temporary files must stay unpredictable.
        if a is None and caller.f_globals.get("__name__") != "tempfile":
            a = _entropy(caller, "library " * is_in_a_library(caller.f_code.co_filename))
        original(generator, a, version)

    def after_fork() -> None:
        """Replaces the random seed that Python has just given the child's generator."""
        _lineage.append(_requests.pop("fork"))
        original(random._inst, repr((OPTIONS["seed"], _lineage)))
        watched.first_state = state()

    random.Random.seed = seed  # type: ignore[method-assign, assignment]
    random.seed = watched.seeding(random._inst.seed)
    os.register_at_fork(before=lambda: _requests.update(["fork"]), after_in_child=after_fork)


def watch_numpy() -> None:
    module: Any = sys.modules["numpy.random"]

    def state() -> str:
        own = module.get_state(legacy=False)["state"]
        return _twister(own["key"].tobytes(), own["pos"]) if "pos" in own else str(own)

    def randbits(count: int) -> int:
        caller = sys._getframe(1)
        while caller.f_back and caller.f_globals.get("__name__") == __name__:
            caller = caller.f_back
        return _entropy(caller)

    # Seeding drops the SeedSequence with which the generator was made.
    is_seeded = "numpy.random" in IMPORTED_EARLIER and module.get_bit_generator()._seed_seq is None
    access = Access(module.seed, partial(module.get_state, legacy=False), module.set_state)
    watched = Watched("NumPy", state, access, UNKNOWN_SEED if is_seeded else None)
    module.bit_generator.randbits = randbits
    module.seed = watched.seeding(module.seed)


def watch_torch() -> None:
    torch: Any = sys.modules["torch"]

    def state() -> str:
        with torch._C._DisableTorchDispatch():
            raw = torch.get_rng_state().numpy().tobytes()
        return _twister(raw[TORCH_WORDS], int.from_bytes(raw[TORCH_POSITION], "little"))

    def seed() -> int:
        torch.manual_seed(number := _entropy(sys._getframe(1), "torch ") % 2**64)
        return number

    def get_state() -> tuple[int, Any, Any]:
        has_device = not OPTIONS["stock"] or torch.cuda.is_initialized()
        of_devices = torch.cuda.get_rng_state_all() if has_device else []
        return torch.initial_seed(), torch.get_rng_state(), of_devices

    def set_state(saved: tuple[int, Any, Any]) -> None:
        first_seed, of_cpu, of_devices = saved
        access.seed(first_seed)  # for the devices that were not yet in use
        torch.set_rng_state(of_cpu)
        torch.cuda.set_rng_state_all(of_devices)

    # PyTorch's own seed has 64 random bits.
    is_seeded = "torch" in IMPORTED_EARLIER and torch.initial_seed() < 2**32
    access = Access(torch.manual_seed, get_state, set_state)
    torch.seed = torch.random.seed = wraps(torch.seed)(seed)
    watched = Watched("PyTorch", state, access, str(torch.initial_seed()) if is_seeded else None)
    torch.manual_seed = torch.random.manual_seed = watched.seeding(torch.manual_seed)


def restart() -> None:
    """Seeds the generators as at a program's start. NumPy's and PyTorch's keep the user's seeds.
    Python's cannot, as in a live kernel nothing shows whether it has one."""
    for generator in WATCHED:
        generator.mark = None
        if not generator.seeds or generator is WATCHED[0]:
            generator.seed_by_default()
    _requests.clear()
    _marked_requests.clear()


def rewind() -> None:
    """Gives a block the random numbers that the first block got, so that a cell can run again. A
    seed that the user sets outside a block counts for the blocks after it."""
    for generator in WATCHED:
        generator.rewind()
    _marked_requests[:] = _marked_requests or [_requests.copy()]
    _requests.clear()
    _requests.update(_marked_requests[0])
    # The seeds of workers must not depend on how many processes the kernel has started so far.
    del _requests["fork"]
    vars(sys.modules["multiprocessing.process"])["_process_counter"] = itertools.count(1)


def describe() -> dict[str, dict[str, str]]:
    """Returns the seeds and states of the generators, except those that nothing has touched."""
    states = {g: g.state() for g in WATCHED}
    used = {g: state for g, state in states.items() if g.seeds or state != g.first_state}
    seeds = {g: " and then ".join(dict.fromkeys(g.seeds)) or str(g.default_seed) for g in used}
    return {
        "seeds": {g.name: text for g, text in seeds.items() if UNKNOWN_SEED not in g.seeds},
        "generators": {g.name: state for g, state in used.items()},
    }
