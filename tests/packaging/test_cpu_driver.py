"""Tests Intel's runtime in the kind of folder where the extra `cpu` may put it."""

import os
import shutil
from pathlib import Path

from processes import shell


def test_a_space_in_the_path_of_intels_runtime_is_named_as_the_cause(prefix, tmp_path):
    library = Path(Path(os.environ["INTEL_ICD"]).read_text().strip())
    folder = tmp_path / "my project"
    folder.mkdir()
    shutil.copy(library, folder)
    listing = shell(
        f"{prefix}/bin/samebits devices 2>&1 || true",
        OCL_ICD_VENDORS=folder / library.name,
        LD_LIBRARY_PATH=f"{library.parent}:{library.parents[1]}:{os.getenv('LD_LIBRARY_PATH', '')}",
        SAMEBITS_DEVICE="",
    )
    shutil.rmtree(folder)
    assert f"does not work in a path with a space, and it is in {folder}/" in listing
