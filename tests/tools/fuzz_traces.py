"""Atheris's entry for Python's readers of traces, their comparison, and the reports. The input is
the unzipped text of a run's trace, or the file itself if it starts like gzip or like a trace of
format 1. FUZZ_SOUND names a run's trace to compare it with."""

import gzip
import json
import os
import sys
from contextlib import redirect_stdout, suppress
from io import StringIO
from pathlib import Path

import atheris

from samebits import Error

with atheris.instrument_imports():
    from samebits._run import show
    from samebits._run.reports.json_form import to_json
    from samebits._run.reports.markdown import to_markdown
    from samebits._run.reports.page import to_html
    from samebits._run.traces.comparison import diff
    from samebits._run.traces.records import Reader
    from samebits._run.traces.text_format import TextTrace, is_a_text_trace
    from samebits._run.traces.verdict import DIFFERENT, Verdict

SOUND, PATH = Reader(Path(os.environ["FUZZ_SOUND"])), Path("input.trace")


def report(verdict):
    json.loads(to_json(verdict))
    to_markdown(verdict).encode()
    to_html(verdict).encode()


def compare(data):
    is_whole = data.startswith((b"\x1f\x8b", b"samebits-trace"))
    PATH.write_bytes(data if is_whole else gzip.compress(data, 0))
    with suppress(Error), redirect_stdout(StringIO()):
        show.main([str(PATH)])
    with suppress(Error):
        if is_a_text_trace(PATH):
            curves = [TextTrace(PATH).curve()] * 2
            report(Verdict(DIFFERENT, "traces", ["a", "b"], "", step=1, curves=curves))
            return
        trace = Reader(PATH)
        assert diff(trace, trace).status == 0
        report(diff(trace, SOUND))
        diff(SOUND, trace)


atheris.Setup(sys.argv, compare)
atheris.Fuzz()
