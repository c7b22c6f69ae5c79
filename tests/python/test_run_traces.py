"""Traces of samebits run, made without a program."""

import gzip
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from made_traces import STORED, like_a_real_run, written

from samebits import Error
from samebits._run.traces import records
from samebits._run.traces.comparison import diff
from samebits._run.traces.records import FAILED, End, Header, Op, Reader, Step, Writer
from samebits._run.traces.redaction import redacted, redacted_code


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def verdict(a, b):
    found = diff(a, b)
    return found.status, "\n".join(found.lines)


def test_the_stored_trace_opens_whole():
    done = subprocess.run([os.environ["SAMEBITS"], "diff", STORED, STORED], capture_output=True)
    assert done.returncode == 0 and b"equal in steps 1 to 3" in done.stdout
    assert [step.ops[-1].name for step in Reader(STORED).steps()] == ["sb_adam_many"] * 3


def test_stored_traces_of_both_formats_compare_with_each_other():
    older, newer = (Reader(STORED.with_name(f"stopped-run-{number}.trace")) for number in (2, 3))
    assert (older.header.version, newer.header.version) == (2, 3)
    assert all(step.inputs and step.outputs for step in newer.steps())
    for pair in ((older, newer), (newer, older)):
        assert verdict(*pair)[1].startswith("equal in steps 1 to 3")


def test_a_step_takes_under_200_bytes():
    assert written("a", like_a_real_run(2000)).path.stat().st_size < 2000 * 200


def test_every_cut_leaves_whole_steps_or_a_message():
    steps = list(like_a_real_run(4))
    whole, counts = written("a", steps).path.read_bytes(), set()
    for length in range(len(whole)):
        Path("cut").write_bytes(whole[:length])
        try:
            found = list(Reader(Path("cut")).steps())
        except Error as error:
            assert "cut" in str(error)
        else:
            assert found == steps[: len(found)]
            counts.add(len(found))
    assert counts == {1, 2, 3, 4}


def test_runs_of_other_lengths_differ_unless_one_was_stopped():
    steps = list(like_a_real_run(5))
    whole, short, stopped = (
        written("a", steps),
        written("b", steps[:3]),
        written("c", steps[:3], "stopped"),
    )
    for pair in ((whole, short), (short, whole)):
        status, text = verdict(*pair)
        assert status == 1 and "step 4: " in text
    for pair in ((whole, stopped), (stopped, whole)):
        status, text = verdict(*pair)
        assert status == 0 and "steps 1 to 3" in text and "no later step" in text
    status, text = verdict(whole, written("d", steps, digest="other"))
    assert status == 1 and "final digests differ" in text


