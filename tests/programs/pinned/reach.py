"""Runs torch_digests under a dispatch mode. Then it prints the library's ops of each handler that
joins several that round, and each handler and composite that no case ran.

This is the only file here that knows the adapter's insides. With --plant, one handler rounds twice
where it should round once, to show that the digests notice.
"""

import sys
from collections import defaultdict

import torch
from torch.utils._python_dispatch import TorchDispatchMode

import samebits.torch
from samebits._context import CONTEXT
from samebits._library import decoded, ffi, function
from samebits.torch._rows import EVERYTHING, EXACT, C, Composite, Op
from samebits.torch._table import ROWS

from . import torch_digests

# The library's ops with one of these words in their names do not round.
EXACT_WORDS = set(
    """abs all any arange argmax argmin cast ceil clamp concatenate copy equal fill gather greater
    indices less logical max maximum min minimum negate offsets order round sort sorted top truncate
    where write""".split()  # noqa: SIM905
)

unreached, joined = set(), defaultdict(set)
rounding_ops = set()  # of the library, since PyTorch's latest op began


@ffi.callback("sb_observer")
def note_op(user, op, operand, result):
    name = decoded(op)
    if name != "sb_index" and EXACT_WORDS.isdisjoint(name.split("_")):
        rounding_ops.add(name)
    return 0


def kind_of(operands):
    """These kinds of operand have handlers of their own."""
    tensors = [x for x in operands if torch.is_tensor(x)]
    if any(x.layout is not torch.strided for x in tensors):
        return "/sparse"
    return "/complex" if any(x.is_complex() for x in tensors) else ""


class Watching(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        rounding_ops.clear()
        result = op(*args, **kwargs or {})
        name = op._schema.name.removeprefix("aten::")
        name = name if name in C_HANDLERS else name.removesuffix("_")
        unreached.discard(f"C {name}")
        unreached.discard(f"C {INNER_OPS.get(name)}")
        if len(rounding_ops) > 1:
            joined[name.removesuffix("_") + kind_of(args)] |= rounding_ops
        return result


def watched(row):
    """Returns the row with a Python function that notes its own calls."""
    is_composite = isinstance(row.runner, Composite)
    handler = row.runner.function if is_composite else row.runner
    # The handlers of exact ops run only on the device, and collectives need several ranks.
    if not callable(handler) or row.takes & (EXACT | EVERYTHING) or ".copies" in handler.__module__:
        return row
    unreached.add(label := f"Python {row.name}")

    def run(*args, **kwargs):
        unreached.discard(label)
        return handler(*args, **kwargs)

    return row._replace(runner=Composite(run) if is_composite else run)


def plant_a_second_rounding():
    def add(x, other, alpha=1):
        return x - other * -alpha

    ROWS[:] = [row for row in ROWS if row.name not in ("add", "add_")] + [Op("add", add)]


# A dispatch mode cannot see the ops that only another handler calls.
INNER_OPS = {"_amp_foreach_non_finite_check_and_unscale": "samebits::mark_non_finite_"}
C_HANDLERS = {row.name for row in ROWS if row.runner is C}


def main():
    if "--plant" in sys.argv:
        sys.argv.remove("--plant")
        plant_a_second_rounding()
    unreached.update(f"C {row.name}" for row in ROWS if row.runner is C and EXACT not in row.takes)
    ROWS[:] = map(watched, ROWS)
    samebits.torch.enable()
    with CONTEXT.lock:
        function("sb_context_observe")(CONTEXT.handle, note_op, ffi.NULL)
    with Watching():
        torch_digests.main()
    for name, ops in sorted(joined.items()):
        print("joins", name, *sorted(ops))
    for name in sorted(unreached):
        print(f"unreached {name}")


if __name__ == "__main__":
    main()
