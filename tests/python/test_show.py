"""samebits show, on traces of every format."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from made_traces import STORED, like_a_real_run, samebits, written

import samebits as sb
from samebits._run.traces.records import FAILED, Step

TEXT_TRACE = STORED.with_name("lstm.trace")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SAMEBITS_PYTHON", sys.executable)


def show(*arguments, status=0):
    return samebits("show", *arguments, status=status).stdout


def rows(text):
    """Returns the words of each line that starts with a step's number."""
    return [words for words in map(str.split, text.splitlines()) if words and words[0].isdigit()]


def numbers(text):
    return [int(words[0]) for words in rows(text)]


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("run.trace", ["format 2, level ops", "train.py --steps 3", "Adam", "the run finished"]),
        ("stopped-run-3.trace", ["format 3, level steps", "torch 2.", "3; the run was stopped"]),
    ],
)
def test_a_stored_run_has_its_summary_and_steps(name, facts):
    text = show(STORED.with_name(name))
    assert [fact for fact in facts if fact not in text] == []
    assert rows(text)[1][:3] == ["2", "0.6623921990394592", "37e6e495dd321ee2"]


def test_a_long_run_shows_its_ends_unless_steps_are_chosen():
    written("a", like_a_real_run(50))
    assert numbers(text := show("a")) == [*range(1, 11), *range(41, 51)] and "30 more" in text
    assert numbers(show("--all", "a")) == [*range(1, 51)]
    for choice, steps in {"7": [7], "20:22": [20, 21, 22], "49:": [49, 50], ":2": [1, 2]}.items():
        assert numbers(show("--steps", choice, "a")) == steps
    assert "no step is in that range" in show("--steps", "51:", "a")
    assert "no step or range" in samebits("show", "--steps", "9:3", "a", status=2).stderr


def test_each_rank_has_a_table():
    written("a", [Step(loss=f"{rank}.5", rank=rank) for _ in range(2) for rank in range(6)])
    assert "2 in each of 6 ranks" in (text := show("a")) and "2 more ranks" in text
    assert rows(show("--rank", "5", "a")) == [["1", "5.5"], ["2", "5.5"]]
    assert len(rows(show("--all", "a"))) == 12
    assert "has no rank 6" in samebits("show", "--rank", "6", "a", status=2).stderr


def test_odd_losses_and_runs_without_steps_are_described():
    written("a", [Step(loss=loss) for loss in ("1 2", "", "nan", "0.5", "\x1b[2J")])
    assert "first 3, last 0.5, lowest 0.5 in step 4; NaN or infinite in 1 of" in (text := show("a"))
    assert "\x1b" not in text and r"\x1b[2J" in text
    written("b", [Step(outputs="1234", is_closing=True)])
    assert "no steps\nat the end: outputs 1234" in show("b")


def test_a_crashed_or_damaged_trace_shows_the_steps_that_it_has():
    steps = list(like_a_real_run(3))
    written("crashed", steps, FAILED)
    assert "crashed" in show("crashed")
    lines = gzip.decompress(Path("crashed").read_bytes()).splitlines(keepends=True)
    Path("a").write_bytes(gzip.compress(b"".join([*lines[:3], b"nonsense\n", *lines[3:]])))
    done = samebits("show", "a", status=2)
    assert numbers(done.stdout) == [1, 2] and "damaged in line 4" in done.stderr
    Path("other").write_bytes(gzip.compress(b"{}"))
    assert "no trace" in samebits("show", "other", status=2).stderr


def test_the_losses_of_the_c_library_are_recovered_from_their_digests():
    losses = np.array([0.1, -3e38, 1e-45, 0, np.inf, np.nan], np.float32)
    with sb.Trace("a") as trace:
        for step, loss in enumerate(losses, 1):
            trace.step(step)
            trace.tensor("loss", loss)
    assert [words[1] for words in rows(show("a"))] == [repr(float(loss)) for loss in losses]
    Path("b").write_text(Path("a").read_text().replace("[] ", "[] 0", 1))
    assert len(rows(show("b"))[0]) == len(rows(show("a"))[0]) - 1


def test_a_text_trace_may_be_saved_anew_or_cut_short():
    text, whole = TEXT_TRACE.read_text(), rows(show(TEXT_TRACE))
    for encoding in ("utf-8-sig", "utf-16"):
        Path("a").write_text(text, encoding, newline="\r\n")
        assert rows(shown := show("a")) == whole and "the run finished" in shown
    Path("killed").write_text(text[:-200])
    assert rows(shown := show("killed"))[:3] == whole[:3] and "was killed" in shown
    Path("edited").write_text(text.replace("step\tnumber\t3", "nonsense"))
    assert numbers(show("edited", status=2)) == [0, 1, 2]


def test_a_locale_without_the_letters_gets_escapes(monkeypatch):
    written("a", [Step()], about={"the device": "caf\xe9"})
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert r"caf\xe9" in show("a")


def test_a_reader_that_leaves_gets_no_message():
    written("a", like_a_real_run(3000))
    command = f"'{os.environ['SAMEBITS']}' show --all a | head -n 1"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (done.stdout.split()[0], done.stderr) == ("trace", "")
