"""Gives a notebook or a Python session what `samebits run` gives a script.

The work is imported only when it is needed, so that it does not slow `import samebits`.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any


def start(*options: object) -> None:
    """Turns samebits on for PyTorch and spaCy and seeds the generators, as `samebits run` does. It
    takes that command's `--device`, `--seed`, `--padding-invariant` and `--stock`. Call it before
    the data and the model are made. In IPython, `%load_ext samebits` calls it."""
    from ._run.live.start import tell_what_is_unpinned, turn_on

    turn_on(list(map(str, options)))
    tell_what_is_unpinned()


def traced(*options: object) -> AbstractContextManager[None]:
    """Traces or checks the block of a `with` statement, and prints the verdict and the digest. It
    takes the options of `samebits run`, as in `traced("--expect", "gpu.trace", "--steps", 20)`, and
    raises `DifferenceError` at a difference. Each block starts with the same random numbers, until
    a seed is set outside a block."""
    return traced_with(list(map(str, options)), {})


@contextmanager
def traced_with(words: list[str], about: dict[str, str]) -> Iterator[None]:
    from ._run.live.start import KERNEL, parse_options, turn_on

    options = parse_options(words)
    if not KERNEL.has_started:
        # Only the choice of arithmetic lasts beyond the block.
        turn_on(["--stock"] * options.stock)
    # This module needs the options that turning on has set.
    from ._run.live.block import block

    with block(options, about):
        yield


def load_ipython_extension(shell: Any) -> None:
    from ._run.live.magic import samebits

    start()
    shell.register_magic_function(samebits, "line_cell")
