"""Names the lines of a notebook's cells, whose files have other names in each kernel.

Every process loads this before its first line, so it imports only the standard library.
"""

import re
import sys
from types import FrameType
from typing import Any, NamedTuple

from .channel import OPTIONS

# These are the names that ipykernel, Colab, IPython and the magics %time and %timeit give to code.
_OF_A_CELL = r"/ipykernel_\d+/\d+\.py$|ipython-input-\d|^<timed |^<magic-timeit>"


class Line(NamedTuple):
    cell: str
    number: int


# The notebook's runner knows each cell. This has the line after which a file's code begins.
ORIGINS: dict[str, Line] = {}


def current_shell() -> Any:
    """Returns IPython's shell, or None if none is running."""
    get_ipython = getattr(sys.modules.get("IPython"), "get_ipython", None)
    return get_ipython and get_ipython()


def leading_empty_lines(code: str) -> int:
    return code[: len(code) - len(code.lstrip())].count("\n")


def is_a_cell(file: str) -> bool:
    return file in ORIGINS or bool(current_shell() and re.search(_OF_A_CELL, file))


def line_of(frame: FrameType) -> Line:
    """Returns the line at which a frame of a cell stands. A kernel is not told which cell it runs,
    so there a line is named after its function."""
    code, number = frame.f_code, frame.f_lineno
    if origin := ORIGINS.get(code.co_filename):
        return Line(origin.cell, origin.number + number)
    if not code.co_name.startswith("<"):
        name = getattr(code, "co_qualname", code.co_name)
        return Line(f"a cell's function {name}", number - code.co_firstlineno + 1)
    # The body of a magic has a file of its own, and is run by the cell that holds it.
    outer, is_below_a_magic = frame.f_back, False
    while outer and not is_a_cell(outer.f_code.co_filename):
        is_below_a_magic |= outer.f_code.co_name == "run_cell_magic"
        outer = outer.f_back
    # %%samebits keeps the numbers of its cell's lines.
    if outer and not (frame.f_back and frame.f_back.f_code.co_name == "samebits"):
        holder = line_of(outer)
        return Line(holder.cell, holder.number + number * is_below_a_magic)
    if OPTIONS["is_in_a_block"]:
        return Line("the traced cell", number)
    return Line(f"cell In [{len(current_shell().history_manager.input_hist_raw) - 1}]", number)


def global_variables() -> dict[str, Any]:
    """Returns the program's variables, without those in which IPython keeps earlier outputs."""
    hidden = getattr(current_shell(), "user_ns_hidden", {})
    variables = vars(sys.modules["__main__"])
    return {name: x for name, x in variables.items() if hidden.get(name) is not x}
