"""Finds a process of the program that has loaded PyTorch or Thinc without samebits.

That happens where a shell replaces PYTHONPATH, or Python starts with -I, -E or -S.
"""

import os
from contextlib import suppress
from pathlib import Path

from ..process.channel import MARKER

_LIBRARIES = b"/libtorch_python.so", b"/thinc/backends/"


class Descendants:
    def __init__(self, root: int, folder: str) -> None:
        self._root = root
        self._marker = os.fsencode(f"/{os.path.basename(folder)}/{MARKER}")
        self._parents: dict[int, int] = {}
        self._covered: dict[int, bytes] = {}  # the auxiliary vector, which an exec changes

    def _all(self) -> list[int]:
        known, self._parents = self._parents, {}
        for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
            with suppress(OSError, IndexError):  # it has just ended
                self._parents[pid] = known[pid] if pid in known else _parent_of(pid)
        found = [self._root]
        for parent in found:
            found += [p for p in self._parents if self._parents[p] == parent and p not in found]
        return found

    def without_samebits(self) -> int | None:
        for pid in self._all():
            with suppress(OSError):
                program = Path(f"/proc/{pid}/auxv").read_bytes()
                if self._covered.get(pid) == program:
                    continue
                maps = Path(f"/proc/{pid}/maps").read_bytes()
                if self._marker in maps:
                    self._covered[pid] = program
                # A list that is read while its process ends can lack its last lines.
                elif b"[stack]" in maps and any(library in maps for library in _LIBRARIES):
                    return pid
        return None


def _parent_of(pid: int) -> int:
    return int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
