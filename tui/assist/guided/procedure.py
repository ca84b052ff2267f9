"""The order of work on a request: plan steps, carry them out, ask what is left, and answer."""

from tui.assist.guided import plan
from tui.assist.guided.calling import Calling
from tui.assist.guided.editing import Editing
from tui.assist.guided.locating import Locating
from tui.assist.guided.plan import Step
from tui.assist.guided.workbench import Declined, Workbench
from tui.core.errors import ToolError
from tui.core.events import TextDelta
from tui.core.messages import AssistantMessage
from tui.core.model import Reply
from tui.core.settings import Mode

_EDITS = ("set", "change", "fix", "add", "rename", "tests", "undo")
_MOST_VAIN_ROUNDS = 2
_IS_IT_DONE = (
    'Is the request done, or can it be answered from the above? Reply {"done": "yes"} or {"done": "no"}.'
)
_WHAT_IS_LEFT = f"Write the next step in one line, as `kind: what to do`. The kinds are:\n{plan.KINDS}"


class Procedure:
    """Works one request off."""

    def __init__(self, bench: Workbench) -> None:
        self.bench = bench
        self._locating = Locating(bench)
        self._editing = Editing(bench, self._locating)
        self._calling = Calling(bench)
        self._planning = bench.sent[-1].mode is Mode.PLAN
        self._has_news = False
        """Something was looked up or run, which only the model can put into words."""

    async def run(self) -> Reply:
        bench = self.bench
        try:
            steps, vain = await self._first_steps(), 0
            while True:
                known = set(bench.notes)
                worked = [await self._carry_out(step) for step in steps]
                vain += bool(steps) and not (any(worked) and set(bench.notes) - known)
                if vain >= _MOST_VAIN_ROUNDS or not (steps := await self._next_steps()):
                    break
        except (Declined, ToolError) as reason:
            return self._say([*bench.outcomes, f"I stopped there. {reason}"])
        if bench.outcomes and not self._has_news:
            return self._say(bench.outcomes)
        ask = (
            "Write a short plan for it, in plain words."
            if self._planning
            else "Answer briefly, in plain words."
        )
        return await bench.questions.answer(bench.prompt(f"Request: {bench.request}", ask, notes=True))

    async def _first_steps(self) -> list[Step]:
        bench = self.bench
        if bench.notes:  # the user, or a hook, has spoken during the work
            return await self._next_steps()
        if await self._calling.offer_server_tools():
            self._has_news = True
            return []
        earlier = [said for said, _ in bench.exchanges]
        earlier += [answer for _, answer in bench.exchanges[-1:] if answer.endswith(("?", "？"))]
        # A command file or a skill may say all that `/NAME` asks for.
        typed = [a.text for a in bench.attachments if not a.automatic and bench.request.startswith("/")]
        message = "\n".join([bench.request, *typed])
        steps = await plan.ask_for_steps(bench.questions, plan.opening(message, earlier))
        bench.steps_planned = len(steps)
        return steps or [Step("question", bench.request)]

    async def _next_steps(self) -> list[Step]:
        bench = self.bench
        prompt = bench.prompt(f"Request: {bench.request}", _IS_IT_DONE, notes=True)
        if await bench.questions.choose("Checking the work", prompt, "done", ["yes", "no"]) != "no":
            return []
        steps = await plan.ask_for_steps(bench.questions, prompt.followed_by('{"done": "no"}', _WHAT_IS_LEFT))
        bench.steps_planned += len(steps)
        return steps

    async def _carry_out(self, step: Step) -> bool:
        """Whether it did what it was to do."""
        self.bench.trail(str(step))
        if step.kind in _EDITS and not self._planning:
            return await self._editing.carry_out(step)
        self._has_news = True
        if step.kind in ("git", "run"):
            return await self._calling.run_command(step)
        if step.kind == "tool":
            return await self._calling.use_any_tool(step)
        return await self._locating.look_up(step)

    def _say(self, lines: list[str]) -> Reply:
        """Our own account of the edits. A small model's is often wrong, and takes long to write."""
        text = "\n\n".join(lines)
        self.bench.questions.emit(TextDelta(text))
        return Reply(AssistantMessage(text))
