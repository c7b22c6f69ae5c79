"""Holds the tree to the layout of docs/architecture.md."""

import os

from processes import ROOT

# A folder should have about 30 files at most. cl/args, with a header for each family, has the most.
MOST_FILES = 35


def test_no_folder_is_crowded():
    sizes = {
        folder: len(files)
        for top in ("bench", "cl", "include", "scripts", "src", "tests")
        for folder, _, files in os.walk(ROOT / top)
        if "__pycache__" not in folder
    }
    assert sizes and not {folder: size for folder, size in sizes.items() if size > MOST_FILES}


def test_every_kernel_file_opens_with_a_comment():
    paths = [path for path in ROOT.glob("cl/**/*") if path.suffix in (".cl", ".h")]
    assert paths and not [path for path in paths if not path.read_text().startswith("//")]


def test_each_reference_is_named_for_a_family_of_ops():
    def has_op_file(reference):
        families = ROOT.glob(f"src/ops/{reference.parent.name}/*.c")
        return any(f"{reference.stem}_".startswith(f"{family.stem}_") for family in families)

    references = list(ROOT.glob("src/conformance/*/*.c"))
    assert references and not [path for path in references if not has_op_file(path)]
