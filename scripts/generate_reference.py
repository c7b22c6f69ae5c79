"""Prints a page of reference, from the headers or from the docstrings.

Usage: generate_reference.py c|python
"""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent
NOTICE = "`scripts/regenerate` writes this page from the"
HEADERS = """base runtime tensor elementwise ops indexing vision recurrent text statistics linalg
    signal sparse shapes nn trace scalar recording mpi"""
MODULES = ("samebits", "samebits.torch", "samebits.spacy")

# Only the compiler needs these: guards, includes, and the forms for C++.
NOT_FOR_READERS = re.compile(
    r"^#ifdef __cplusplus\n.*\n#else\n"
    r"|^#(include|ifndef|endif|define (SAMEBITS_|SB_API|CL_)).*\n",
    re.M,
)


def header_text(name: str) -> str:
    return (ROOT / "include" / "samebits" / f"{name}.h").read_text()


def link_to(heading: str) -> str:
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[{heading}](#{anchor})"


def contents_entry(name: str) -> str:
    """Returns links to a header and its sections. A section's title is its first sentence."""
    titles = re.findall(r"(?m)^// ---- (.*?)(?:\. .*)? ----$", header_text(name))
    sections = ": " + ", ".join(map(link_to, titles)) if titles else ""
    return "- " + link_to(f"{name}.h") + sections


def header_blocks(name: str) -> Iterator[str]:
    """Yields a header's opening comment as prose, and each of its sections as one listing."""
    opening, source = header_text(name).split("#ifndef", maxsplit=1)
    yield f"## {name}.h"
    prose = re.sub(r"[*<]", r"\\\g<0>", re.sub(r"(?m)^// ?", "", opening.strip()))
    yield prose.replace("docs/reference/numerics.md", "[numerics.md](numerics.md)")
    source = NOT_FOR_READERS.sub("", "#ifndef" + source)
    source = re.sub(r"(?s)SB_API (.*?;)", without_linkage, source)
    for section in re.split(r"(?m)^// ---- ", source):
        title, has_title, text = section.partition(" ----\n")
        if has_title:
            yield "### " + title.replace(". ", "\n\n", 1)
        if listing := (text if has_title else section).strip().replace("\n\n\n", "\n\n"):
            yield f"```c\n{listing}\n```"


def without_linkage(declaration: re.Match[str]) -> str:
    return declaration[1].replace("\n" + " " * len("SB_API "), "\n")


def c_page() -> Iterator[str]:
    names = HEADERS.split()
    present = {path.stem for path in (ROOT / "include" / "samebits").glob("*.h")}
    if lacking := present - {*names, "samebits"}:
        sys.exit(f"add {lacking} to HEADERS")
    yield "# C reference"
    yield (
        f"{NOTICE} headers. `<samebits/samebits.h>` includes all but `mpi.h`.\n"
        "The [guide to the C library](../guides/c.md) is the introduction.\n"
        "Where a comment here states an op's arithmetic, it is part of the\n"
        "[specification of the numerics](numerics.md), which defines the notation."
    )
    yield "\n".join(map(contents_entry, names))
    for name in names:
        yield from header_blocks(name)


def parsed(module: str) -> ast.Module:
    path = ROOT / "src" / "python" / module.replace(".", "/")
    return ast.parse(
        (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text()
    )


def definition(package: str, module: str, name: str) -> ast.FunctionDef | ast.ClassDef:
    """Finds a name in the source text, so that this script needs neither PyTorch nor spaCy."""
    tree = parsed(module)
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef) and statement.name == name:
            return statement
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
            return definition(package, f"{package}.{node.module}", name)
    sys.exit(f"{module} does not define {name}")


def parameters(function: ast.FunctionDef) -> str:
    for argument in ast.walk(function.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return re.sub(r"^(self|cls)(, )?", "", ast.unparse(function.args))


def entry(node: ast.FunctionDef | ast.ClassDef, indent: str = "") -> Iterator[str]:
    text = ast.get_docstring(node) or sys.exit(f"{node.name} has no docstring")
    methods = {m.name: m for m in node.body if isinstance(m, ast.FunctionDef)}
    if isinstance(node, ast.ClassDef):
        start = f"({parameters(methods['__init__'])})" if "__init__" in methods else ""
        head = f"class {node.name}{start}"
    elif any(ast.unparse(decorator) == "property" for decorator in node.decorator_list):
        head = node.name
    else:
        head = f"{node.name}({parameters(node)})"
    yield f"{indent}- `{head}`: {' '.join(text.split())}"
    for name, method in methods.items() if isinstance(node, ast.ClassDef) else ():
        if not name.startswith("_"):
            yield from entry(method, "  ")


def public_names(module: str) -> list[str]:
    assignments = (node for node in parsed(module).body if isinstance(node, ast.Assign))
    (names,) = (node.value for node in assignments if ast.unparse(node).startswith("__all__"))
    return sorted(ast.literal_eval(names))


def python_page() -> Iterator[str]:
    yield "# Python reference"
    yield (
        f"{NOTICE} docstrings. The pages on [Python](../guides/numpy.md),\n"
        "[PyTorch](../guides/pytorch.md) and [spaCy](../guides/spacy.md) are the introductions."
    )
    for module in MODULES:
        yield f"## {module}"
        nodes = (definition(module, module, name) for name in public_names(module))
        yield "\n".join(line for node in nodes for line in entry(node))


if __name__ == "__main__":
    print("\n\n".join({"c": c_page, "python": python_page}[sys.argv[1]]()))
