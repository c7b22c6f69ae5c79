"""Defines the IPython shell that runs a notebook without a kernel or a browser."""

import shutil
import subprocess
import sys
import traceback
from typing import Any

from IPython.core.compilerop import CachingCompiler
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from ..process.cells import ORIGINS, Line, is_a_cell, leading_empty_lines


class Compiler(CachingCompiler):
    """Names code after the cell that is running."""

    cell_name = cell_source = ""

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        """IPython drops a cell's first empty lines, and a magic runs the lines below its own."""
        file, part = f"<{self.cell_name}>", 1
        while file in ORIGINS:
            file = f"<{self.cell_name}, part {(part := part + 1)}>"
        start = max(0, self.cell_source.rfind(raw_code.strip()))
        lines_above = self.cell_source.count("\n", 0, start)
        ORIGINS[file] = Line(self.cell_name, lines_above - leading_empty_lines(transformed_code))
        return file


class Shell(InteractiveShell):
    def init_virtualenv(self) -> None:
        """A kernel, too, takes no packages from another environment than its own."""

    def enable_gui(self, gui: str | None = None) -> None:
        """There is no window whose events would need a loop."""

    def enable_matplotlib(self, gui: str | None = None) -> Any:
        return super().enable_matplotlib("inline")  # type: ignore[no-untyped-call]

    def ask_exit(self) -> None:
        sys.exit()

    def system(self, cmd: str) -> None:
        """Runs a `!command`, whose output and interrupts pass through. Colab's shell is bash."""
        sys.stdout.flush()
        command = self.var_expand(cmd, depth=1)  # type: ignore[no-untyped-call]
        status = subprocess.call(command, shell=True, executable=shutil.which("bash"))
        self.user_ns["_exit_code"] = status

    def showtraceback(self, *args: Any, **kwargs: Any) -> None:
        """Prints an exception as Python does, even under %%capture, and keeps it for the runner."""
        error = sys.exc_info()[1]
        if error and error is not getattr(sys, "last_value", None):
            sys.last_value, frames = error, error.__traceback__
            while frames and not is_a_cell(frames.tb_frame.f_code.co_filename):
                frames = frames.tb_next
            if not isinstance(error, SystemExit):
                traceback.print_exception(type(error), error, frames, file=sys.__stderr__)

    showsyntaxerror = showindentationerror = showtraceback


def start_shell(folder: str) -> Any:
    """Starts a shell that reads none of the user's settings, and writes only into `folder`."""
    config = Config({"HistoryManager": {"enabled": False}})
    shell: Any = Shell.instance(config=config, ipython_dir=folder, compiler_class=Compiler)
    shell.display_formatter.active_types = ["text/plain"]
    return shell
