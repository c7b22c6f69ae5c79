"""Runs action.yml as a runner of GitHub would. Its shell steps are really executed, and folders
stand in for GitHub's cache and its store of artifacts. It knows only the expressions that we use.
"""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from processes import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
WORKFLOW = yaml.safe_load((ROOT / "docs" / "ci.yml").read_text())
ARTIFACT_URL = "https://artifacts.invalid/1"


@dataclass
class Job:
    context: dict[str, str]  # by the names in expressions, such as "steps.check.outputs.status"
    has_failed: bool = False
    log: str = ""
    summary: str = ""
    outputs: dict[str, str] = field(default_factory=dict)
    artifacts: dict[str, list[str]] = field(default_factory=dict)

    def evaluate(self, expression):
        if "||" in expression:
            return next(filter(None, map(self.evaluate, expression.split("||"))), "")
        if "&&" in expression:
            return all(map(self.evaluate, expression.split("&&")))
        if comparison := re.fullmatch(r"(.*) ([=!])= '(.*)'\s*", expression):
            return (self.evaluate(comparison[1]) == comparison[3]) == (comparison[2] == "=")
        name = expression.strip()
        assert re.fullmatch(r"always\(\)|(inputs|steps)\.[\w.-]+", name), name
        return name == "always()" or self.context.get(name, "")

    def expand(self, text):
        return re.sub(r"\$\{\{(.*?)\}\}", lambda found: self.evaluate(found[1]), text)


class Runner:
    """Runs jobs in the working folder. They share a cache, and each has an empty RUNNER_TEMP."""

    def __init__(self, folder, action_path=ROOT):
        self.temp, self.cache_folder = Path(folder, "temp"), Path(folder, "caches")
        self.action_path = action_path
        self.cache_keys = []  # from the oldest to the newest

    def run(self, inputs, skip=(), **variables):
        """`skip` has the ids of steps that are left out."""
        shutil.rmtree(self.temp, ignore_errors=True)
        self.temp.mkdir(parents=True)
        assert inputs.keys() <= ACTION["inputs"].keys()
        defaults = {name: about.get("default", "") for name, about in ACTION["inputs"].items()}
        job = Job({f"inputs.{name}": str(value) for name, value in (defaults | inputs).items()})
        for step in ACTION["runs"]["steps"]:
            condition = step.get("if", "always()")
            is_blocked = job.has_failed and "always()" not in step.get("if", "")
            if is_blocked or step.get("id") in skip or not job.evaluate(condition):
                continue
            if "uses" in step:
                succeeded, outputs = True, self._use(job, step)
            else:
                succeeded, outputs = self._execute(job, step, variables)
            job.has_failed |= not succeeded
            job.context[f"steps.{step.get('id')}.outcome"] = "success" if succeeded else "failure"
            job.context |= {f"steps.{step.get('id')}.outputs.{k}": v for k, v in outputs.items()}
        job.outputs = {name: job.expand(o["value"]) for name, o in ACTION["outputs"].items()}
        return job

    def _execute(self, job, step, variables):
        assert step["shell"] == "bash" and "${{" not in step["run"]
        files = Path(tempfile.mkdtemp(dir=self.temp))
        outputs, summary = files / "outputs", files / "summary"
        outputs.touch()
        summary.touch()
        variables = variables | {
            "GITHUB_ACTION_PATH": self.action_path,
            "GITHUB_OUTPUT": outputs,
            "GITHUB_STEP_SUMMARY": summary,
            "RUNNER_TEMP": self.temp,
            **{name: job.expand(value) for name, value in step.get("env", {}).items()},
        }
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=job.expand(step.get("working-directory", ".")),
            env=os.environ | {name: str(value) for name, value in variables.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        job.log += done.stdout
        job.summary += summary.read_text()
        lines = outputs.read_text().splitlines()
        return done.returncode == 0, dict(line.split("=", 1) for line in lines)

    def _use(self, job, step):
        given = {name: job.expand(value) for name, value in step["with"].items()}
        path = Path(given["path"])
        match step["uses"].partition("@")[0]:
            case "actions/cache/restore":
                keys = [key for key in self.cache_keys if key.startswith(given["restore-keys"])]
                if keys:
                    shutil.copytree(self.cache_folder / keys[-1], path)
                    return {"cache-matched-key": keys[-1]}
            case "actions/cache/save":
                shutil.copytree(path, self.cache_folder / given["key"])  # A key is written once.
                self.cache_keys.append(given["key"])
            case "actions/upload-artifact":
                if names := sorted(os.listdir(path)):
                    job.artifacts[given["name"]] = names
                    return {"artifact-url": ARTIFACT_URL}
            case other:
                raise NotImplementedError(other)
        return {}