@pytest.mark.parametrize("result", ["loss", "weights", "saved"])
def test_no_difference_is_lost_between_bookmarks(result, monkeypatch):
    monkeypatch.setattr(records, "STEPS_BETWEEN_BOOKMARKS", 4)
    steps = [replace(step, rank=rank) for step in like_a_real_run(10) for rank in (0, 1)]
    steps[4].about = {"the device": "another"}
    whole = written("a", steps)
    assert verdict(whole, whole)[1].startswith("equal in steps 1 to 10")
    assert diff(whole, whole).devices == ["another"] * 2
    for index, step in enumerate(steps):
        changed = replace(step, **{result: "1"})
        other = written("b", [*steps[:index], changed, *steps[index + 1 :]])
        for found in (diff(whole, other), diff(other, whole)):
            assert (found.status, found.step, found.rank) == (1, index // 2 + 1, step.rank)


def test_a_resumed_run_finds_its_place_even_if_its_first_step_differs():
    steps = list(like_a_real_run(6))
    whole, first = written("a", steps), replace(steps[3], start=steps[2].weights)
    resumed = written("b", [first, *steps[4:]])
    assert all(
        "equal in steps 4 to 6" in verdict(*p)[1] for p in ((whole, resumed), (resumed, whole))
    )
    wrong = written("c", [replace(first, batch="other"), *steps[4:]])
    assert "step 4: the batch differs" in verdict(wrong, whole)[1]


def test_what_follows_a_stop_is_compared_only_at_the_same_step():
    steps = list(like_a_real_run(3))
    two, other_two, three = (
        written(name, [*steps[:count], Step(saved=name, is_closing=True)], "stopped")
        for name, count in (("a", 2), ("b", 2), ("c", 3))
    )
    assert verdict(two, three)[0] == verdict(three, two)[0] == 0
    assert "after step 2: the saved tensors differ" in verdict(two, other_two)[1]


def test_steps_are_skipped_only_after_a_checkpoint_that_the_trace_knows():
    steps = list(like_a_real_run(4))
    steps[2].start = "of the second fold"
    whole = written("a", steps)
    for checkpoints in ({}, {"pretrained": "loaded"}):
        later = written("b", [replace(steps[2], checkpoints=checkpoints), steps[3]])
        assert verdict(later, whole)[0] == verdict(whole, later)[0] == 1
    steps[2].checkpoints = {"first stage": "saved"}
    later = written("b", [replace(steps[2], checkpoints={"first stage": "loaded"}), steps[3]])
    assert "equal in steps 3 to 4" in verdict(later, written("a", steps))[1]


def test_a_step_that_changes_nothing_is_no_checkpoint():
    steps = list(like_a_real_run(3))
    steps[0].weights = steps[0].start
    later = written("b", [replace(steps[1], start=steps[0].start), steps[2]])
    assert verdict(later, written("a", steps))[0] == 1


def test_a_crashed_run_can_differ_and_is_never_equal():
    steps = list(like_a_real_run(3))
    whole, crashed = written("a", steps), written("b", steps[:2], FAILED)
    Path("killed").write_bytes(
        gzip.compress(gzip.decompress(Path("a").read_bytes()).rsplit(b"\n", 2)[0] + b"\n")
    )
    for pair in ((whole, crashed), (crashed, whole), (whole, Reader(Path("killed")))):
        with pytest.raises(Error, match="crashed or was killed"):
            diff(*pair)
    assert verdict(written("c", [replace(steps[0], loss="other")], FAILED), whole)[0] == 1


def test_a_version_is_the_headline_only_where_nothing_else_explains():
    def lines(**changes):
        step = Step("s", weights="1", settings={"the rate": "1"}, about={"the device": "CPU"})
        other = replace(step, weights="2", versions={"torch": "2"}, about={"the device": "GPU"})
        first = written("a", [replace(step, versions={"torch": "1"})])
        return diff(written("b", [replace(other, **changes)]), first).lines

    version = "another version of a library: torch 2 against 1"
    assert lines()[1] == f"step 1: {version}" and lines()[-1] == "devices: GPU against CPU"
    explained = lines(settings={"the rate": "2"})
    assert explained[1] == "step 1: the rate is 2 against 1" and f"  note: {version}" in explained


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("/home/me/a.py --rate 1e-3 --hf_token hf_X", "a.py --rate 1e-3 --hf_token ..."),
        ("a.py hf_X --url=https://me:X@host -pX", "a.py ... --url=... ..."),
        ("-m b.c --pin 1234 key=7 --max_tokens 9", "-m b.c --pin ... key=... --max_tokens 9"),
        ("env A=X python -c X --password X=1 abcX==", "env A=... ... -c ... --password ... ..."),
    ],
)
def test_a_command_keeps_only_its_names_and_numbers(words, shown):
    assert redacted(words.split()) == shown


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("    y = net(x)  # the key is X\n", "y = net(x)"),
        (r"""load("a#\"X", token='X').to(d)""", """load("...", token='...').to(d)"""),
        ('f(x, """X " X', 'f(x, """..."""'),
        ('f("", 1)', 'f("...", 1)'),
    ],
)
def test_code_keeps_no_string_and_no_comment(line, shown):
    assert redacted_code(line) == shown


def test_a_secret_in_a_released_trace_is_not_printed():
    for name in "ab":
        header = Header(version=2, about={"the command": f"a.py --hf_token hf_{name} {name}.py"})
        writer = Writer(Path(name).open("wb"), header)  # noqa: SIM115
        writer.step(Step("s", loss=name))
        writer.close(End())
    text = verdict(Reader(Path("a")), Reader(Path("b")))[1]
    assert "a.py --hf_token ... a.py against a.py --hf_token ... b.py" in text


@pytest.mark.parametrize(
    ("op", "words"),
    [
        (
            Op("mm", "in", "other", "net", "a.py"),
            "equal inputs give different outputs in mm in net",
        ),
        (Op("mm", "other", "other", "net", "a.py"), "the inputs differ"),
        (Op("add", "in", "other", "net", "a.py"), "the programs part"),
        (None, "--trace-level ops"),
    ],
)
def test_arithmetic_is_blamed_only_for_equal_inputs(op, words):
    a = written("a", [Step("s", loss="1", ops=[Op("mm", "in", "out", "net", "a.py")])])
    status, text = verdict(written("b", [Step("s", loss="2", ops=[op] if op else [])]), a)
    assert status == 1 and words in text and ("at fault" in text) == words.startswith("equal")


def test_text_in_a_trace_cannot_steer_the_terminal():
    for name in "ab":
        written(name, [Step("s", weights=name, settings={"\x1b[2J\n\udc80": name})])
    done = subprocess.run([os.environ["SAMEBITS"], "diff", "a", "b"], capture_output=True)
    assert done.returncode == 1 and rb"\x1b[2J\n\udc80 is a against b" in done.stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"loss": 1}', "line 2: its member 'loss'"),
        ('{"ops": [["a"]]}', "line 2"),
        ('{"rank": 4096}', "below 4096"),
        ("[" * 100000, "line 2"),
        ('{"end": "finished"}\n{}', "line 3"),
        ('{"end": "finished"}', "no optimiser step"),
        ('{}\n{"end": "other"}', "line 3: its kind of end"),
    ],
    ids=range(7),
)
def test_damage_is_named(line, cause):
    Path("a").write_bytes(
        gzip.compress(f'{{"format":"samebits-trace","version":2}}\n{line}\n'.encode())
    )
    with pytest.raises(Error, match=cause):
        Reader(Path("a"))


def test_a_later_format_is_refused():
    Path("a").write_bytes(gzip.compress(b'{"format":"samebits-trace","version":4}\n'))
    with pytest.raises(Error, match="needs a later samebits"):
        Reader(Path("a"))
