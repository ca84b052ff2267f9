"""Trying the chosen model on short tasks, in each way of assisting that applies to it."""

import asyncio
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tui.core.errors import UserError
from tui.core.messages import Json, UserMessage
from tui.core.model import Request
from tui.core.settings import Way
from tui.model.chat_model import ChatModel
from tui.session.configuration.endpoints import key_variable
from tui.session.workspace import Workspace
from tui.settings.load import edit_settings
from tui.settings.schema import MODEL_KEYS, Settings
from tui.text.sanitize import one_line
from tui.trial.attempt import Attempt, attempt, lay_out
from tui.trial.task import Task
from tui.trial.tasks import TASKS

__all__ = ["Attempt", "Round", "Task", "Trial"]

Assistance = Way | Literal["off"]
SECONDS_PER_TASK = 180
_SECONDS_FOR_BOTH = 420  # a way that is so slow on this machine would not be the better one to store
_LEAST_SECONDS = 20
_MOST_STEPS = 12
_PASSED_ON = ("contextWindow", "maxOutputTokens", "temperature", "topP", "reasoning", "toolProtocol")
_FOR_SPEED = Request(
    "",
    (),
    (
        UserMessage(
            "Describe how a bicycle's gears work, in one paragraph, for someone who has never ridden."
        ),
    ),
    max_tokens=48,
)
_EXPECTATIONS = (
    (7 / 8, "It handles short, clear requests. Larger changes were not tried, so review them."),
    (1 / 2, "It manages many small requests. Ask for one thing at a time, name the file, and check it."),
    (1 / 4, "It manages only the simplest requests. Expect to redo much of its work."),
    (0, "It cannot do a coding agent's work. Choose a larger model from `gbs-tui models`."),
)


@dataclass
class Round:
    """The tasks, given in one way of assisting."""

    assist: Assistance
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def passed(self) -> int:
        return sum(each.passed for each in self.attempts)


class Trial:
    """Call `prepare`, then `run`. Closing the workspace ends the built-in engine."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.name = ""
        self.speed = 0.0
        """Of writing, in tokens a second. 0 if not known."""
        self.tasks: Sequence[Task] = TASKS
        self.no_sandbox = ""
        """Why the tasks that need a command are left out, if they are."""
        self.rounds: list[Round] = []
        """The first is in the way that the model gets now."""

    @property
    def best(self) -> Round:
        return max(self.rounds, key=lambda each: each.passed)

    @property
    def expectation(self) -> str:
        share = self.best.passed / len(self.tasks)
        return next(words for least, words in _EXPECTATIONS if share >= least)

    def reachable(self, tried: Round) -> int:
        """The round's score if each task that it has not had yet were to pass."""
        return tried.passed + len(self.tasks) - len(tried.attempts)

    async def prepare(self) -> None:
        """Load the model, and measure its speed. Raises UserError if it does not answer."""
        workspace = self._workspace
        if not workspace.models.info:
            await workspace.models.use_only_one()
        model = workspace.models.main
        if model.engine:
            model.engine.keeps_prefixes = False
        self.speed = (await model.complete(_FOR_SPEED, lambda _: None)).speed
        self.name = model.name
        self.no_sandbox = await asyncio.to_thread(workspace.sandbox.problem)
        self.tasks = [task for task in TASKS if not (self.no_sandbox and task.allow)]
        self.rounds = [Round(way) for way in self._ways(model)]

    def _ways(self, model: ChatModel) -> list[Assistance]:
        info = self._workspace.models.info
        if not (now := info and info.assisted):
            return ["off"]
        if self._workspace.options.flags.get("assist") in ("tools", "guided"):
            return [now]
        return [now, "tools" if now == "guided" else "guided"]

    async def run(self, begins: Callable[[Round, Task], None], ended: Callable[[Attempt], None]) -> None:
        """A second round stops once it can no longer beat the first, or time is up. Raises UserError."""
        for current in self.rounds:
            for task in self.tasks:
                seconds: float = SECONDS_PER_TASK
                if current is not self.rounds[0]:
                    spent = sum(done.seconds for each in self.rounds for done in each.attempts)
                    seconds = min(seconds, _SECONDS_FOR_BOTH - spent)
                    if self.reachable(current) <= self.rounds[0].passed or seconds < _LEAST_SECONDS:
                        break
                begins(current, task)
                current.attempts.append(done := await self._attempt(task, current.assist, seconds))
                ended(done)

    async def _attempt(self, task: Task, assist: Assistance, seconds: float) -> Attempt:
        model = self._workspace.models.main
        await model.prepare(lambda _: None)  # starts the engine again, should it have crashed
        server = model.engine or model.settings
        settings = _tuning(model.settings) | {"baseUrl": server.base_url, "model": model.name}
        # A task allows only fixed commands, which run nothing that the model could have written.
        settings |= {"assist": assist, "maxSteps": _MOST_STEPS, "sandbox": {"always": not self.no_sandbox}}
        try:
            with tempfile.TemporaryDirectory(prefix="gbs-tui-", ignore_cleanup_errors=True) as scratch:
                folder = await asyncio.to_thread(lay_out, task, Path(scratch).resolve(), settings)
                done = await attempt(task, folder, server.api_key, seconds)
        except OSError as error:
            raise UserError(f"No scratch folder can be used: {error.strerror}. Check TMPDIR.") from None
        if done.failure and not any(event["type"] == "turn_end" for event in done.events):
            raise UserError(f"The test could not be run, so there is no score. {one_line(done.failure, 400)}")
        if done.failure:  # a server that has gone must not count against the model
            await model.complete(_FOR_SPEED, lambda _: None)
        return done

    async def store_best(self) -> str:
        """Give the model an entry in the setting `models`, and return its name. Raises UserError.

        The setting `assist` itself would go on to apply to every other model.
        """
        settings = self._workspace.settings()
        name = settings.model_entry or self.name
        if not settings.model_entry and name in settings.models:
            raise UserError(f"The setting models has a {one_line(name)} already. Set its `assist` yourself.")
        await asyncio.to_thread(_store, settings, name, self.best.assist)
        return name


def _tuning(settings: Settings) -> Json:
    values = {key: getattr(settings, MODEL_KEYS[key].field) for key in _PASSED_ON}
    return {**values, "extraBody": dict(settings.extra_body)}


def _absolute(spec: str | None) -> str | None:
    """A file that was named from this folder must be found from any other."""
    return os.path.abspath(spec) if spec and os.path.isfile(spec) else spec


def _store(settings: Settings, name: str, assist: Assistance) -> None:
    server: Json = {"local": _absolute(settings.local), "projector": _absolute(settings.projector)}
    if settings.local is None:
        server = {"baseUrl": settings.base_url, "model": name, "apiKeyEnv": key_variable(settings)}
        if settings.api_key and not server["apiKeyEnv"]:
            server = {}  # an entry with a server of its own would get no key from GBS_API_KEY
    with edit_settings() as stored:
        entries = stored["models"] = stored.get("models") or {}
        if not settings.model_entry:
            entries[name] = {key: value for key, value in server.items() if value is not None}
            default = (stored.get("baseUrl"), None if stored.get("baseUrl") else stored.get("local"))
            if default == (settings.base_url, settings.local) and stored.get("model") in (None, name):
                stored["model"] = name
        entries[name]["assist"] = assist
