"""How many small tasks a real model completes through the installed `gbs-tui -p`.

python -m tests.benchmarks.evaluation --base-url http://localhost:11434/v1 --model qwen3:8b
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from tests.benchmarks.tasks import basics, library, scrapy
from tests.benchmarks.tasks.task import Outcome
from tests.support.command import GBS_TUI
from tests.support.mcp_server import entry, recorded

SETS = {"basics": basics, "library": library, "scrapy": scrapy}
SECONDS = 600
# In the order that they run: tasks with the same system prompt follow each other, and share its cache.
KINDS = ("read", "edit", "command", "skill", "mcp", "skill and mcp")


def attempt(task, chosen, scratch, settings):
    """Whether the task was done, and the turn's events."""
    workspace, home, record = scratch / "project", scratch / "home", scratch / "server.jsonl"
    workspace.mkdir()
    home.mkdir()
    files = {workspace / name: text for name, text in task.files.items()}
    settings = {**settings, "mode": "auto-edit", "allow": list(task.allow)}
    if "skill" in task.kind:
        settings["skillsPath"] = [str(home / "skills")]
        for name, (description, body) in chosen.SKILLS.items():
            text = f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"
            files[home / "skills" / name / "SKILL.md"] = text
    if "mcp" in task.kind:
        settings["mcpServers"] = {"office": entry(tools=chosen.SERVER_TOOLS, record=record)}
        settings["allow"].append("mcp__office__*")
    for folder in (".config", "Library/Application Support"):  # Linux and macOS
        files[home / folder / "gbs-tui/config.yaml"] = json.dumps(settings)
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    subprocess.run(["bash", "-ec", task.setup], cwd=workspace, check=True)
    assert not task.judge(Outcome(workspace, task.prompt, [])), f"{task.name} passes untouched"

    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "GBS_API_KEY") if name in os.environ}
    done = subprocess.run(
        ["timeout", str(SECONDS), GBS_TUI, "-p", task.prompt, "--json"],
        cwd=workspace,
        env={**kept, "HOME": str(home), "GBS_DISCOVERY_PORTS": ""},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    events = [json.loads(line) for line in done.stdout.splitlines()]
    steps = [event for event in events if event["type"] in ("text", "tool_call", "tool_result")]
    if done.returncode and not steps:
        raise SystemExit(f"The model never replied, so there is no score.\n{done.stdout}{done.stderr}")
    answer = steps[-1]["text"] if steps and steps[-1]["type"] == "text" else ""
    calls = recorded(record, "tools/call") if record.exists() else []
    return task.judge(Outcome(workspace, answer, calls)), events


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--set", choices=SETS, default="library")
    parser.add_argument("--only", default="", help="a regular expression over KIND/NAME")
    parser.add_argument("--settings", type=json.loads, default={}, help="JSON, added to config.yaml")
    parser.add_argument("--verbose", action="store_true", help="print each turn's events")
    args = parser.parse_args()
    if args.set == "scrapy" and not os.path.isfile(os.environ.get("GBS_TEST_SCRAPY", "")):
        raise SystemExit("Set GBS_TEST_SCRAPY to the absolute path of scrapy-2.11.2.tar.gz.")
    settings = {"baseUrl": args.base_url, "model": args.model, "maxSteps": 16, **args.settings}

    chosen, scores = SETS[args.set], []
    for task in sorted(chosen.TASKS, key=lambda task: KINDS.index(task.kind)):
        if not re.search(args.only, name := f"{task.kind}/{task.name}"):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            passed, events = attempt(task, chosen, Path(scratch).resolve(), settings)
        scores.append(passed)
        calls = " ".join(event["name"] for event in events if event["type"] == "tool_call")
        print(f"{'pass' if passed else 'FAIL'}  {name:24}  {calls}", flush=True)
        if args.verbose:
            print(*(f"      {json.dumps(event)}" for event in events), sep="\n", flush=True)
    print(f"{sum(scores)} of {len(scores)} passed")


if __name__ == "__main__":
    main()
