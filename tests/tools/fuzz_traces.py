"""Atheris's entry for the reader and the comparison of run traces. The input is the unzipped text,
or if it starts like gzip the file itself. FUZZ_SOUND names a trace to compare it with."""

import gzip
import os
import sys
from contextlib import suppress
from pathlib import Path

import atheris

from samebits import Error

with atheris.instrument_imports():
    from samebits._run.traces.comparison import diff
    from samebits._run.traces.records import Reader

SOUND, PATH = Reader(Path(os.environ["FUZZ_SOUND"])), Path("input.trace")


def compare(data):
    PATH.write_bytes(data if data.startswith(b"\x1f\x8b") else gzip.compress(data, 0))
    with suppress(Error):
        trace = Reader(PATH)
        assert diff(trace, trace).status == 0
        diff(trace, SOUND)
        diff(SOUND, trace)


atheris.Setup(sys.argv, compare)
atheris.Fuzz()
