"""Finds the OpenCL driver of the extra `cpu`, which pip cannot register with the loader."""

import os
from contextlib import suppress


def offer_installed_driver() -> None:
    """Names the driver to the library, which loads it if no other driver offers the CPU."""
    if "SAMEBITS_CPU_DRIVER" in os.environ:
        return
    from importlib import metadata  # which is slow to import

    with suppress(metadata.PackageNotFoundError):
        for file in metadata.files("intel-opencl-rt") or ():
            if file.name == "libintelocl.so":
                os.environ["SAMEBITS_CPU_DRIVER"] = os.path.abspath(str(file.locate()))
