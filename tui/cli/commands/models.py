"""`gbs-tui models`: list the models with their fit, and download, pull, delete or test one."""

import argparse
import asyncio
import json
import os
import shlex
import statistics
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, ProgressColumn, TextColumn, TimeElapsedColumn

from tui.cli.commands.trust import ask, can_ask
from tui.core.errors import UsageError, UserError
from tui.core.events import Event, Notice
from tui.core.messages import Json
from tui.session import downloads, model_choice
from tui.session.controls.models import ModelControls
from tui.session.model_choice import Candidate, Choice
from tui.session.model_trial import Attempt, Round, Task, Trial
from tui.session.workspace import Workspace
from tui.text.sanitize import clean, one_line
from tui.text.sizes import size_in_words

_WAYS = {"off": "with no assistance", "tools": "with assisted tool calls", "guided": "with guided steps"}


def run(args: argparse.Namespace, workspace: Workspace) -> int:
    actions = {None: _list, "download": _download, "pull": _pull, "delete": _delete, "test": _test}

    async def act() -> Json:
        workspace.subscribe(_show_notice)
        try:
            return await actions[args.action](args, workspace)
        finally:
            await workspace.close()

    result = asyncio.run(act())
    if args.json:
        print(json.dumps(result))
    return 0


def _show_notice(event: Event) -> None:
    if isinstance(event, Notice):
        print(clean(event.text), file=sys.stderr)


def _say(args: argparse.Namespace, text: str) -> None:
    print(clean(text), file=sys.stderr if args.json else sys.stdout, flush=True)


def _confirm(args: argparse.Namespace, question: str) -> None:
    if args.yes:
        return
    if args.json or not can_ask():
        raise UserError(f"{question} To say yes where no one can be asked, add --yes.")
    if not ask(clean(question)):
        raise UserError("Nothing was changed.")


async def _list(args: argparse.Namespace, workspace: Workspace) -> Json:
    choice = await model_choice.survey(workspace)
    if not args.json:
        rows = [("MODEL", "SIZE", "WINDOW", "FIT", "WHERE")]
        for model in choice.candidates:
            rows.append((one_line(model.name), *model.figures, one_line(model.where)))
        width = max(len(row[0]) for row in rows)
        print(f"This machine has {choice.hardware}.\n")
        for name, size, window, fit, where in rows:
            print(f"{name:<{width}}  {size:>8}  {window:>6}  {fit:<9}  {where}")
        print(f"\n{_advice(choice)}")
    machine = {"memory": choice.machine.memory, "gpu_memory": choice.machine.gpu_memory}
    return {"models": [_as_json(model) for model in choice.candidates], "machine": machine}


def _advice(choice: Choice) -> str:
    if not (best := choice.proposed) or not best.entry:
        return "No model of the catalogue fits. Use a server elsewhere, with --base-url URL."
    lines = [f"Proposed: {best.name}, the largest of the catalogue that fits. {best.entry.summary}."]
    if best.source == "catalogue":
        lines.append(f"  gbs-tui models {'pull' if choice.ollama else 'download'} {best.name}")
    return "\n".join([*lines, "To see what a model can do: gbs-tui models test NAME"])


def _as_json(model: Candidate) -> Json:
    fields = "name source bytes window trained_window fits fits_gpu proposed base_url local"
    more = {"path": model.file and str(model.file.path), "licence": model.entry and model.entry.licence}
    return {field: getattr(model, field) for field in fields.split()} | more


def _wanted(args: argparse.Namespace, choice: Choice) -> Candidate | None:
    """Of the catalogue: the one that is named, or the proposed one."""
    if args.name:
        offered = [model for model in choice.candidates if model.entry]
        return replace(choice, candidates=offered).named(args.name)
    if not choice.proposed:
        raise UserError("No model of the catalogue fits this machine. Name one to get it all the same.")
    return choice.proposed


def _confirm_fetch(args: argparse.Namespace, model: Candidate | None, choice: Choice) -> None:
    """Naming a model that fits is request enough."""
    if model and not (args.name and model.fits):
        warning = "" if model.fits else f"It is too large for {choice.hardware}. "
        _confirm(args, f"{warning}Get {model.name} ({size_in_words(model.bytes or 0)})?")


async def _download(args: argparse.Namespace, workspace: Workspace) -> Json:
    choice = await model_choice.survey(workspace)
    model = _wanted(args, choice)
    if not (spec := model.local if model else args.name if downloads.on_hub(args.name) else None):
        raise _unknown(args.name, "Name one of the catalogue, or give a Hugging Face OWNER/REPO:FILE.gguf.")
    if not await downloads.engine_has(spec):
        _confirm_fetch(args, model, choice)
    if download := await downloads.for_engine(spec, workspace.emit):
        with _bytes_bar(model.name if model else spec) as advance:
            await download.fetch(advance)
    _say(args, f"It is on this machine. Choose it with /model, or run: gbs-tui --local {shlex.quote(spec)}")
    return {"ok": True, "local": spec}


