"""Defines IPython's magics %samebits and %%samebits."""

import ast
import shlex
from typing import Any

from ..._live import start, traced_with
from ..process.cells import current_shell, leading_empty_lines
from ..traces.records import SCRIPT
from ..traces.tally import hash_of


def _compiled(shell: Any, cell: str) -> tuple[Any, Any]:
    """Compiles a cell's statements, and apart from them a last expression, which is to be shown.

    The shell's run_cell would not let an exception through.
    """
    # The lines keep their numbers, although IPython removes the magic's own and any empty ones.
    lines_above = 1 + leading_empty_lines(cell)
    source = "\n" * lines_above + shell.transform_cell(cell)
    file = shell.compile.cache(source, shell.execution_count, raw_code=cell)
    tree = shell.transform_ast(shell.compile.ast_parse(source, file))
    has_value = tree.body and isinstance(tree.body[-1], ast.Expr)
    last = ast.Expression(tree.body.pop().value) if has_value else "None"
    return shell.compile(tree, file, "exec"), shell.compile(last, file, "eval")


def samebits(line: str, cell: str | None = None) -> Any:
    """`%%samebits OPTIONS` runs its cell as samebits.traced does, and `%samebits OPTIONS` calls
    samebits.start. The options are those of `samebits run`.

        %%samebits --trace gpu.trace
        %%samebits --expect gpu.trace --steps 20
    """
    words = shlex.split(line, comments=True)
    if cell is None:
        start(*words)
        return None
    shell = current_shell()
    statements, last = _compiled(shell, cell)
    with traced_with(words, {SCRIPT: hash_of([cell.strip()])}):
        exec(statements, shell.user_ns)
        return eval(last, shell.user_ns)
    return None  # --steps has ended the cell
