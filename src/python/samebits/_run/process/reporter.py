"""Sends a process's results to the launcher, and has what both integrations record with."""

import atexit
import linecache
import multiprocessing
import os
import platform
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from ..._context import CONTEXT, synchronize
from ..._patching import wrap
from ..device import name_of_open_device
from ..traces.records import DEVICE, SCRIPT, Step, Texts, changes
from ..traces.redaction import redacted_code
from ..traces.tally import has_results, hash_of
from .cells import current_shell, is_a_cell, line_of
from .channel import OPTIONS, Channel
from .generators import describe, is_in_a_library

IS_STOCK: bool = OPTIONS["stock"]
_FRAMEWORKS = "torch.", "samebits."
# The versions of these explain nothing, except that of samebits, which the header has.
_WITHOUT_BEARING = sys.stdlib_module_names | {"cffi", "pycparser", "samebits"}
_FOLDER = os.path.join(os.path.realpath("/proc/self/cwd"), "")  # getcwd fails if it was removed
_CODE: Texts = {}  # the text of each line that source_line has named
_STOPPING_A_KERNEL = (
    "samebits: the run stops here, which the program that drives this kernel may count as a "
    "failure. To stop a notebook cleanly, give its name to samebits run"
)


def level() -> str | None:
    """Returns the level of tracing. None asks only for the final digest."""
    name: str | None = OPTIONS["level"]
    return name


def finaliser(action: Callable[[Any], None]) -> Callable[[Any], None]:
    """Returns a `__del__` that does nothing once the interpreter is clearing its modules."""
    is_ending = sys.is_finalizing
    return lambda instance: None if is_ending() else action(instance)


def source_line() -> str:
    """Returns the user's innermost line, after that of a library's model if it called one."""
    model = ""
    for frame, line in traceback.walk_stack(sys._getframe()):
        file, package = frame.f_code.co_filename, frame.f_globals.get("__package__") or ""
        if not is_in_a_library(file):
            name, number = line_of(frame) if is_a_cell(file) else (file, line)
            source = f"{model}{name.removeprefix(_FOLDER)}, line {number}"
            _CODE[source] = linecache.getline(file, line or 0)
            return source
        if not model and frame.f_code.co_name == "forward" and not package.startswith(_FRAMEWORKS):
            model = f"{os.path.basename(file)}, line {line}, from "
    return model.removesuffix(", from ")


def _code_of(step: Step) -> Texts:
    sources = dict.fromkeys(op.source for op in step.ops)
    return {source: redacted_code(_CODE[source]) for source in sources if _CODE.get(source)}


def _versions() -> Texts:
    """Returns the versions of the imported libraries, without a build's suffix such as +cpu."""
    versions = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name, module in sorted(sys.modules.copy().items()):
            if "." not in name and name[0] != "_" and name not in _WITHOUT_BEARING:
                with suppress(Exception):  # a lazy module may raise anything
                    versions[name] = module.__version__.partition("+")[0]
    return {name: str(version) for name, version in versions.items()} | {
        "Python": platform.python_version()
    }


def _about() -> Texts:
    about = {"the processor": platform.machine()}
    script = Path(getattr(sys.modules["__main__"], "__file__", None) or "")
    if script.is_file():
        about[SCRIPT] = hash_of([script.read_bytes()])
    if device := name_of_open_device():
        about[DEVICE] = device
    return about | REPORTER.about


def is_in_order() -> bool:
    """Returns whether calls come in an order that repeats, unlike those of a pool's workers."""
    is_main = threading.current_thread() is threading.main_thread()
    return is_main and multiprocessing.parent_process() is None


def may_be_terminated() -> bool:
    """A pool ends its workers with a signal, so they must report after each call."""
    return multiprocessing.current_process().daemon and not REPORTER.has_trained


class _Integration(NamedTuple):
    restart: Callable[[], None]
    close: Callable[[], None]


class Reporter:
    def __init__(self) -> None:
        self._channel = Channel()
        self._integrations: list[_Integration] = []
        self._kernel: int | None = None  # the id of this process, if it is a Jupyter kernel
        self.about: Texts = {}  # what is known of a notebook or a block
        self._forget()
        os.register_at_fork(after_in_child=self._forget)
        wrap(os, "_exit", self._exit)

    def _forget(self) -> None:
        self._last, self._rank, self._is_closed = Step(), 0, False
        self.has_trained = False

    @property
    def is_recording(self) -> bool:
        """Without a trace, results matter only for the digest of a run that makes no step."""
        is_wanted = bool(OPTIONS["folder"] and (level() or not self.has_trained))
        return is_wanted and not self._is_closed

    def note_rank(self) -> None:
        """Notes the rank while the process works, as its group may be gone at the end."""
        group = sys.modules.get("torch.distributed")
        if not self.has_trained and group and group.is_available() and group.is_initialized():
            self._rank = int(group.get_rank())

    def ask(self, line: dict[str, Any]) -> Any:
        try:
            return self._channel.ask(line)
        except (OSError, ValueError):
            raise SystemExit("samebits: the launcher has ended, so this run stops too") from None

    def join(self, restart: Callable[[], None], close: Callable[[], None]) -> None:
        """Registers an integration. `close` runs at exit before the library's own functions, as a
        forked process ends, and after a block. `restart` runs before and after a block."""
        self._integrations.append(_Integration(restart, close))
        atexit.register(self.close)
        if level() and hasattr(current_shell(), "kernel") and not OPTIONS["is_in_a_block"]:
            self._kernel = os.getpid()
        with suppress(SystemExit):
            self.ask({"opens": self._kernel})

    def restart(self) -> None:
        """Forgets what the process has produced so far, and takes up the present options."""
        self._forget()
        for integration in self._integrations:
            integration.restart()

    def close(self) -> None:
        if self._is_closed or not OPTIONS["folder"]:
            return
        self._is_closed = True
        with suppress(SystemExit):
            try:
                if CONTEXT.is_open and not CONTEXT.is_forked:
                    synchronize()
                for integration in self._integrations:
                    integration.close()
                if self._kernel == os.getpid():
                    self.ask({"closes": self._kernel})
            except Exception as error:  # Python would print it, and exit with status 0
                self.fail(f"an error at the program's exit: {error}")

    def _exit(self, original: Callable[[int], NoReturn], status: int) -> NoReturn:
        try:
            if status == 0:
                self.close()
        finally:
            original(status)

    def fail(self, message: str) -> None:
        """Makes the run end with status 2, whatever the program does."""
        self.ask({"error": message})

    def send_digest(self, digest: str) -> None:
        self.ask({"digests": {str(self._rank): digest}})

    def send_closing(self, closing: Step) -> None:
        """Sends a closing record. The launcher adds up all that it gets for a rank."""
        if has_results(closing):
            closing.rank, closing.about = self._rank, closing.about | _about()
            closing.code = _code_of(closing)
            vars(closing).update(describe(), versions=self._last.versions or _versions())
            self.ask({"closing": changes(closing, Step())})

    def send(self, step: Step) -> None:
        """Sends a step, and raises SystemExit if the run is to stop."""
        is_first = not self._last.versions
        step.rank, step.code = self._rank, _code_of(step)
        step.versions = _versions() if is_first else self._last.versions
        step.about = step.about | (_about() if is_first else self._last.about)
        status, self._last = self.ask({"step": changes(step, self._last)}), step
        if status == 0 and self._kernel and not OPTIONS["is_in_a_block"]:
            print(_STOPPING_A_KERNEL, file=sys.stderr)
        if status is not None:
            raise SystemExit(status)


REPORTER = Reporter()
