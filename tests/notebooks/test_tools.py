"""samebits run on jupyter execute, nbconvert and papermill."""

from pathlib import Path

from notebook_support import DATA, EXECUTE, LOOP, in_scratch_folder, notebook, run  # noqa: F401

from samebits._run.traces.records import FINISHED, Reader


def test_the_tools_of_jupyter_are_traced_and_never_stop_or_die_unnoticed():
    name = notebook(DATA, LOOP.format(2))
    run("--trace=t", "--trace-level=ops", *EXECUTE, name)
    trace = Reader(Path("t"))
    assert trace.end.end == FINISHED and trace.end.digests
    sources = {op.source for op in next(trace.steps()).ops}
    assert {"cell In [2], line 3", "a cell's function Net.forward, line 2"} <= sources
    assert (
        "equal in steps 1 to 2"
        in run("--expect=t", "--steps=2", "-m", "papermill", name, "o.ipynb").stderr
    )
    convert = ["-m", "nbconvert", "--to=notebook", "--execute", name]
    assert "give its name to samebits run" in run("--steps=1", *convert, status=1).stderr
    killing = "--ExecutePreprocessor.shutdown_kernel=immediate"
    assert "kernel was killed" in run("--trace=t", *convert, killing, status=2).stderr
