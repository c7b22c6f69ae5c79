"""Prints the public API, one declaration or macro a line. Usage: list_api.py [INCLUDE_FOLDER]

The record is the headers' own text, without comments and line breaks, so nothing is parsed.
"""

import re
import sys
from pathlib import Path


def declarations(header: str) -> list[str]:
    text = re.sub(r"//.*", "", header).replace("\\\n", "")
    macros = re.findall(r"^#define SB_(?!VERSION\b).*", text, re.M)
    others = re.findall(r"^(?:SB_API|typedef|enum)(?:[^;{]|\{[^}]*\})*;", text, re.M)
    return [" ".join(declaration.split()) for declaration in macros + others]


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "include"
    headers = (path.read_text() for path in (folder / "samebits").glob("*.h"))
    print("\n".join(sorted(line for header in headers for line in declarations(header))))


if __name__ == "__main__":
    main()
