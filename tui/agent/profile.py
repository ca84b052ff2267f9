"""What an agent starts a turn with: its system prompt and its tools. Neither changes during the turn."""

from dataclasses import dataclass
from pathlib import Path

from tui.core.tool import Contribution, Tool, ToolSpec

# Told only that paths are relative, a small model makes up absolute ones.
_AGENT = (
    "You are a coding agent in a project folder. Do what is asked by calling tools. "
    "Paths start with ./ for that folder. Read a file before you edit it. "
    "When you are done, answer briefly."
)
_ASSISTED = (
    "You are a coding agent in a project folder. Do what the user asks with your tools, then answer briefly. "
    "If what you are shown already answers a question, answer at once. Never make up a fact."
)
_SUBAGENT = (
    "You are a coding agent in a project folder. Do the task by calling tools. "
    "Paths start with ./ for that folder. End with a short, complete report: only that is passed on."
)
_SMALL_RESULT = 800  # a small model reads slowly, and loses the request behind a long result

PLAN_NOTE = "Plan mode: you may only read. Do not edit files or run commands. End with a short plan."
PLAN_OVER_NOTE = "Plan mode is over: you may edit files and run commands."


@dataclass(frozen=True)
class PromptAndTools:
    system: str
    tools: tuple[Tool, ...]
    unlisted: tuple[Tool, ...]
    supplies: "Supplies"
    """What it was made from."""
    longest_result: int | None = None
    """In tokens, if less than the window would allow."""

    @property
    def specs(self) -> tuple[ToolSpec, ...]:
        return tuple(tool.spec for tool in self.tools)


@dataclass(frozen=True)
class Supplies:
    """Everything on offer for a turn, from which the agent and its subagents are equipped."""

    workspace: Path
    builtin: tuple[Tool, ...]
    guidance: str
    skills: Contribution
    servers: Contribution

    def for_agent(self, task: Tool) -> PromptAndTools:
        tools = (*self.builtin, task, *self.skills.tools, *self.servers.tools)
        return PromptAndTools(self._system(_AGENT, self.skills.section), tools, self.servers.unlisted, self)

    def for_small_model(self, task: Tool) -> PromptAndTools:
        """Offered `task`, a small model hands over the whole request; a checklist it writes and leaves."""
        spared = (task, *(tool for tool in self.builtin if tool.spec.name == "todo_write"))
        tools = (*(t for t in self.builtin if t not in spared), *self.skills.tools, *self.servers.tools)
        system = self._system(_ASSISTED, self.skills.section)
        return PromptAndTools(system, tools, (*spared, *self.servers.unlisted), self, _SMALL_RESULT)

    def for_subagent(self) -> PromptAndTools:
        tools = (*self.builtin, *self.skills.tools, *self.servers.tools)
        return PromptAndTools(self._system(_SUBAGENT, ""), tools, self.servers.unlisted, self)

    def advice(self, called: str) -> str:
        return "".join(offer.advice(called) for offer in (self.skills, self.servers) if offer.advice)

    def _system(self, role: str, catalogue: str) -> str:
        # Small models do better with relative paths, but servers often want absolute ones.
        if self.servers.tools:
            role += f" The folder is {self.workspace}"
        return "\n\n".join(part for part in (role, self.guidance, catalogue, self.servers.section) if part)
