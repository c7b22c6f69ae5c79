"""Reads the code of a notebook, in any version of the format."""

import warnings
from pathlib import Path
from typing import Any

import nbformat
import nbformat.reader

from ...errors import Error

MAX_REASON_LENGTH = 200


def _language_of(metadata: Any) -> str:
    of_kernel = metadata.get("kernelspec", {}).get("language")
    return str(of_kernel or metadata.get("language_info", {}).get("name") or "python")


def _is_run(cell: Any) -> bool:
    """Jupyter's own tools leave out a cell with this tag."""
    tags = cell.get("metadata", {}).get("tags", ())
    if cell.cell_type not in ("code", "markdown", "raw"):
        raise ValueError(f"a cell has the type {cell.cell_type!r}")
    return cell.cell_type == "code" and "skip-execution" not in tags


def code_cells(path: Path) -> dict[int, str]:
    """Returns each cell's code by its number. Cells of all kinds count, starting from 1."""
    contents = path.read_bytes()
    # nbformat.read would also validate, and complain of the metadata that other tools add.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            as_saved = nbformat.reader.reads(contents)  # type: ignore[no-untyped-call]
            notebook = nbformat.convert(as_saved, 4)  # type: ignore[no-untyped-call]
        language = _language_of(notebook.metadata)
        numbered = enumerate(notebook.cells, 1)
        cells = {number: "".join(cell.source) for number, cell in numbered if _is_run(cell)}
    except Exception as error:  # nbformat raises whatever a wrong structure leads to
        reason = str(error.__cause__ or error)[:MAX_REASON_LENGTH]
        raise Error(f"{path} is damaged, or is no Jupyter notebook: {reason}") from None
    if "python" not in language.lower():
        raise Error(f"{path} is in {language[:MAX_REASON_LENGTH]}, and samebits runs only Python")
    return cells
