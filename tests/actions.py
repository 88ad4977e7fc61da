"""Runs the real workflows, the real action and the manual's examples, as Actions would."""

import json
import operator
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import yaml
from helpers import ROOT, Workspace

REPOSITORY = "someone/observatory"
_TOKEN = re.compile(r"'[^']*'|!cancelled\(\)|fromJSON|contains|&&|\|\||[a-z][\w.*-]*")
_AS_PYTHON = {
    **{"!cancelled()": "True", "&&": "and", "||": "or"},
    **{"fromJSON": "json.loads", "contains": "operator.contains"},
}
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
# In the manual's order: the action on a pull request, the workflow that comments, the one that
# comments for a fork, and the action on a script.
EXAMPLES = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/github.md").read_text(), re.DOTALL)
REVIEW, COMMENTED, FOR_FORKS, NIGHTLY_SCRIPT = EXAMPLES


def read_workflow(name):
    """Returns one of our workflows by its file's name, or an example."""
    is_file = name.endswith(".yml")
    return yaml.safe_load((ROOT / ".github/workflows" / name).read_text() if is_file else name)


def look_up(value, keys):
    if not keys:
        return value
    if keys[0] == "*":
        return [look_up(item, keys[1:]) for item in value]
    return look_up(value.get(keys[0], "") if isinstance(value, dict) else "", keys[1:])


def evaluate(expression, context):
    def translate(match):
        if match[0] in _AS_PYTHON or match[0].startswith("'"):
            return _AS_PYTHON.get(match[0], match[0])
        return repr(look_up(context, match[0].split(".")))

    code = _TOKEN.sub(translate, expression.strip("${} "))
    return eval(code, {"json": json, "operator": operator})


def expand(value, context):
    def text(result):
        return result if isinstance(result, str) else json.dumps(result)

    return re.sub(r"\$\{\{.*?\}\}", lambda m: text(evaluate(m[0], context)), text(value))


def expanded(values, context):
    return {key: expand(value, context) for key, value in (values or {}).items()}


def should_run(item, context, all_is_well):
    condition = item.get("if", "'always'")
    return (all_is_well or "cancelled()" in condition) and evaluate(condition, context)


