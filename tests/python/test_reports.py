"""--json, --html and --summary of diff and run. tests/browser looks into the page."""

import json
import os
import shutil
import signal
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from made_traces import STORED, like_a_real_run, samebits, written

from samebits._run.reports.series import Series, thinned
from samebits._run.traces.records import Op, Step

ODD_NAME = os.fsdecode(b"b\xff\x1b")
# For each argument it reports a step as an integration does, or fails, or signals the launcher.
PROGRAM = """import os, sys, time
from samebits._run.process.channel import Channel
print("the program's output")
channel = Channel()
for loss in sys.argv[1:]:
    if loss.startswith("-"):
        os.kill(os.getppid(), -int(loss))
        time.sleep(60 * (loss != "-9"))
        sys.exit()
    if status := loss == "fail" or channel.ask({"step": {"loss": f"{loss}.0"}}):
        sys.exit(status)
channel.ask({"digests": {"0": "d"}})
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SAMEBITS_PYTHON", sys.executable)


def parsed(done):
    return json.loads(done.stdout, parse_constant=pytest.fail)


def edited(stored, old, new):
    shutil.copy(STORED.with_name(stored), "a")
    Path(ODD_NAME).write_text(Path("a").read_text().replace(old, new))


def run_traces():
    written("a", [Step(loss="1"), Step(loss="inf")])
    written(ODD_NAME, [Step(loss="1"), Step(loss="nan")])


def traces():
    edited("lstm.trace", "84c74f52a7f16e70acd8a5dbebc73fa7", "39e13031a6ecc51f5334dc534f8004de")


def verify_reports():
    (device,) = json.loads(STORED.with_name("report.json").read_text())["devices"]
    edited("report.json", next(iter(device["cases"].values())), "0" * 16)


def tensor_files(first="a", second=ODD_NAME):
    for name, value in ((first, np.nan), (second, np.inf)):
        with open(name, "wb") as file:
            np.save(file, np.float32([1, value]))


def folders():
    os.mkdir("a")
    os.mkdir(ODD_NAME)
    tensor_files("a/x.npy", f"{ODD_NAME}/x.npy")


@pytest.mark.parametrize(
    ("make", "step", "difference"),
    [
        (run_traces, 2, {"kind": "result", "name": "loss", "values": ["inf", "nan"]}),
        (traces, 2, {"kind": "tensor", "name": "loss"}),
        (verify_reports, None, {"kind": "case"}),
        (tensor_files, None, {"values": ["0x7fc00000", "0x7f800000"], "first_index": 1}),
        (folders, None, {"kind": "tensor", "file": "x.npy", "differing_elements": 1}),
    ],
)
def test_every_kind_of_input_has_one_verdict_in_every_form(make, step, difference):
    make()
    text = samebits("diff", "a", ODD_NAME, status=1).stdout
    verdict = parsed(samebits("diff", "--json", "a", ODD_NAME, status=1))
    assert (verdict["verdict"], verdict["kind"]) == ("different", make.__name__.replace("_", " "))
    assert verdict["lines"] == text.splitlines() and verdict["step"] == step
    assert difference.items() <= verdict["differences"][0].items()
    files = "--html", "page.html", "--summary", "summary"
    assert parsed(samebits("diff", "--json", *files, "a", ODD_NAME, status=1)) == verdict
    page = Path("page.html").read_text()
    assert verdict["headline"] in page and ("<path" in page) == bool(step)
    assert samebits("diff", *files, "a", "a", status=0).stdout.count("equal") >= 1
    assert verdict["headline"] not in Path("page.html").read_text()
    summary = Path("summary").read_text()
    assert summary.count("\n### ") == 2 and text in summary


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("missing", "cannot open missing"),
        (STORED.with_name("lstm.trace"), "so they cannot be compared"),
        ("crashed", "crashed or was killed"),
        ("zip", "cannot be loaded safely|needs PyTorch"),
    ],
)
def test_a_failure_has_json_and_replaces_the_earlier_page(other, cause):
    written("a", [Step(loss="1")])
    written("crashed", [Step(loss="1")], "failed")
    Path("zip").write_bytes(b"PK\3\4")
    samebits("diff", "--html", "page", "a", "a", status=0)
    for options in ([], ["--html", "page"]):
        done = samebits("diff", "--json", *options, "a", other, status=2)
        verdict = parsed(done)
        assert verdict["verdict"] == "could not run"
        assert any(words in verdict["cause"] for words in cause.split("|"))
        assert done.stderr == f"samebits: {verdict['cause']}\n"
    assert (
        "could not run" in Path("page").read_text() and "are equal" not in Path("page").read_text()
    )


def test_there_is_json_without_python(monkeypatch):
    monkeypatch.setenv("SAMEBITS_PYTHON", "./no-python")
    assert "needs Python" in parsed(samebits("diff", "--json", STORED, STORED, status=2))["cause"]


def test_standard_input_can_be_compared_for_a_page():
    trace = STORED.with_name("lstm.trace")
    samebits("diff", "--html", "page", "-", trace, status=0, input=trace.read_text())
    assert "standard input" in Path("page").read_text()


def test_the_verdict_has_the_ops_tensors_and_settings_of_the_step():
    ops = [Op(f"op{i}", "in", "out", "net", f"a.py, line {i}") for i in range(40)]
    step = Step(loss="1", ops=ops, tensors={"w": "1", "b": "1"}, settings={"rate": "1", "eps": "0"})
    other_ops = ops[:5] + [op._replace(outputs="other") for op in ops[5:]]
    other = replace(step, loss="2", ops=other_ops, tensors={"w": "2", "b": "1"})
    other.settings, other.code = step.settings | {"rate": "2"}, {"a.py, line 5": "y = net(x)"}
    written("a", [step, other], level="ops")
    written("b", [step, step], level="ops")
    verdict = parsed(samebits("diff", "--json", "a", "b", status=1))
    assert [d["name"] for d in verdict["differences"]] == ["loss", "w"]
    assert [op["index"] for op in verdict["ops"]] == [*range(3, 25)]
    assert verdict["differing_ops"] == 35 and "samebits verify" in verdict["advice"]
    first = verdict["ops"][2]
    assert (first["code"], first["inputs_differ"], first["outputs_differ"]) == ("y = net(x)", 0, 1)
    assert {"group": "optimiser", "name": "rate", "values": ["2", "1"]} in verdict["settings"]


@pytest.mark.parametrize("option", ["--html", "--summary"])
def test_no_other_file_is_changed(option):
    run_traces()
    os.link("a", "link")
    os.mkdir("folder")
    Path("train.py").write_text("import torch\n")
    Path("job").write_text("#!/bin/sh\n")
    shutil.copy("a", "another trace")

    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = files()
    for target in ("a", "link", "another trace", "train.py", "job", "folder", "no/folder"):
        assert target in samebits("diff", option, target, "a", "a", status=2).stderr
    samebits("diff", option, "folder/new", "folder", "folder", status=2)
    samebits("run", "--expect", "a", "--trace", "new", option, "new", "true", status=2)
    assert files() == before


def test_a_report_that_is_not_written_is_never_green():
    run_traces()
    done = samebits("diff", "--json", "--summary", "/dev/full", "a", "a", status=2)
    assert parsed(done)["verdict"] == "could not run" and "No space" in parsed(done)["cause"]
    samebits("diff", "--summary", "/dev/full", "a", ODD_NAME, status=1)


def check(*arguments, status, options=("--json", "--html", "page", "--summary", "summary")):
    Path("program.py").write_text(PROGRAM)
    written("t", [Step(loss="1.0"), Step(loss="2.0"), Step(loss="3.0")], stock=True)
    command = "run", "--stock", "--expect", "t", *options, "program.py", *arguments
    return samebits(*command, status=status)


def test_a_check_prints_only_json_and_writes_its_files():
    done = check("1", "2", "3", status=0)
    assert parsed(done)["verdict"] == "equal" and "the program's output" in done.stderr
    verdict = parsed(check("1", "7", "3", status=1))
    assert (verdict["step"], verdict["names"]) == (2, ["this run", "t"])
    assert "--trace-level ops --steps 2" in verdict["advice"]
    assert Path("page").read_text().count("<path") == 2
    assert "failed with status 1" in parsed(check("1", "fail", status=2))["cause"]
    assert Path("summary").read_text().count("\n### ") == 3


def test_a_check_that_ends_early_leaves_no_earlier_verdict():
    for number, cause in ((signal.SIGTERM, "was interrupted"), (signal.SIGKILL, "was killed")):
        check("1", "2", "3", status=0)
        check("1", f"-{number}", status=-number)
        assert cause in Path("page").read_text()
    done = samebits("run", "--expect", "none", "--json", "--html", "page", "true", status=2)
    assert "none" in parsed(done)["cause"] and "No such file" in Path("page").read_text()


def test_a_check_finds_out_first_whether_it_can_report():
    done = check("1", "2", "3", status=2, options=("--html", "no/folder"))
    assert "cannot write no/folder" in done.stderr and not done.stdout
    assert check("1", "2", "3", status=2, options=("--summary", "/dev/full")).stdout
    assert "needs --expect" in samebits("run", "--json", "true", status=2).stderr


def test_thinning_keeps_spikes_gaps_and_the_first_difference():
    steps = np.arange(1.0, 100_001)
    values = 2 + np.sin(steps)
    values[[777, 31_233, 50_000]] = -5, 9, np.nan
    kept = thinned(Series(steps, values), 1, 100_000, marked=60_001).steps
    assert len(kept) < 1000 and {1, 778, 31_234, 50_001, 60_000, 60_001, 100_000} <= set(kept)


def test_a_page_does_not_grow_with_the_run():
    steps = list(like_a_real_run(5000))
    written("a", steps)
    written("b", [*steps[:100], *(replace(s, loss=f"{s.loss}e1") for s in steps[100:])])
    samebits("diff", "--html", "page", "a", "b", status=1)
    assert Path("page").stat().st_size < 60_000
