"""Parses the command lines of the commands that live in Python. It works without the C library.

The shell's completion reads the help text. It offers the lower-case words of a metavar such as
`cpu|gpu|NAME`, file names for `FILE`, and folders for `DIR`.
"""

import argparse
from collections.abc import Iterable
from typing import Any, NoReturn

from ._run.launcher.terminal import printable


def _suggestion(word: str, known: Iterable[str]) -> str:
    """Returns "; did you mean X?" for the closest known word, or "" if none is close."""
    import difflib  # Only a mistake should pay for this import.

    typed = word.lstrip("-").lower()
    by_name = {full.lstrip("-"): full for full in known}
    completions = [name for name in by_name if len(typed) > 1 and name.startswith(typed)]
    close = sorted(completions, key=len) or difflib.get_close_matches(typed, by_name, cutoff=0.7)
    return f"; did you mean {by_name[close[0]]}?" if close else ""


class Parser(argparse.ArgumentParser):
    """Prints help as the C program does, and suggests a word for a mistyped option or choice.

    `usage` and each line of `example` begin with the command's name, as in "show TRACE [OPTIONS]".
    """

    def __init__(self, usage: str, description: str, example: str) -> None:
        self._command = usage.split()[0]
        examples = "".join(f"\n  samebits {line}" for line in example.splitlines())
        super().__init__(
            prog=f"samebits {self._command}",
            usage=f"samebits {usage}",
            description=description,
            epilog=f"example:{examples}",
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(
                prog, max_help_position=28, width=100
            ),
            allow_abbrev=False,
        )

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        options, unknown = self.parse_known_args(args, namespace)
        for word in unknown:
            if word.startswith("-"):
                name = word.partition("=")[0]
                known = [option for action in self._actions for option in action.option_strings]
                hint = _suggestion(name, known) or f"; see samebits help {self._command}"
                self.error(f"{self._command} has no option {name}{hint}")
        if unknown:
            self.error(f"there are too many arguments: {' '.join(unknown)}")
        return options

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            name = "/".join(action.option_strings) or action.dest
            choices = [str(choice) for choice in action.choices]
            hint = _suggestion(str(value), choices)
            self.error(f'{name} is "{value}", and must be one of {"|".join(choices)}{hint}')

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"samebits: {printable(message)}\n{self.format_usage()}")
