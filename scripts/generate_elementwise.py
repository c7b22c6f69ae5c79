"""Writes what follows from the list in elementwise_ops.py. Usage: generate_elementwise.py [ROOT]

In each file it replaces the lines between the two marks, and leaves the rest alone.
"""

import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

from elementwise_ops import OPS, Op, Typed

BEGIN = "Generated from scripts/elementwise_ops.py. Edit that list, and not these lines."
END = "End of the generated lines."
WIDTH = 100

ALL_OPS = [op for section in OPS.values() for op in section]
PYTHON_OPS = [op for op in ALL_OPS if op.python]
# The functions of array.py that run these forms.
PYTHON_RUNNERS = {"SB_FORM_TEST": "predicate", "SB_FORM_CHOICE": "choice"}


def inputs_of(op: Op) -> list[str]:
    return op.tensors.split()[1:]


def scalars_of(op: Op) -> list[str]:
    return [scalar.partition("=")[0] for scalar in op.scalars.split()]


def types_of(op: Op) -> str:
    floats = "any float type" if op.float64 else "float32" if op.kernel else ""
    if not op.typed:
        return floats
    kinds = (f"{floats} or " if floats else "") + op.typed.kinds.in_words
    exceptions = {"SB_FORM_TEST": "; `y` is bool", "SB_FORM_CHOICE": "; the condition is bool"}
    return kinds + exceptions.get(op.typed.form, "")


def wrapped(head: str, items: list[str], tail: str) -> str:
    """head(items)tail, with further lines of items under the first."""
    pieces = [f"{item}," for item in items[:-1]] + [f"{items[-1]}){tail}"]
    lines = [f"{head}({pieces[0]}"]
    for piece in pieces[1:]:
        if len(lines[-1]) + 1 + len(piece) > WIDTH:
            lines.append(" " * len(head))
        lines[-1] += f" {piece}"
    return "\n".join(lines)


def c_signature(op: Op, prefix: str, tail: str) -> str:
    tensors = [f"sb_tensor {name}" for name in op.tensors.split()]
    scalars = [f"float {name}" for name in scalars_of(op)]
    return wrapped(
        f"{prefix}sb_status {op.name}", ["sb_context *context", *tensors, *scalars], tail
    )


def prototypes() -> Iterator[str]:
    for title, section in OPS.items():
        yield f"\n// ---- {title} ----\n"
        for op in section:
            comment = f"{op.result}." + f" Takes {types_of(op)}." * bool(op.typed or op.float64)
            comment = comment.replace("`", "")
            yield textwrap.fill(comment, WIDTH, initial_indent="// ", subsequent_indent="// ")
            yield c_signature(op, "SB_API ", ";")
    yield ""


def typed_op(typed: Typed, also_floats: bool) -> Iterator[str]:
    yield "    static const sb_typed_op op = {"
    yield f"        .kernel = SB_KERNEL({typed.kernel}), .operation = {typed.operation},"
    flag = ", .also_floats = true" if also_floats else ""
    yield f"        .form = {typed.form}, .kinds = {typed.kinds.in_c}{flag}}};"


def launcher(op: Op) -> Iterator[str]:
    tensors = op.tensors.split()
    names = ", ".join(f'"{name}"' for name in tensors)

    def call(indent: int, function: str, work: str) -> str:
        arguments = ["context", f'"{op.name}"', work, "names", f"SB_TENSORS({', '.join(tensors)})"]
        return wrapped(f"{' ' * indent}return {function}", arguments, ";")

    yield c_signature(op, "", " {")
    yield f"    static const char *const names[] = {{{names}, NULL}};"
    if op.float64 and op.kernel:
        yield f"    if ({tensors[0]}.dtype == SB_FLOAT64)"
    elif op.float64 and op.typed:
        yield f"    if (sb_dtype_is({tensors[0]}.dtype, TYPE_KIND_FLOAT))"
    if op.float64:
        yield call(8 if op.kernel or op.typed else 4, "sb_float64_map_op", f"F64_{op.float64}")
    if op.typed:
        yield from typed_op(op.typed, also_floats=bool(op.float64))
        if op.kernel:
            yield f"    if (!sb_is_real({tensors[0]}.dtype))"
        yield call(8 if op.kernel else 4, "sb_typed_map_op", "op")
    if op.kernel:
        task = f"SB_MAP_WITH({op.kernel}, {op.members})" if op.members else f"SB_MAP({op.kernel})"
        yield call(4, "sb_map_op", task)
    yield "}"


