"""The build backend for pip: scikit-build-core's, after a check for a C compiler.

The check comes first because pip downloads all dependencies, such as PyTorch, before it builds.
"""

import os
import shlex
import shutil
import subprocess
import sys

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403

Settings = dict[str, str | list[str]]


def _stop_without_compiler() -> None:
    compiler = os.environ.get("CC") or next(filter(shutil.which, ("gcc", "clang")), "cc")
    # Debian can have gcc without the C library's headers.
    probe = [*shlex.split(compiler), "-fsyntax-only", "-xc", "-"]
    try:
        subprocess.run(probe, input=b"#include <stdio.h>\n", check=True)
    except (OSError, subprocess.CalledProcessError):
        sudo = "sudo " if os.geteuid() else ""
        sys.exit(
            f"samebits needs a C compiler, and `{compiler}` does not work. Set CC, install a wheel "
            "of samebits, or on Debian or Ubuntu run:\n\n"
            f"    {sudo}apt-get update && {sudo}apt-get install g++\n"
        )


def get_requires_for_build_wheel(config_settings: Settings | None = None) -> list[str]:
    _stop_without_compiler()
    return list(build.get_requires_for_build_wheel(config_settings))


def get_requires_for_build_editable(config_settings: Settings | None = None) -> list[str]:
    _stop_without_compiler()
    return list(build.get_requires_for_build_editable(config_settings))
