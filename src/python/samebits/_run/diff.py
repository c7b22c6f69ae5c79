"""The part of `samebits diff` that lives in Python, for src/cli/diff/command.c.

It compares traces of `samebits run`, and writes the files of --html and --summary for every kind of
input. The other kinds are compared by the C program, which hands over its verdict as JSON.
"""

import argparse
import subprocess
from pathlib import Path

from .._library import prefix
from ..errors import Error
from .launcher.terminal import say
from .reports.files import ReportFiles
from .reports.json_form import from_json, to_json
from .reports.text import print_lines
from .traces import comparison
from .traces.records import Reader, is_a_trace
from .traces.text_format import TextTrace, is_a_text_trace
from .traces.verdict import COULD_NOT_RUN, Verdict, could_not_run


def _compare_in_c(names: list[str], with_curves: bool) -> Verdict:
    command = [str(prefix() / "bin" / "samebits"), "diff", "--json", "--", *names]
    # A name such as /dev/fd/63 needs the descriptors that we have inherited.
    done = subprocess.run(command, stdout=subprocess.PIPE, close_fds=False)
    if done.returncode < 0 or not done.stdout.endswith(b"\n}\n"):
        raise Error("the comparison ended without a verdict")
    verdict, paths = from_json(done.stdout), [Path(name) for name in names]
    if with_curves and verdict.status != COULD_NOT_RUN and all(map(is_a_text_trace, paths)):
        verdict.curves = [TextTrace(path).curve() for path in paths]
    return verdict


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--html", type=Path)
    parser.add_argument("--summary", type=Path)
    # argparse would drop a file that is named "--".
    options, names = parser.parse_args(arguments[:-3]), arguments[-2:]
    paths, files = [Path(name) for name in names], ReportFiles(options.html, options.summary)
    try:
        files.claim(names, paths)
        # Without files to write, the C program calls this only for what looks like our traces.
        if (options.html or options.summary) and not all(map(is_a_trace, paths)):
            verdict = _compare_in_c(names, with_curves=bool(options.html))
        else:
            verdict = comparison.diff(*map(Reader, paths))
    except (Error, OSError) as error:
        say([str(error)])
        verdict = could_not_run(names, str(error))
    verdict = files.write(verdict)
    print_lines(to_json(verdict).splitlines() if options.json else verdict.lines)
    return verdict.status
