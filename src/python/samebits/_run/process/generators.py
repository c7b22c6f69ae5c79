"""Seeds the program's generators, and describes their states.

Every process loads this before its first line, so it imports only the standard library.
"""

import os
import random
import sys
import sysconfig
import zlib
from array import array
from collections import Counter
from collections.abc import Callable
from functools import cache, wraps
from types import FrameType
from typing import Any

from .channel import OPTIONS

_OWN_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
SEED: int = OPTIONS["seed"]
TORCH_POSITION, TORCH_WORDS = slice(16, 24), slice(24, 24 + 624 * 8)  # in its state's bytes


class Watched:
    """Follows a library's global generator. `state` gives a checksum of its words, and the index of
    the next one."""

    def __init__(self, owner: str, state: Callable[[], str]) -> None:
        self.name, self.state = f"{owner}'s generator", state
        self.first_state = state()
        self.seeds: list[str] = []  # the program's first and last
        WATCHED.append(self)

    def seeding(self, original: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(original)
        def seed(*args: Any, **kwargs: Any) -> Any:
            given = next(iter([*args, *kwargs.values()]), None)
            result = original(*args, **kwargs)
            if given is not None:
                # A model is often made between a script's seed and its trainer's.
                self.seeds[1:] = ["a text" if isinstance(given, str | bytes) else str(given)[:80]]
            return result

        return seed


WATCHED: list[Watched] = []
_requests: Counter[str] = Counter()  # for entropy, by file
_lineage: list[int] = []  # the number of each fork that led to this process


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
    _requests[name := kind + os.path.basename(caller.f_code.co_filename)] += 1
    processes = sys.modules.get("multiprocessing")
    process = processes and processes.current_process()._identity
    key = SEED, os.environ.get("RANK", "0"), process or (), _lineage, name, _requests[name]
    return random.Random(repr(key)).getrandbits(128)


def watch_python() -> None:
    def state() -> str:
        *words, position = random.getstate()[1]
        return _twister(array("I", words).tobytes(), position)

    random.seed(SEED)
    original, watched = random.Random.seed, Watched("Python", state)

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
        original(random._inst, repr((SEED, _lineage)))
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

    module.seed(SEED)
    module.bit_generator.randbits = randbits
    module.seed = Watched("NumPy", state).seeding(module.seed)


def watch_torch() -> None:
    torch: Any = sys.modules["torch"]

    def state() -> str:
        with torch._C._DisableTorchDispatch():
            raw = torch.get_rng_state().numpy().tobytes()
        return _twister(raw[TORCH_WORDS], int.from_bytes(raw[TORCH_POSITION], "little"))

    def seed() -> int:
        torch.manual_seed(number := _entropy(sys._getframe(1), "torch ") % 2**64)
        return number

    torch.manual_seed(SEED)
    torch.seed = torch.random.seed = wraps(torch.seed)(seed)
    watched = Watched("PyTorch", state)
    torch.manual_seed = torch.random.manual_seed = watched.seeding(torch.manual_seed)


def describe() -> dict[str, dict[str, str]]:
    """Returns the seeds and states of the generators, except those that nothing has touched."""
    states = {g: g.state() for g in WATCHED}
    used = {g: state for g, state in states.items() if g.seeds or state != g.first_state}
    return {
        "seeds": {g.name: " and then ".join(dict.fromkeys(g.seeds)) or str(SEED) for g in used},
        "generators": {g.name: state for g, state in used.items()},
    }
