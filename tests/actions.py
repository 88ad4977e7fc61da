"""Runs the jobs of the real workflow files, each in a folder of its own, as Actions would."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from helpers import ROOT, Workspace

REPOSITORY = "someone/observatory"
_TOKEN = re.compile(r"'[^']*'|!cancelled\(\)|fromJSON|&&|\|\||[a-z][\w.-]*")
_AS_PYTHON = {"!cancelled()": "True", "fromJSON": "json.loads", "&&": "and", "||": "or"}


def read_workflow(name):
    return yaml.safe_load((ROOT / ".github" / "workflows" / name).read_text())


def evaluate(expression, context):
    def translate(match):
        if match[0] in _AS_PYTHON or match[0].startswith("'"):
            return _AS_PYTHON.get(match[0], match[0])
        value = context
        for key in match[0].split("."):
            value = value.get(key, "") if isinstance(value, dict) else ""
        return repr(value)

    return eval(_TOKEN.sub(translate, expression.strip("${} ")), {"json": json})


def expand(value, context):
    def text(result):
        return result if isinstance(result, str) else json.dumps(result)

    return re.sub(r"\$\{\{.*?\}\}", lambda m: text(evaluate(m[0], context)), text(value))


def should_run(item, context, all_is_well):
    condition = item.get("if", "'always'")
    return (all_is_well or "cancelled()" in condition) and evaluate(condition, context)


@dataclass
class Actions:
    folder: Path
    api: str
    variables: dict
    # Of the last run.
    log: str = ""
    summary: str = ""
    artifacts: dict = field(default_factory=dict)
    site: Path | None = None
    # Called with the folder of each artifact, as measured code could change it.
    tamper: object = None
    # Variables that replace those of every step.
    overrides: dict = field(default_factory=dict)
    # By the name of a step's command: what is called with the job's folder in its place.
    stand_ins: dict = field(default_factory=dict)
    # The event that started the run. A fork's pull request gets a token that only reads.
    event_name: str = "workflow_dispatch"
    event: dict = field(default_factory=dict)

    @property
    def server(self):
        return self.folder / "server"

    def run(self, name, without=(), **inputs):
        """Returns the result of each job. Those of `without` pass, with no step and no output."""
        self.log, self.summary = "", ""
        if self.event_name != "workflow_run":
            self.artifacts = {}
        workflow = read_workflow(name)
        declared = (workflow[True].get("workflow_dispatch") or {}).get("inputs", {})
        defaults = {key: about.get("default", "") for key, about in declared.items()}
        results = self._workflow(workflow, defaults | inputs, without)
        assert "Traceback" not in self.log, self.log
        return results

    def _workflow(self, workflow, inputs, without):
        done = {}
        for name, job in workflow["jobs"].items():
            needed = [job["needs"]] if isinstance(job.get("needs"), str) else job.get("needs", [])
            token = {} if self.event_name == "pull_request" else job["permissions"]
            context = {
                "inputs": inputs,
                "vars": self.variables,
                "needs": {other: done[other] for other in needed},
                "github": {
                    "repository": REPOSITORY,
                    "run_id": "77",
                    "token": json.dumps(token),
                    "event": self.event,
                },
            }
            if not should_run(job, context, all(done[n]["result"] == "success" for n in needed)):
                done[name] = {"result": "skipped"}
            elif name in without:
                done[name] = {"result": "success"}
            elif "uses" in job:
                given = {key: expand(value, context) for key, value in job["with"].items()}
                called = self._workflow(read_workflow(Path(job["uses"]).name), given, without)
                done[name] = {"result": "failure" if "failure" in called.values() else "success"}
            else:
                shards = job.get("strategy", {}).get("matrix", {}).get("shard", "['']")
                for index, shard in enumerate(evaluate(shards, context)):
                    own = {"matrix": {"shard": shard}, "strategy": {"job-index": index}}
                    outcome = self._job(workflow.get("env", {}), job, context | own)
                    if done.get(name, {}).get("result") != "failure":
                        done[name] = outcome
        return {name: outcome["result"] for name, outcome in done.items()}

    def _job(self, env, job, context):
        workspace = Workspace(
            Path(tempfile.mkdtemp(dir=self.folder)), "pypi", extra_benchmarks=True
        )
        context, all_is_well = context | {"steps": {}}, True
        for step in job["steps"]:
            if not should_run(step, context, all_is_well):
                continue
            if stand_in := self.stand_ins.get(step.get("run", "").rpartition(" ")[2]):
                stand_in(workspace.root)
            elif "run" in step:
                own = {k: expand(v, context) for k, v in (env | step.get("env", {})).items()}
                has_passed, outputs = self._shell(workspace, step["run"], own)
                context["steps"][step.get("id")] = {"outputs": outputs}
                all_is_well = all_is_well and has_passed
            else:
                given = {key: expand(value, context) for key, value in step.get("with", {}).items()}
                self._action(step["uses"].partition("@")[0], workspace.root, given)
        outputs = {key: expand(value, context) for key, value in job.get("outputs", {}).items()}
        return {"result": "success" if all_is_well else "failure", "outputs": outputs}

    def _shell(self, workspace, script, env):
        outputs, summary = (workspace.root / name for name in ("outputs", "summary"))
        for file in (outputs, summary):
            file.write_text("")
        env = workspace.env | env | self.overrides
        env |= {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}",
            "GITHUB_SERVER_URL": self.server.as_uri(),
            "GITHUB_EVENT_NAME": self.event_name,
            "GITHUB_API_URL": self.api,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_STEP_SUMMARY": str(summary),
        }
        assert env["TORCHRL_SOURCE"], "it would reach for the default source"
        assert env["TENSORDICT_SOURCE"], "it would reach for the default source"
        done = subprocess.run(
            script, shell=True, cwd=workspace.root, env=env, capture_output=True, text=True
        )
        self.log += f"$ {script}\n{done.stdout}{done.stderr}"
        self.summary += summary.read_text()
        lines = outputs.read_text().splitlines()
        return done.returncode == 0, dict(line.split("=", 1) for line in lines)

    def _action(self, name, root, given):
        if name == "actions/upload-artifact" and (root / given["path"]).exists():
            self.artifacts[given["name"]] = root / given["path"]
            if self.tamper:
                self.tamper(root / given["path"])
        if name == "actions/download-artifact":
            for artifact, folder in self.artifacts.items():
                if Path(artifact).match(given.get("pattern") or given["name"]):
                    shutil.copytree(folder, root / given["path"], dirs_exist_ok=True)
        if name == "actions/upload-pages-artifact":
            self.site = root / given["path"]
