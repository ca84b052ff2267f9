"""What the steps of one request share: the request, the notes so far, and the way to the model and tools."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from tui.agent.history import History
from tui.agent.profile import PromptAndTools
from tui.assist.excerpts import kept_edits, turns
from tui.assist.guided import plan
from tui.assist.guided.plan import Earlier, Step
from tui.assist.guided.questions import Prompt, Questions
from tui.assist.project import Project, Source
from tui.assist.test_runs import Suite, SuiteRun, steps_in
from tui.core.messages import (
    AssistantMessage,
    Attachment,
    Message,
    Result,
    ToolCall,
    UserMessage,
    images_in,
    new_call_id,
)
from tui.core.tool import Contribution
from tui.settings.schema import Settings
from tui.system.masks import Masks
from tui.text.diff import DiffLine, read_diff
from tui.text.sanitize import one_line
from tui.text.tokens import estimate, head

_ROLE = "You are a careful programmer, working in the user's project. Never make up a fact."
_EARLIER_TURNS = 3
_EARLIER_STEPS = 3
_EARLIER_TOKENS = 300
_OUTCOME_TOKENS = 70
_DIFF_TOKENS = 100


class Perform(Protocol):
    """Hands calls to the agent's loop, which judges and runs them as any others, and waits for them."""

    async def __call__(self, calls: Sequence[ToolCall], *, is_step: bool = True) -> list[Result]:
        """`is_step` says whether they count towards the setting `maxSteps`."""


@dataclass(frozen=True)
class Surroundings:
    """What stays the same for a turn."""

    project: Project
    suite: Suite
    profile: PromptAndTools
    servers: Contribution
    settings: Settings
    history: History
    masks: Masks
    runs_unasked: Callable[[str], bool]
    """Whether a command would run without a card."""

    def masked(self, text: str) -> str:
        """A text as the model may read it: with no secret but those that the user has typed. Blocking."""
        typed = [message.text for message in self.history.messages if isinstance(message, UserMessage)]
        return self.masks.apply(text, lambda secret: any(secret in said for said in typed))

    def head(self, text: str, tokens: int) -> str:
        """The start of a file's text. It is masked first, since half a secret is not recognised."""
        return text if estimate(text) <= tokens else head(self.masked(text), tokens)

    def first_lines(self, lines: Sequence[str], tokens: int) -> str:
        """As `head`, ending with a whole line."""
        return self.head("\n".join([*lines, ""]), tokens).rpartition("\n")[0]

    def one_line(self, line: str, limit: int) -> str:
        """As `head`, for one line and a limit in characters."""
        return one_line(line if len(line) <= limit else self.masked(line), limit)


class Stopped(Exception):
    """The work cannot go on, as when a call was denied. Its text is the reason, for the user."""


def call_of(tool: str, /, **arguments: object) -> ToolCall:
    return ToolCall(new_call_id(), tool, arguments)


def changes_in(diff: str) -> str:
    """A diff's added and removed lines alone."""
    return "\n".join(
        line.sign + line.text for line in read_diff(diff) if isinstance(line, DiffLine) and line.sign != " "
    )


