"""Runs torch_digests. Then it prints the ops of each handler that joins several that round, and
each handler and composite that no case ran.

This is the only file here that knows the adapter's insides. With --plant, one handler rounds twice
where it should round once, to show that the digests notice.
"""

import re
import sys
from collections import defaultdict

from samebits.torch import _dispatch, _tensors

from . import torch_digests

EXACT_OPS = "fill|max|min|clamp|abs|negate|sort|top_k"

unreached, joined = set(), defaultdict(set)
running = []  # for each handler that has begun, the ops that round


def note_op(name, arguments, run):
    for ops in running if not re.search(EXACT_OPS, name) else ():
        ops.add(name)
    run()


def watch(kind, table):
    def watched(name, function):
        def run(*args, **kwargs):
            running.append(ops := set())
            try:
                result = function(*args, **kwargs)
            finally:
                running.pop()
            if kind == "handler" and len(ops) > 1:
                joined[name] |= ops
            unreached.discard(f"{kind} {name}")
            return result

        return run

    assert table, f"there is no {kind} to watch"
    unreached.update(f"{kind} {name}" for name in table)
    table.update({name: watched(name, function) for name, function in table.items()})


def plant_a_second_rounding():
    add, multiply = _dispatch.HANDLERS["add"], _dispatch.HANDLERS["mul"]
    _dispatch.HANDLERS["add"] = lambda a, b, alpha=1: add(a, multiply(b, alpha))


def main():
    if "--plant" in sys.argv:
        sys.argv.remove("--plant")
        plant_a_second_rounding()
    watch("handler", _dispatch.HANDLERS)
    watch("composite", _dispatch.COMPOSITES)
    _tensors.OBSERVERS.append(note_op)
    torch_digests.main()
    for name, ops in sorted(joined.items()):
        print("joins", name, *sorted(ops))
    for name in sorted(unreached):
        print(f"unreached {name}")


if __name__ == "__main__":
    main()
