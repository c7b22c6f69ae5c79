"""Writes the files of --html and --summary, and never touches any other file."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...errors import Error
from ..launcher.terminal import say
from ..traces.verdict import COULD_NOT_RUN, EQUAL, Verdict, could_not_run

UNFINISHED = "the check is still running, or it was killed before it had a verdict"
_PAGE_START = b"<!DOCTYPE html>\n<!-- A report of samebits -->\n"
_SUMMARY_SUFFIXES = "", ".md", ".markdown", ".txt"  # GitHub's file has none.


def _is_within(path: Path, other: Path) -> bool:
    """Returns whether the path is the other one, by any name, or lies in that folder."""
    is_below = Path(os.path.realpath(path)).is_relative_to(os.path.realpath(other))
    return is_below or (path.exists() and other.exists() and path.samefile(other))


def _start_of(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(1024)


def _check_page(path: Path) -> None:
    """Only an empty file or an earlier page is replaced, so that a typo costs no other file."""
    start = _start_of(path)
    is_a_page = start.replace(b"\r", b"").startswith(_PAGE_START)
    if path.exists() and not (path.is_file() and (is_a_page or not start)):
        raise Error(f"{path} exists and is no page of samebits; give --html another file")


def _check_summary(path: Path) -> None:
    start = _start_of(path)
    is_other = start.startswith((b"#!", b"samebits-trace", b"\x1f\x8b", b"{")) or b"\0" in start
    if start and (is_other or path.suffix.lower() not in _SUMMARY_SUFFIXES):
        raise Error(f"{path} exists and is no Markdown; give --summary another file")


def _replace(path: Path, contents: bytes) -> None:
    """Leaves the old file or the whole new one. A link stays a link."""
    target = Path(os.path.realpath(path))
    new = target.with_name(f".samebits-{os.urandom(8).hex()}")
    try:
        with new.open("xb") as file:
            file.write(contents)
        new.replace(target)
    finally:
        new.unlink(missing_ok=True)


class ReportFiles:
    """`claim` comes before the comparison, and `write` after it, even if `claim` has failed."""

    def __init__(self, html: Path | None, summary: Path | None) -> None:
        self._html, self._summary = html, summary
        self._page: Path | None = None  # It is absolute, as a notebook may change its folder.
        self._summary_file: int | None = None  # It stays open, as it may be a pipe.

    def _write_page(self, path: Path, verdict: Verdict) -> None:
        from .page import to_html  # Only a page should pay for this import.

        try:
            _check_page(path)  # also at the end, as the program may have written a file there
            _replace(path, _PAGE_START + to_html(verdict).encode())
        except OSError as error:
            raise Error(f"cannot write {self._html}: {error.strerror}") from None

    def _append_summary(self, verdict: Verdict, descriptor: int) -> None:
        from .markdown import to_markdown

        try:
            with open(descriptor, "ab") as file:
                file.write(to_markdown(verdict).encode())
        except OSError as error:
            raise Error(f"cannot write {self._summary}: {error.strerror}") from None

    def _claim_page(self, path: Path, names: list[str]) -> None:
        unfinished = could_not_run(names, UNFINISHED)
        self._write_page(path, replace(unfinished, headline="There is no verdict yet"))
        self._page = path.absolute()

    def _claim_summary(self, path: Path) -> None:
        _check_summary(path)
        try:
            self._summary_file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        except OSError as error:
            raise Error(f"cannot write {path}: {error.strerror}") from None

    def claim(self, names: list[str], used: Sequence[Path]) -> None:
        """Makes sure that the files can be written, and replaces the page of an earlier check with
        one that has no verdict. `used` are the files and folders of the comparison itself."""

        def require_apart(option: str, path: Path, others: Sequence[Path]) -> None:
            for other in others:
                if _is_within(path, other):
                    raise Error(f"{option} {path} would change {other}; name another file")

        if self._html:
            require_apart("--html", self._html, used)
            self._claim_page(self._html, names)
        if self._summary:
            require_apart("--summary", self._summary, [*used, *filter(None, [self._html])])
            self._claim_summary(self._summary)

    def write(self, verdict: Verdict) -> Verdict:
        """Returns the verdict to exit with, which is not "equal" if a file could not be written."""

        def failed(error: Error) -> Verdict:
            say([str(error)])
            if verdict.status != EQUAL:
                return verdict
            headline = "The results are equal, but a report could not be written"
            return replace(verdict, status=COULD_NOT_RUN, headline=headline, cause=str(error))

        try:
            if self._page:
                self._write_page(self._page, verdict)
        except Error as error:
            verdict = failed(error)
        try:
            if self._summary_file is not None:
                self._append_summary(verdict, self._summary_file)
        except Error as error:
            verdict = failed(error)
        return verdict
