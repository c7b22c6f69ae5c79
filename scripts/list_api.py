"""Prints the public API, one declaration or macro a line. Usage: list_api.py [INCLUDE_FOLDER]"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def declarations(header: str) -> Iterator[str]:
    text = re.sub(r"//.*", "", header).replace("\\\n", "")
    yield from re.findall(r"^#define SB_(?!VERSION\b).*", text, re.M)
    yield from re.findall(r"^(?:SB_API|typedef)(?:[^;{]|\{[^}]*\})*;", text, re.M)


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "include"
    found = (
        d for path in (folder / "samebits").glob("*.h") for d in declarations(path.read_text())
    )
    print("\n".join(sorted(" ".join(declaration.split()) for declaration in found)))


if __name__ == "__main__":
    main()
