"""Runs a notebook's cells from top to bottom, and ends as a script of their code would."""

import os
import signal
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any, NoReturn

from ...errors import Error
from ..launcher.terminal import say
from ..process.channel import OPTIONS
from ..process.commands import exit_if_stopped, watching_commands
from ..process.reporter import REPORTER
from ..traces.comparison import COULD_NOT_RUN
from ..traces.records import SCRIPT
from ..traces.tally import hash_of

_INLINE_PLOTS = "module://matplotlib_inline.backend_inline"


def _exit_for(error: BaseException, cell_name: str) -> NoReturn:
    if isinstance(error, SystemExit):
        raise error
    if isinstance(error, KeyboardInterrupt):
        REPORTER.close()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    say([f"{cell_name} raised {type(error).__name__}"])
    sys.exit(1)


def _run_cell(shell: Any, name: str, source: str) -> None:
    shell.compile.cell_name, shell.compile.cell_source = name, source
    result = shell.run_cell(source, store_history=True)
    sys.stdout.flush()
    # Magics such as %run and %%capture only show an exception, which the shell then keeps.
    error = getattr(sys, "last_value", None) or result.error_before_exec or result.error_in_exec
    if error:
        _exit_for(error, name)
    exit_if_stopped()


def main() -> None:
    """Runs the notebook that the first argument names. It gets the others in sys.argv."""
    del sys.argv[0]
    path = Path(sys.argv[0])
    try:
        from .reading import code_cells
        from .shell import start_shell

        cells = code_cells(path)
    except ImportError as error:
        remedy = f"{sys.executable} -m pip install ipython nbformat"
        REPORTER.fail(f"a notebook needs IPython and nbformat ({error}); run {remedy}")
        sys.exit(COULD_NOT_RUN)
    except (Error, OSError) as error:
        REPORTER.fail(str(error))
        sys.exit(COULD_NOT_RUN)
    REPORTER.about[SCRIPT] = hash_of(cells.values())
    if any(source.lstrip().startswith("%%samebits") for source in cells.values()):
        REPORTER.ask({"awaits_block": True})
    # Jupyter starts a kernel in the notebook's folder, from which it also imports.
    os.chdir(path.parent)
    os.environ["MPLBACKEND"] = _INLINE_PLOTS
    warnings.filterwarnings("ignore", "To exit: use")  # IPython's advice at a SystemExit
    shell = start_shell(tempfile.mkdtemp(dir=OPTIONS["folder"]))
    sys.path.insert(0, "")
    with watching_commands():
        for number, source in cells.items():
            _run_cell(shell, f"{path.name}, cell {number}", source)
