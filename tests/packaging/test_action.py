"""Lints the GitHub Action, and runs its installation, its cache and its failures.

tests/torch/test_run.py has its green and red checks, which need PyTorch.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from action_runner import ACTION, Runner
from processes import ROOT, shell

A_TRACE = ROOT / "tests" / "data" / "stored" / "run.trace"


@pytest.fixture
def runner(tmp_path):
    shutil.copy(A_TRACE, "gpu.trace")
    return Runner(tmp_path / "runner")


def assert_could_not_run(job):
    assert job.has_failed and job.outputs["status"] == "2", job.log
    assert "could be compared" in job.summary and "::error" in job.log


def test_actionlint_accepts_the_workflow_and_the_action():
    shell('git init -q && mkdir -p .github/workflows samebits && cp "$source/action.yml" samebits')
    shutil.copy(ROOT / "docs" / "ci.yml", ".github/workflows")
    # actionlint reads only the inputs of an action, so its steps become a workflow too.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: about["value"] for name, about in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-24.04", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    Path(".github/workflows/steps.yml").write_text(yaml.safe_dump(workflow))
    shell('"$ACTIONLINT"')


def test_it_installs_its_checkout_and_keeps_the_versions_that_are_installed(tmp_path):
    # As in docs/ci.yml, the working folder has a folder with the package's name.
    Path("samebits").symlink_to(ROOT)
    shell(f"{sys.executable} -m venv venv", PYTHONPATH="")
    (packages,) = Path("venv").glob("lib/*/site-packages")

    def pretend_installed(name, version):
        (folder := packages / f"{name}-{version}.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}")
        (folder / "RECORD").touch()
        return folder

    runner = Runner(tmp_path / "runner", tmp_path / "samebits")
    inputs = {"run": "true", "expect": A_TRACE}
    variables = {
        "PATH": f"{tmp_path}/venv/bin:{os.environ['PATH']}",
        "PYTHONPATH": "",
        "SAMEBITS_PREFIX": "",
        "SAMEBITS_DEPS": os.environ.get("SAMEBITS_DEPS", ROOT / ".deps"),
        "SKBUILD_CMAKE_BUILD_TYPE": "None",  # Without optimisation it builds in half the time.
    }
    torch, numpy = pretend_installed("torch", "2.0.0"), pretend_installed("numpy", "1.20.0")
    job = runner.run(inputs, **variables)
    assert_could_not_run(job)
    assert "numpy==1.20.0" in job.log and numpy.exists()

    shutil.rmtree(numpy)
    job = runner.run(inputs, **variables)
    assert "samebits: device: " in job.log and "nothing was traced" in job.summary, job.log
    assert list(packages.glob("torch*")) == [torch]


def test_a_failed_check_saves_its_kernels_and_a_later_one_adds_to_them(runner):
    def check(*ops):
        calls = "".join(f"print(samebits.{op}(numpy.ones(3, 'f')))\n" for op in ops)
        Path("ops.py").write_text(f"import numpy, samebits\n{calls}raise SystemExit(1)")
        job = runner.run({"run": "ops.py", "expect": "gpu.trace"}, skip=["install"])
        assert_could_not_run(job)
        assert "failed with status 1" in job.summary
        return job.context.get("steps.restore.outputs.cache-matched-key")

    assert check("sqrt") is None
    (first,) = runner.cache_keys
    assert check("sqrt") == first and runner.cache_keys == [first]
    assert check("sqrt", "negative") == first and len(runner.cache_keys) == 2


def test_the_inputs_stay_text(runner):
    odd = '$(touch made) `touch made`; touch made # * ~ $HOME "\n::error::'
    Path(odd).mkdir()
    shutil.copy("gpu.trace", Path(odd, f"-{odd}"))
    Path(odd, "echo.py").write_text("import json, sys; json.dump(sys.argv[1:], open('words', 'w'))")
    run = f"echo.py $(touch made) `id` ; * \\\n  $HOME '{odd}' ''"
    job = runner.run({"run": run, "expect": f"-{odd}", "working-directory": odd}, skip=["install"])
    assert "nothing was traced" in job.summary, job.log
    words = ["$(touch", "made)", "`id`", ";", "*", "$HOME", odd, ""]
    assert json.loads(Path(odd, "words").read_text()) == words
    job = runner.run({"run": "true", "expect": "gpu.trace", "steps": odd}, skip=["install"])
    assert_could_not_run(job)
    assert not list(Path().rglob("made"))


@pytest.mark.parametrize(
    "inputs, cause",
    [
        ({"run": "true"}, "are required"),
        ({"run": "true", "expect": "missing.trace"}, "missing.trace"),
        ({"run": "'true", "expect": "gpu.trace"}, "No closing quotation"),
        ({"run": "--help", "expect": "gpu.trace"}, "usage"),
    ],
)
def test_a_check_that_compared_nothing_fails_the_job(runner, inputs, cause):
    job = runner.run(inputs, skip=["install"])
    assert_could_not_run(job)
    assert cause in job.log and job.outputs["trace"] == ""