async def _pull(args: argparse.Namespace, workspace: Workspace) -> Json:
    choice = await model_choice.survey(workspace)
    if not choice.ollama:
        raise UserError("No Ollama runs on this machine. Start it, or use `gbs-tui models download`.")
    model = _wanted(args, choice)
    _confirm_fetch(args, model, choice)
    name = model.entry.ollama_name if model and model.entry else args.name
    with _bytes_bar(name) as advance:
        await model_choice.pull(choice.ollama, name, advance)
    flags = shlex.join(["--base-url", choice.ollama, "--model", name])
    _say(args, f"Ollama has it. Choose it with /model, or run: gbs-tui {flags}")
    return {"ok": True, "base_url": choice.ollama, "model": name}


async def _delete(args: argparse.Namespace, workspace: Workspace) -> Json:
    if not (model := await _named(args, workspace)):
        raise _unknown(args.name)
    model_choice.require_deletable(model)
    _confirm(args, f"Delete {one_line(model.name)} from {model.where}, for good?")
    await model_choice.delete(model)
    _say(args, f"Deleted {one_line(model.name)}.")
    return {"ok": True}


async def _named(args: argparse.Namespace, workspace: Workspace) -> Candidate | None:
    """`--base-url` tells apart two servers' models of one name."""
    choice = await model_choice.survey(workspace)
    if args.base_url:
        there = [model for model in choice.candidates if model.base_url == workspace.settings().base_url]
        choice = replace(choice, candidates=there)
    return choice.named(args.name)


def _unknown(name: str, way_out: str = "") -> UsageError:
    return UsageError(f"There is no model {one_line(name)}. `gbs-tui models` lists them. {way_out}".strip())


async def _test(args: argparse.Namespace, workspace: Workspace) -> Json:
    if args.name:
        await _switch(args, workspace)
    trial = Trial(workspace)
    with _bar(TimeElapsedColumn()) as bar:
        line = bar.add_task("Loading the model", total=None)

        def begins(current: Round, task: Task) -> None:
            if not current.attempts:
                _say(args, f"{one_line(trial.name)}, {_WAYS[current.assist]}")
            bar.update(line, description=task.name, completed=len(current.attempts), total=len(trial.tasks))

        await trial.prepare()
        await trial.run(begins, lambda done: _say(args, _result(done)))
    _say(args, _verdict(trial))
    stored = await _offer_best(args, trial) if trial.best is not trial.rounds[0] else False
    return {
        "model": trial.name,
        "tasks": len(trial.tasks),
        "passed": trial.best.passed,
        "assist": trial.best.assist,
        "stored": stored,
        "tokens_per_second": round(trial.speed, 1) or None,
        "expect": trial.expectation,
        "results": [
            {"assist": each.assist, "task": done.task.name, "passed": done.passed, "seconds": done.seconds}
            for each in trial.rounds
            for done in each.attempts
        ],
    }


async def _switch(args: argparse.Namespace, workspace: Workspace) -> None:
    """For this run alone."""
    models = ModelControls(workspace)
    if args.name in workspace.settings().models:
        models.switch(None, args.name)
    elif os.path.isfile(path := os.path.expanduser(args.name)):
        models.switch(None, None, local=os.path.abspath(path))
    elif not (model := await _named(args, workspace)):
        raise _unknown(args.name, "For one that its server does not list, give --model NAME instead.")
    elif model.source == "catalogue":
        raise UserError(f"{model.name} is not on this machine. Get it: gbs-tui models download {model.name}")
    else:
        models.switch(model.base_url, model.name if model.base_url else None, local=model.local)


def _result(done: Attempt) -> str:
    note = "out of time" if done.timed_out else one_line(done.failure)
    return f"  {'✓' if done.passed else '✕'} {done.task.name:<20} {done.seconds:>4.0f} s  {note}".rstrip()


def _verdict(trial: Trial) -> str:
    best = trial.best
    lines = [f"\n{best.passed} of {len(trial.tasks)} passed, {_WAYS[best.assist]}."]
    for other in (each for each in trial.rounds if each is not best):
        could_win = trial.reachable(other) > best.passed
        lines.append(
            f"{'It was too slow to finish' if could_win else 'It did no better'} {_WAYS[other.assist]}."
        )
    writing = f", and it writes {trial.speed:,.0f} tokens a second" if trial.speed else ""
    lines.append(f"A task took about {statistics.median(a.seconds for a in best.attempts):.0f} s{writing}.")
    if trial.no_sandbox:
        lines.append(f"No command was run, and that task was left out. {trial.no_sandbox}")
    return "\n".join([*lines, trial.expectation])


async def _offer_best(args: argparse.Namespace, trial: Trial) -> bool:
    setting = f"`assist: {trial.best.assist}` for this model"
    if not args.yes and (args.json or not can_ask()):
        _say(args, f"With --yes, {setting} would be stored.")
        return False
    if stored := args.yes or ask(f"Store {setting}?"):
        name = await trial.store_best()
        _say(args, f"Stored in the setting models. `/model {one_line(name)}` and --model choose it.")
    return bool(stored)


def _bar(figures: ProgressColumn) -> Progress:
    """On stderr, if that is a terminal. What is printed to the terminal meanwhile goes above it."""
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), figures)
    return Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=2,
    )


@contextmanager
def _bytes_bar(name: str) -> Iterator[Callable[[int, int], None]]:
    with _bar(DownloadColumn()) as bar:
        line = bar.add_task(one_line(name, 40), total=None)
        yield lambda done, total: bar.update(line, completed=done, total=total)