@dataclass
class Actions:
    folder: Path
    # The address of the stand-in for GitHub.
    address: str
    variables: dict
    secrets: dict = field(default_factory=dict)
    # Of the last run. `runners` has the runner's label of each job, and `steps` each command's
    # variables and exit status.
    log: str = ""
    summary: str = ""
    artifacts: dict = field(default_factory=dict)
    runners: dict = field(default_factory=dict)
    steps: dict = field(default_factory=dict)
    # What a checkout of another repository than ours holds, by file name.
    files: dict = field(default_factory=dict)
    # Called with the folder of each artifact, as measured code could change it.
    tamper: object = None
    # Variables that replace those of every step.
    overrides: dict = field(default_factory=dict)
    # By the name of a step's command: what is called in its place, for its status and outputs.
    stand_ins: dict = field(default_factory=dict)
    # The event that started the run. A pull request gets a fork's token, which only reads.
    event_name: str = "workflow_dispatch"
    event: dict = field(default_factory=dict)

    @property
    def server(self):
        return self.folder / "server"

    def run(self, name, without=(), **inputs):
        """Returns the result of each job. Those of `without` pass, with no step and no output."""
        self.log, self.summary, self.steps = "", "", {}
        if self.event_name != "workflow_run":
            self.artifacts = {}
        workflow = read_workflow(name)
        declared = (workflow.get(True, {}).get("workflow_dispatch") or {}).get("inputs", {})
        defaults = {key: about.get("default", "") for key, about in declared.items()}
        results = self._workflow(workflow, defaults | inputs, self.secrets, without)
        assert "Traceback" not in self.log, self.log
        return results

    def _workflow(self, workflow, inputs, secrets, without):
        done = {}
        for name, job in workflow["jobs"].items():
            needed = [job["needs"]] if isinstance(job.get("needs"), str) else job.get("needs", [])
            token = job.get("permissions") or workflow["permissions"]
            if self.event_name == "pull_request":
                token = dict.fromkeys(token, "read")
            context = {
                "inputs": inputs,
                "vars": self.variables,
                "secrets": secrets,
                "needs": {other: done[other] for other in needed},
                "github": {
                    "repository": REPOSITORY,
                    "run_id": "77",
                    "token": json.dumps(token | {"repository": REPOSITORY}),
                    "event": self.event,
                    "event_name": self.event_name,
                },
            }
            if not should_run(job, context, all(done[n]["result"] == "success" for n in needed)):
                done[name] = {"result": "skipped"}
            elif name in without:
                done[name] = {"result": "success"}
            elif "uses" in job:
                called = read_workflow(Path(job["uses"].partition("@")[0]).name)
                given = (expanded(job.get(key), context) for key in ("with", "secrets"))
                results = self._workflow(called, *given, without).values()
                outcome = next(r for r in ("failure", "success", "skipped") if r in results)
                done[name] = {"result": outcome}
            else:
                self.runners[name] = label = expand(job["runs-on"], context)
                kind = "github-hosted" if label.startswith("ubuntu-") else "self-hosted"
                context["runner"] = {"environment": kind}
                shards = job.get("strategy", {}).get("matrix", {}).get("shard", "['']")
                for index, shard in enumerate(evaluate(shards, context)):
                    own = {"matrix": {"shard": shard}, "strategy": {"job-index": index}}
                    outcome = self._job(workflow.get("env"), job, context | own)
                    if done.get(name, {}).get("result") != "failure":
                        done[name] = outcome
        return {name: outcome["result"] for name, outcome in done.items()}

    def _job(self, env, job, context):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        ours = Workspace(folder / "ours", "pypi", extra_benchmarks=True)
        shutil.copytree(ROOT / ".github", ours.root / ".github")
        is_called = any(step.get("uses") == "OWNER/NAME@COMMIT" for step in job["steps"])
        (workspace := folder / ("theirs" if is_called else "ours")).mkdir(exist_ok=True)
        # Where the action would install the tooling.
        (folder / "torchrl-asv").symlink_to(sys.prefix)
        env = {
            **ours.env,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{ours.env['PATH']}",
            "GITHUB_SERVER_URL": self.address,
            "GITHUB_API_URL": self.address,
            "GITHUB_EVENT_NAME": self.event_name,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_WORKSPACE": str(workspace),
            "GITHUB_ACTION_PATH": str(ours.root),
            "RUNNER_TEMP": str(folder),
            # The stand-in can't read a push that comes in chunks.
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "http.postBuffer",
            "GIT_CONFIG_VALUE_0": "100m",
            **expanded(env, context),
        }
        context = context | {"steps": {}}
        result = "success" if self._steps(job["steps"], env, context) else "failure"
        return {"result": result, "outputs": expanded(job.get("outputs"), context)}

    def _steps(self, steps, job_env, context):
        """Runs the steps of a job or of the action, and says whether all passed."""
        all_is_well = True
        for step in steps:
            if not should_run(step, context, all_is_well):
                continue
            env = job_env | expanded(step.get("env"), context) | self.overrides
            given, has_passed, outputs = expanded(step.get("with"), context), True, {}
            if "run" in step:
                name = step["run"].rpartition(" ")[2]
                stand_in = self.stand_ins.get(name)
                status, outputs = stand_in() if stand_in else self._shell(step["run"], env)
                self.steps[name] = SimpleNamespace(env=env, status=status)
                has_passed = status == 0
            elif step["uses"] in ("./", "OWNER/NAME@COMMIT"):
                defaults = {k: about.get("default", "") for k, about in ACTION["inputs"].items()}
                assert given.keys() <= defaults.keys()
                inner = {"inputs": expanded(defaults, context) | given, "steps": {}}
                has_passed = self._steps(ACTION["runs"]["steps"], env, context | inner)
            else:
                outputs = self._action(step["uses"].partition("@")[0], env, given)
            context["steps"][step.get("id")] = {"outputs": outputs}
            all_is_well = all_is_well and has_passed
        return all_is_well

    def _shell(self, script, env):
        outputs, summary = (Path(env["RUNNER_TEMP"], name) for name in ("outputs", "summary"))
        for file in (outputs, summary):
            file.write_text("")
        env = env | {"GITHUB_OUTPUT": str(outputs), "GITHUB_STEP_SUMMARY": str(summary)}
        assert env["TORCHRL_SOURCE"], "it would reach for the default source"
        assert env["TENSORDICT_SOURCE"], "it would reach for the default source"
        command, cwd = ["bash", "-eo", "pipefail", "-c", script], env["GITHUB_WORKSPACE"]
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
        self.log += f"$ {script}\n{done.stdout}{done.stderr}"
        self.summary += summary.read_text()
        lines = outputs.read_text().splitlines()
        return done.returncode, dict(line.split("=", 1) for line in lines)

    def _action(self, name, env, given):
        """Stands in for one of GitHub's own actions, and returns its outputs."""
        root = Path(env["GITHUB_WORKSPACE"])
        if name == "actions/checkout":
            for file, text in self.files.items():
                (root / file).write_text(text)
        if name == "actions/upload-artifact" and (root / given["path"]).exists():
            self.artifacts[given["name"]] = root / given["path"]
            if self.tamper:
                self.tamper(root / given["path"])
        if name == "actions/download-artifact":
            for artifact, folder in self.artifacts.items():
                if Path(artifact).match(given.get("pattern") or given["name"]):
                    shutil.copytree(folder, root / given["path"], dirs_exist_ok=True)
        return {"python-path": sys.executable} if name == "actions/setup-python" else {}
