"""The order of work on a request: plan steps, carry them out, ask what is left, and answer."""

from dataclasses import replace

from tui.assist.briefing import lead_of
from tui.assist.guided import plan
from tui.assist.guided.calling import Calling
from tui.assist.guided.editing import Editing
from tui.assist.guided.locating import Locating
from tui.assist.guided.plan import Earlier, Step
from tui.assist.guided.questions import Prompt
from tui.assist.guided.workbench import Stopped, Workbench
from tui.code.places import is_table
from tui.core.errors import ToolError
from tui.core.events import TextDelta
from tui.core.messages import AssistantMessage
from tui.core.model import ContextOverflow, Reply
from tui.core.settings import Mode

_EDITS = ("set", "change", "fix", "add", "rename", "failing", "undo")
_CALLS = ("run", "tool")
_MOST_VAIN_ROUNDS = 2
# A step that no one wanted does harm. Some models always deny being done, and others take any offer of more,
# so a model goes on only if it says so in both ways.
_IS_IT_DONE = (
    'Is the request done, or can it be answered from the above? Reply {"done": "yes"} or {"done": "no"}.'
)
_MORE = "MORE"
_OR_MORE = f"Only if you cannot finish without another step, reply {_MORE} instead."
_WHAT_IS_LEFT = f"Write that step in one line that starts with its kind. The kinds are:\n{plan.KINDS}"