class Workbench:
    """The state of one request."""

    def __init__(
        self,
        around: Surroundings,
        questions: Questions,
        perform: Perform,
        trail: Callable[[str], None],
        room: int,
    ) -> None:
        """`trail` tells the user of a choice. `room` is the tokens that notes, or attachments, may take."""
        self.around, self.project, self.questions = around, around.project, questions
        self.perform, self.trail, self.room = perform, trail, room
        *self.earlier_turns, turn = turns(around.history.messages)
        self.sent: list[UserMessage] = []
        self.listen()
        self.notes: list[str] = []
        """What was looked at and done, for the model."""
        self.outcomes: list[str] = []
        """What came of each step that was to edit, for the user."""
        self.tests: SuiteRun | None = None
        """The last run of the tests, while it holds for the files as they are."""
        self.steps_planned = 0
        self._taken_back = 0
        # The project's guidance and --append-system. A section that comes with tools is about those.
        sections = (part.section for part in around.profile.contributions if not part.tools)
        self._system = "\n\n".join(filter(None, [_ROLE, *sections]))
        for call, result in steps_in(turn):  # a turn that goes on after a failure must not do these again
            if result.diff:
                self.note_edit(result)
            elif result.exit_code == 0:
                self.notes.append(f"You ran `{call.arguments.get('command')}`.")

    @property
    def request(self) -> str:
        return "\n".join(message.text for message in self.sent if message.text)

    @property
    def attachments(self) -> list[Attachment]:
        return [attachment for message in self.sent for attachment in message.attachments]

    @property
    def is_interrupted(self) -> bool:
        """The user has said more since `listen`."""
        return any(message.text for message in list(self.around.history.request().values())[len(self.sent) :])

    @property
    def steps_left(self) -> int:
        """Of the setting `maxSteps`."""
        turn = turns(self.around.history.messages)[-1]
        taken = sum(isinstance(m, AssistantMessage) for m in turn) - self._taken_back
        return self.around.settings.max_steps - taken

    def listen(self) -> str:
        """Take in the turn's messages, and return the user's new words or else a hook's last remark."""
        known, self.sent = len(self.sent), list(self.around.history.request().values())
        return "\n".join(m.text for m in self.sent[known:] if m.text) or self.sent[-1].content

    @property
    def last_edits(self) -> list[tuple[ToolCall, Result]]:
        """Those that the user had seen when they last wrote: this turn's, or else the last turn's."""
        turn = turns(self.around.history.messages)[-1]
        wrote = max((n for n, m in enumerate(turn) if isinstance(m, UserMessage) and m.text), default=0)
        return kept_edits(turn[:wrote]) or [edit for t in self.earlier_turns[-1:] for edit in kept_edits(t)]

    def note_edit(self, result: Result) -> bool:
        """Whether it changed a file."""
        changes = self.around.head(changes_in(result.diff), _DIFF_TOKENS)
        self.notes.append(f"{result.content}\n{changes}".rstrip())
        self.outcomes.append(result.content.partition("\n\n")[0])  # what follows is guidance
        return bool(result.diff)

    @property
    def exchanges(self) -> list[tuple[str, str]]:
        """The user's last requests, each with its answer."""
        return [_exchange(turn) for turn in self.earlier_turns[-_EARLIER_TURNS:]]

    @property
    def earlier_plans(self) -> list[Earlier]:
        """The user's last requests, each with its steps, which its replies' reasoning lists."""
        plans = []
        for turn in self.earlier_turns[-_EARLIER_TURNS:]:
            trail = "\n".join(m.reasoning for m in turn if isinstance(m, AssistantMessage))
            plans.append(Earlier(_exchange(turn)[0], plan.steps_in(trail)[:_EARLIER_STEPS]))
        return plans

    def task(self, step: Step) -> str:
        """The user's own words, since a step's lose details. Where it is one of several, the step too."""
        earlier = "".join(f"Earlier request: {said}\n" for said, _ in self.exchanges[-2:])
        for turn in self.earlier_turns[-1:]:
            diffs = "".join(result.diff for _, result in kept_edits(turn))
            outcome = _in_words(self.around.masked(diffs)) if diffs else f"Answer: {_exchange(turn)[1]}"
            earlier += f"{head(outcome, _OUTCOME_TOKENS)}\n\n"
        alone = self.steps_planned == 1 and not earlier
        return f"{earlier}Request: {self.request}" + (
            "" if alone else f"\nDo only this part now: {step.text}"
        )

    def prompt(self, *parts: str, notes: bool = False) -> Prompt:
        """The request's attachments and then `parts`. With `notes`, these and the conversation come first."""
        kept: list[str] = []
        room = self.room
        for note in reversed(self.notes if notes else []):
            if room > 0:
                kept.insert(0, self._within(note, room))
                room -= estimate(note)
        attached = [self._within(a.text, self.room // len(self.attachments)) for a in self.attachments]
        remarks = [note for message in self.sent for note in message.notes] if notes else []
        texts = [*kept, *attached, *parts]
        turn = turns(self.around.history.visible)[-1]
        images = tuple(image for message in turn for image in images_in(message))
        return Prompt(
            "\n".join([self._system, *remarks]),
            "\n\n".join(filter(None, texts)),
            self.exchanges if notes else (),
            images,
        )

    def _within(self, text: str, tokens: int) -> str:
        start = self.around.head(text, tokens)
        return text if start == text else f"{start}\n[The rest does not fit.]"

    async def call(self, *calls: ToolCall) -> list[Result]:
        """Raises Stopped if the first was kept from running."""
        results = await self.perform(calls)
        if results[0].status in ("denied", "refused"):
            raise Stopped(results[0].content)
        return results

    async def take_back(self, edit: ToolCall) -> Result:
        """As `call`, for an edit that takes a failed try back, and so costs no step."""
        self._taken_back += 1
        return (await self.perform([edit], is_step=False))[0]

    async def source(self, path: str) -> Source | None:
        source = await asyncio.to_thread(self.project.source, path)
        return source and await asyncio.to_thread(source.parsed)

    async def guidance(self, path: str) -> str:
        """The rules that hold for a file beyond the project's own, such as its folder's AGENTS.md."""
        sources = (part.on_touch for part in self.around.profile.contributions if part.on_touch)
        return "\n\n".join([await on_touch([self.project.workspace / path], ()) for on_touch in sources])


def _in_words(diff: str) -> str:
    """Without the signs of a diff, which a small model would copy into its code."""
    lines = [line for line in read_diff(diff) if isinstance(line, DiffLine) and line.text.strip()]
    old, new = ("\n".join(line.text for line in lines if line.sign == sign) for sign in "-+")
    if old and new:
        return f"It changed:\n{head(old, _OUTCOME_TOKENS // 2)}\nto:\n{new}"
    return f"It added:\n{new}" if new else f"It deleted:\n{old}"


def _exchange(turn: Sequence[Message]) -> tuple[str, str]:
    said = "\n".join(m.text for m in turn if isinstance(m, UserMessage) and m.text)
    answers = [m.text for m in turn if isinstance(m, AssistantMessage) and m.text.strip()]
    return head(said, _EARLIER_TOKENS), head(answers[-1], _EARLIER_TOKENS) if answers else ""
