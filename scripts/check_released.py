"""Fails if a released line of a record has changed or gone. Usage: check_released.py [ROOT]

tests/data/released.txt names each released state of a record by its git blob, so regenerating the
record cannot change what it is compared with. Only an upgrade step in CHANGELOG.md allows a change;
see docs/contributing.md. Exits with 77, which scripts/test counts as skipped, if a record has
changed and there is no git history to compare it with.
"""

import hashlib
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

RELEASED = "tests/data/released.txt"
CHANGELOG = "CHANGELOG.md"
SKIPPED = 77

# Where a line of a record has its name. The first pattern that matches counts.
NAME_PATTERNS = [
    r'^\{"([^"]+)"',  # a case of golden.inc
    r"^SB_API [^(]*?(\w+)\(",
    r"^typedef [^{(]*\(\*(\w+)\)",
    r"^typedef .*?(\w+);$",
    r"^#define (\w+)",
    r"^enum \{ (\w+)",
    r"^\s*(\S*)",
]


class Change(NamedTuple):
    """What an upgrade step allows: that lines of this name differ from that release's."""

    since: str
    record: str  # the file's name, without its folder
    name: str

    def allows(self, version: str, path: str, line: str) -> bool:
        is_named = (self.record, self.name) == (Path(path).name, name_of(line))
        return is_named and numbers_of(version) <= numbers_of(self.since)


def numbers_of(version: str) -> list[int]:
    return [int(number) for number in version.split(".")]


def name_of(line: str) -> str:
    return next(filter(None, (re.search(pattern, line) for pattern in NAME_PATTERNS)))[1]


def listed_changes(changelog: str) -> list[Change]:
    """A step is an item of a list, and names its lines below its own text."""
    sections = re.findall(r"^#+ Upgrading from ([\d.]*\d)\n(.*?)(?=^#|\Z)", changelog, re.M | re.S)
    return [
        Change(since, record, name)
        for since, section in sections
        for step in re.findall(r"^- \S.*((?:\n  .*)+)", section, re.M)
        for record, names in re.findall(r"^  Changed in `(.+?)`:((?:\s+`.+?`,?)+)", step, re.M)
        for name in re.findall(r"`(.+?)`", names)
    ]


def git(root: Path, *arguments: str) -> str | None:
    try:
        done = subprocess.run(["git", "-C", root, *arguments], capture_output=True, text=True)
    except FileNotFoundError:
        return None
    return done.stdout if done.returncode == 0 else None


def has_whole_history(root: Path) -> bool:
    # A tarball may be unpacked inside another project's repository.
    if not (root / ".git").exists():
        return False
    return git(root, "rev-parse", "--is-shallow-repository") == "false\n"


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def entries(text: str) -> list[str]:
    """The lines that are neither blank nor comments."""
    return [
        line for line in text.splitlines() if line.strip() and not line.startswith(("# ", "//"))
    ]


def has_grown(released: str, current: set[str]) -> bool:
    """Returns whether the line declares a struct or an enum that has only gained last members."""
    declaration = re.fullmatch(r"((?:typedef struct|typedef enum|enum) .*?),? (\}[^}]*)", released)
    if not declaration:
        return False
    members, end = declaration.groups()
    separator = " " if members.endswith(";") else ","
    return any(line.startswith(members + separator) and line.endswith(end) for line in current)


def repeated_names(path: str, current: str) -> list[str]:
    """A digest's line begins with its name. A second line of that name could override the first."""
    names = Counter(line.split()[0] for line in entries(current) if not path.endswith("api.txt"))
    return [name for name, count in names.items() if count > 1]


def read(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    changes = listed_changes(read(root / CHANGELOG).decode())
    # A step that allows nothing now would later hide a change that nobody meant.
    unused = set(changes)
    failed = unchecked = lines = 0
    for entry in entries((root / RELEASED).read_text()):
        version, path, blob = entry.split()
        content = read(root / path)
        current = content.decode()
        released = current if blob_id(content) == blob else git(root, "cat-file", "blob", blob)
        if released is not None:
            lines += len(released.splitlines())
            found = [f"named twice: {name}" for name in repeated_names(path, current)]
            kept = set(current.splitlines())
            for line in released.splitlines():
                if line in kept or has_grown(line, kept):
                    continue
                allowing = {change for change in changes if change.allows(version, path, line)}
                unused -= {change for change in allowing if change.since == version}
                if not allowing:
                    found.append(
                        f"changed or gone: {line} (no upgrade step names `{name_of(line)}`)"
                    )
        elif has_whole_history(root):
            found = [f"git has no blob {blob}"]
        else:
            print(f"{path}: NOT CHECKED against {version}, which needs a full git clone")
            unchecked += 1
            continue
        for fault in found:
            print(f"{path}, released in {version}: {fault}")
        failed += len(found)
    for since, record, name in sorted(() if unchecked else unused):
        print(f"{CHANGELOG} names `{name}`, but no such line of {record} has changed since {since}")
        failed += 1
    print(f"{lines} released lines checked, {failed} faults, {unchecked} records not checked")
    if failed or not (lines or unchecked):
        return 1
    return SKIPPED if unchecked else 0


if __name__ == "__main__":
    sys.exit(main())
