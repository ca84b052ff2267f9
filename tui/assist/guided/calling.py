"""The steps in which the model writes a call itself: a shell command, or the arguments of a tool."""

import asyncio
import json
import re
from collections.abc import Sequence
from dataclasses import replace

from tui.assist import excerpts
from tui.assist.briefing import describe, lead_of, matching_tools
from tui.assist.guided.plan import Step
from tui.assist.guided.workbench import Workbench, call_of
from tui.assist.project import fenced
from tui.core.builtin_tools import RUN_COMMAND
from tui.core.tool import ToolSpec
from tui.model.request.simplify_schema import simplify

# Left to itself, a small model makes up options.
_EXAMPLES = (
    ("Request: what did we do two commits ago?", fenced("git show HEAD~2")),
    ("Request: how many lines of app.log say 404", fenced("grep -c 404 app.log")),
    ("Request: start the backup script", fenced("bash tools/backup.sh")),
)
_GIT_STATUS = "git status --short"
_STATUS_LINE = re.compile(r"(?m)^ ?([MADRTU?]{1,2}) +(.+)$")
_MOST_UNCOMMITTED = 20
_COMMAND_TRIES = 3
_FEW_TOOLS = 8
_NO_TOOL = "none"
_WAS_IT_WRONG = 'Did it fail because the command was wrong? Reply {"wrong": "yes"} or {"wrong": "no"}.'


class Calling:
    """Asks for a command or a tool's arguments, and makes the call."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench

    async def run_command(self, step: Step) -> bool:
        bench, index = self._bench, self._bench.project.index
        await self._note_uncommitted(step)
        likely = [place.path for place in await index.search(step.text)]
        listing, _ = excerpts.listing(await index.files(), likely)
        ask = "Write the bash command for this, in one code block. It runs in the project's folder."
        prompt = bench.prompt(listing.text, bench.task(step), ask, notes=True)
        prompt = replace(prompt, exchanges=(*_EXAMPLES, *prompt.exchanges))
        for number in range(_COMMAND_TRIES):
            if not (command := await bench.questions.code("Writing a command", prompt, again=number > 0)):
                prompt = prompt.followed_by("", "Reply with only the command, in one code block.")
                continue
            (result,) = await bench.call(call_of(RUN_COMMAND.name, command=command.strip()))
            bench.notes.append(f"You ran `{command.strip()}`, which printed:\n{fenced(result.content)}")
            bench.tests = None
            if result.ok:
                return True
            prompt = prompt.followed_by(fenced(command), f"{result.content}\n\n{_WAS_IT_WRONG}")
            if await bench.questions.choose("Reading the output", prompt, "wrong", ["yes", "no"]) != "yes":
                return True
            prompt = prompt.followed_by('{"wrong": "yes"}', "Write the corrected command, in one code block.")
        return False

    async def _note_uncommitted(self, step: Step) -> None:
        """For a step about commits, since a model would guess which files have changed."""
        bench = self._bench
        in_git = (bench.project.workspace / ".git").exists()
        if step.is_about_commits and in_git and bench.around.runs_unasked(_GIT_STATUS):
            (result,) = await bench.perform([call_of(RUN_COMMAND.name, command=_GIT_STATUS)])
            if files := _STATUS_LINE.findall(result.content)[:_MOST_UNCOMMITTED]:
                names = (f"{path} ({'new' if sign == '??' else 'changed'})" for sign, path in files)
                bench.notes.append(
                    f"Not committed yet: {', '.join(names)}. `git diff HEAD` shows the changes."
                )

    async def offer_server_tools(self, request: str) -> bool:
        """Let the model pick one of the MCP tools that match the request. Whether it did."""
        if not (specs := await self._server_tools(request)):
            return False
        other = f"- {_NO_TOOL}: The request is about the project's code or files, or no tool fits."
        return await self._use_one_of(specs, f"Request: {request}", other)

    async def use_any_tool(self, step: Step) -> bool:
        """The way to all that the other steps cannot do."""
        specs = (*self._bench.around.profile.specs, *await self._server_tools(step.text))
        distinct = list({spec.name: spec for spec in specs}.values())
        return await self._use_one_of(distinct, self._bench.task(step), f"- {_NO_TOOL}: No tool fits.")

    async def _server_tools(self, text: str) -> list[ToolSpec]:
        """Those that match or, if there are only a few, all."""
        servers = self._bench.around.servers
        listed = [tool.spec for tool in servers.tools]
        if len(listed) <= _FEW_TOOLS and not servers.unlisted:
            return listed
        return await asyncio.to_thread(matching_tools, servers, text, lead_of(self._bench.attachments))

    async def _use_one_of(self, specs: Sequence[ToolSpec], task: str, other: str) -> bool:
        bench, by_name = self._bench, {spec.name: spec for spec in specs}
        menu = "\n".join(["Tools:", *map(describe, specs), other])
        prompt = bench.prompt(menu, task, 'Which tool is needed? Reply as {"tool": "…"}.', notes=True)
        name = await bench.questions.choose("Choosing a tool", prompt, "tool", [*by_name, _NO_TOOL])
        if not (spec := by_name.get(name or "")):
            return False
        prompt = prompt.followed_by(json.dumps({"tool": name}), "Write its arguments, as one JSON object.")
        arguments = await bench.questions.fill("Writing a call", prompt, simplify(spec.parameters))
        if arguments is None:
            bench.notes.append(f"{name} was not called: its arguments were no complete JSON object.")
            return False
        (result,) = await bench.call(call_of(spec.name, **arguments))
        written = json.dumps(arguments, ensure_ascii=False)[:300]
        bench.notes.append(f"You called {name} with {written}, and got:\n{fenced(result.content)}")
        bench.tests = None
        return True