def launchers() -> Iterator[str]:
    return (line for op in ALL_OPS for line in launcher(op))


def tape_signature(op: Op, prefix: str, tail: str) -> str:
    assert op.tape
    nodes = [f"sb_node {name}" for name in inputs_of(op)]
    scalars = [f"float {name}" for name in scalars_of(op)]
    return wrapped(f"{prefix}sb_node {op.tape.name}", ["sb_tape *tape", *nodes, *scalars], tail)


def tape_prototypes() -> Iterator[str]:
    return (tape_signature(op, "SB_API ", ";") for op in ALL_OPS if op.tape)


def tape_functions() -> Iterator[str]:
    for op in ALL_OPS:
        if not op.tape:
            continue
        if op.tape.of:
            recorder = "sb_record_from_input" if op.tape.of == "x" else "sb_record_from_result"
        else:
            recorder = "sb_record_with_scalar" if op.scalars else "sb_record_broadcast"
        arguments = ["tape", op.name, op.tape.gradient, *inputs_of(op), *scalars_of(op)]
        yield tape_signature(op, "", " {")
        yield wrapped(f"    return {recorder}", arguments, ";")
        yield "}"


def python_functions() -> Iterator[str]:
    for op in PYTHON_OPS:
        parameters = [f"{name}: Operand" for name in inputs_of(op)]
        arguments = [f'"{op.name}"', *inputs_of(op)]
        for scalar in op.scalars.split():
            name, _, default = scalar.partition("=")
            parameters.append(f"{name}: float = {default}" if default else f"{name}: float")
        if op.scalars:
            arguments.append(f"scalars={tuple(scalars_of(op))}".replace("'", ""))
        runner = PYTHON_RUNNERS.get(op.typed.form, "typed") if op.typed else "elementwise"
        yield f"def {op.python}({', '.join(parameters)}) -> Array:"
        yield f'    """{op.result}."""'
        yield f"    return {runner}({', '.join(arguments)})\n\n"


def python_exports() -> Iterator[str]:
    # As the linter sorts them: log2 comes before log10.
    names = sorted(
        (op.python for op in PYTHON_OPS),
        key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(4), name),
    )
    yield "from .elementary import ("
    yield from (f"    {name}," for name in names)
    yield ")\n\n__all__ = ["
    quoted = " ".join(f'"{name}",' for name in names)
    yield textwrap.fill(quoted, WIDTH, initial_indent="    ", subsequent_indent="    ")
    yield "]  # fmt: skip"


def documentation() -> Iterator[str]:
    for title, section in OPS.items():
        yield f"\n## {title}\n"
        yield "| C | result | types | on the tape | Python |\n|---|---|---|---|---|"
        for op in section:
            call = f"`{op.name}({', '.join(op.tensors.split() + scalars_of(op))})`"
            tape = f"`{op.tape.name}`" if op.tape else ""
            python = f"`{op.python}`" if op.python else ""
            yield f"| {call} | {op.result} | {types_of(op)} | {tape} | {python} |"
    yield ""


PARTS: dict[str, Callable[[], Iterator[str]]] = {
    "include/samebits/elementwise.h": prototypes,
    "include/samebits/nn.h": tape_prototypes,
    "src/ops/elementwise/ops.c": launchers,
    "src/nn/tape_elementwise.c": tape_functions,
    "src/python/samebits/elementary.py": python_functions,
    "src/python/samebits/__init__.py": python_exports,
    "docs/elementwise.md": documentation,
}


def regenerated(path: Path, part: Iterator[str]) -> str:
    lines = path.read_text().splitlines()
    marks = [number for number, line in enumerate(lines) if BEGIN in line or END in line]
    if len(marks) != 2:
        sys.exit(f"{path} must have one line with each of these marks:\n{BEGIN}\n{END}")
    return "\n".join([*lines[: marks[0] + 1], *part, *lines[marks[1] :], ""])


def main() -> None:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    for name, part in PARTS.items():
        path = root / name
        text = regenerated(path, part())
        if text != path.read_text():
            path.write_text(text)
            print(f"wrote {name}")


if __name__ == "__main__":
    main()
