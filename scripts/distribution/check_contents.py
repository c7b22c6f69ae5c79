"""Fails if a wheel lacks the licence of something that it bundles, or an sdist has build output.

Usage: check_contents.py WHEEL SDIST
"""

import re
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import PurePosixPath

ELF_MAGIC = b"\x7fELF"
ARCHIVE_MAGIC = b"!<ar"
OWN_BINARIES = ("samebits", "compile-worker", "libsamebits*.so")
# A licence that is only named in a copyright file, and the full texts that must then be there.
FULL_TEXTS = {
    "LGPL-2.1": ("LGPL-2.1",),
    "LGPL-3": ("LGPL-3", "GPL-3"),
    "Apache-2.0": ("Apache-2.0",),
}


def bundled_parts(wheel: zipfile.ZipFile) -> Iterator[str]:
    """Yields the name of the folder of licences that each file of another project needs."""
    for name in wheel.namelist():
        path = PurePosixPath(name)
        if path.match("include/CL/*.h"):
            yield "OpenCL-headers"
        elif path.name == "libsamebits-clblast.so":
            yield "CLBlast-headers"
        elif any(fnmatch(path.name, own) for own in OWN_BINARIES):
            continue
        elif wheel.read(name).startswith((ELF_MAGIC, ARCHIVE_MAGIC)):
            yield path.name.partition(".")[0]


def wheel_problems(wheel: zipfile.ZipFile) -> Iterator[str]:
    def text_of(pattern: str) -> bytes:
        return b"".join(wheel.read(name) for name in wheel.namelist() if fnmatch(name, pattern))

    if not text_of("*.dist-info/licenses/LICENSE"):
        yield "the wheel lacks the licence of samebits"
    for part in sorted(set(bundled_parts(wheel))):
        folder = f"*.dist-info/licenses/bundled/{part}"
        notice = text_of(f"{folder}/copyright").decode()
        if not notice:
            yield f"the wheel bundles {part} without its licence"
        licences = " ".join(re.findall(r"^License:.*", notice, re.MULTILINE))
        for licence, texts in FULL_TEXTS.items():
            for text in texts:
                if licence in licences and not text_of(f"{folder}/{text}"):
                    yield f"the wheel bundles {part} without the text of {text}"
        source = text_of(f"{folder}/source-package").decode().partition("=")[0]
        if "LGPL" in licences and not text_of(f"*/sources/{source}_*.orig.tar.?z"):
            yield f"the wheel bundles {part}, which is under the LGPL, without its source"


def sdist_problems(sdist: tarfile.TarFile) -> Iterator[str]:
    for member in sdist:
        file = sdist.extractfile(member)
        is_compiled = file is not None and file.read(4) in (ELF_MAGIC, ARCHIVE_MAGIC)
        if is_compiled or member.name.endswith((".pyc", "/CMakeCache.txt")):
            yield f"the sdist holds build output: {member.name}"


def main() -> None:
    wheel_path, sdist_path = sys.argv[1:]
    with zipfile.ZipFile(wheel_path) as wheel, tarfile.open(sdist_path) as sdist:
        problems = [*wheel_problems(wheel), *sdist_problems(sdist)]
    if problems:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