class Procedure:
    """Works one request off."""

    def __init__(self, bench: Workbench) -> None:
        self.bench = bench
        self._locating = Locating(bench)
        self._editing = Editing(bench, self._locating)
        self._calling = Calling(bench)
        self._begun = False
        self._waiting: list[Step] = []
        self._is_question = False
        """The model itself has said so of the request."""
        self._has_news = False
        """Something was looked up or run, which only the model can put into words."""
        self._has_run = False

    @property
    def _planning(self) -> bool:
        return next((m.mode for m in reversed(self.bench.sent) if m.text), None) is Mode.PLAN

    async def run(self) -> Reply:
        """It may be called again, once more has been said."""
        bench = self.bench
        if self._begun:
            bench.outcomes, self._has_news = [], False
        try:
            await self._work()
            if self._has_news or not bench.outcomes:
                return self._with_outcomes(await bench.questions.answer(self._closing()))
        except (Stopped, ToolError) as reason:
            bench.outcomes.append(f"I stopped there. {reason}")
        except ContextOverflow:  # compacting the conversation would not help, since it is not what is sent
            bench.outcomes.append("I stopped there: a step does not fit the model's window.")
        self._give_up_waiting("Not done")
        return self._with_outcomes(Reply(AssistantMessage("")))

    async def _work(self) -> None:
        bench, vain, begun, self._begun = self.bench, 0, self._begun, True
        if begun or not bench.notes:
            self._waiting = await self._steps_for(bench.listen() if begun else bench.request)
        else:
            self._waiting = await self._further_steps()
        while True:
            known, planned = set(bench.notes), bool(self._waiting)
            worked = await self._work_off()
            if bench.is_interrupted:  # the new words may be "not that", so the old steps wait for the user
                self._give_up_waiting("Not done, since you wrote again")
                self._waiting = await self._steps_for(bench.listen())
                continue
            vain += not (worked and set(bench.notes) - known)
            self._waiting = (
                await self._further_steps(lost=planned and not worked) if vain < _MOST_VAIN_ROUNDS else []
            )
            if not self._waiting:
                return

    async def _work_off(self) -> bool:
        """Whether any waiting step worked. A command such as a commit counts on the edits before it."""
        worked = edit_failed = False
        while self._waiting and not self.bench.is_interrupted:
            if (step := self._waiting.pop(0)).kind in _CALLS and edit_failed:
                self.bench.outcomes.append(held := f"Not done, since an edit before it failed: {step.text}")
                self.bench.notes.append(held)
                continue
            done = await self._carry_out(step)
            worked |= done
            edit_failed |= step.kind in _EDITS and not done
        return worked

    def _give_up_waiting(self, verdict: str) -> None:
        self.bench.outcomes += [f"{verdict}: {step.text}" for step in self._waiting]
        self._waiting = []

    def _closing(self, *more: str) -> Prompt:
        ask = "Write a short plan for it, in plain words." if self._planning else "Answer briefly."
        if self._has_run and not self._planning:  # else a small model explains how it might be done
            ask = f"Go by what you ran above. {ask}"
        skill = ["Do as the skill says."] if lead_of(self.bench.attachments) else []
        return self.bench.prompt(f"Request: {self.bench.request}", " ".join([ask, *skill, *more]), notes=True)

    async def _further_steps(self, *, lost: bool = False) -> list[Step]:
        """Empty if the model begins to answer, which is then cut short: it would mention the other choice."""
        bench, prompt = self.bench, self._closing(_OR_MORE)
        request = bench.questions.request(prompt)
        said = await bench.questions.text("Checking the work", request, lambda said: _word(said) not in _MORE)
        # A model that says the word and talks on has hardly chosen it. It may look further, but after an edit
        # or a failure it would only do harm.
        talks_on = _word(said) != _MORE
        if not _word(said).startswith(_MORE) or (talks_on and (bench.outcomes or lost)):
            return []
        check = bench.prompt(f"Request: {bench.request}", _IS_IT_DONE, notes=True)
        if await bench.questions.choose("Checking the work", check, "done", ["yes", "no"]) != "no":
            return []
        steps = await plan.ask_for_steps(bench.questions, prompt.followed_by(_MORE, _WHAT_IS_LEFT))
        if talks_on and any(step.kind in _EDITS for step in steps):
            bench.trail(f"Not made, since the model did not clearly ask for a further edit: {steps[0].text}")
            return []
        bench.steps_planned += len(steps)
        return steps

    async def _steps_for(self, message: str) -> list[Step]:
        bench = self.bench
        if await self._calling.offer_server_tools(message):
            self._has_news = True
            return []
        earlier = bench.earlier_plans
        earlier += [Earlier(answer) for _, answer in bench.exchanges[-1:] if answer.endswith(("?", "？"))]
        earlier += [Earlier(sent.text) for sent in bench.sent if sent.text not in message]
        # A command file or a skill may say all that `/NAME` asks for.
        typed = [a.text for a in bench.attachments if not a.automatic and message.startswith("/")]
        steps = await plan.first_steps(bench.questions, "\n".join([message, *typed]), earlier)
        bench.steps_planned += len(steps)
        self._is_question = all(step.kind == "question" for step in steps)
        return steps

    async def _carry_out(self, step: Step) -> bool:
        """Whether it did what it was to do."""
        self.bench.trail(str(step))
        if step.kind in _EDITS and self._is_question:
            self.bench.trail(refusal := "That step was not made, since the request is a question.")
            self.bench.notes.append(f"{step}\n{refusal} Change nothing.")
            return False
        if step.kind in _EDITS and not self._planning:
            return await self._editing.carry_out(step)
        self._has_news = True
        if step.kind == "run":
            self._has_run = True
            return await self._calling.run_command(step)
        if step.kind == "tool":
            return await self._calling.use_any_tool(step)
        read = await self._locating.look_up(step)
        if read and is_table(read[0].path):  # it was shown the first rows, and cannot count by eye
            return await self._calling.run_command(step)
        return bool(read)

    def _with_outcomes(self, reply: Reply) -> Reply:
        """Add our own account of the edits. A small model's is often wrong, and takes long to write."""
        said = reply.message.text
        text = "\n\n".join(filter(None, [said, *self.bench.outcomes]))
        if added := text.removeprefix(said):
            self.bench.questions.emit(TextDelta(added))
        return replace(reply, message=replace(reply.message, text=text))


def _word(reply: str) -> str:
    return reply.strip(" \n*`.!")
