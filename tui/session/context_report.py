"""What fills the window, by part, skill and server."""

from collections import Counter
from dataclasses import dataclass

from tui.agent.context.window import Window
from tui.core.messages import ToolMessage, UserMessage
from tui.text.tokens import estimate


@dataclass(frozen=True)
class ContextSection:
    label: str
    tokens: int
    details: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class ContextReport:
    window: int
    used: int
    parts: tuple[ContextSection, ...]

    @property
    def text(self) -> str:
        rows: list[tuple[str, int]] = []
        for part in self.parts:
            rows += [(part.label, part.tokens), *((f"  {name}", count) for name, count in part.details)]
        rows += [("Used", self.used), ("Free", max(self.window - self.used, 0)), ("Window", self.window)]
        width = max(len(label) for label, _ in rows)
        return "\n".join(
            f"{label:<{width}}  {count:>9,}  {count / self.window:>4.0%}" for label, count in rows
        )


def report(window: Window) -> ContextReport:
    supplies = window.profile.supplies
    counter, system = window.counter, window.profile.system
    specs = window.profile.specs
    with_skills = specs[: len(specs) - len(supplies.servers.tools)]
    builtin = with_skills[: len(with_skills) - len(supplies.skills.tools)]

    # The server counts the preamble only as a whole, so its parts share that count by their estimates.
    preamble = counter.count([window.preamble])
    scale = preamble / estimate(window.preamble)
    bare, built, skilled, whole = (
        estimate(window.model.preamble(system, some)) for some in ((), builtin, with_skills, specs)
    )
    tools = round((built - bare) * scale)
    guidance = round(estimate(supplies.guidance) * scale)
    catalogue = round((estimate(supplies.skills.section) + skilled - built) * scale)
    servers = round((estimate(supplies.servers.section) + whole - skilled) * scale)

    per_skill = Counter({name: round(cost * scale) for name, cost in supplies.skills.costs.items()})
    kinds: Counter[str] = Counter()
    for message in window.history.visible:
        cost = counter.count([message])
        if isinstance(message, ToolMessage):
            kind, loads = "results", message.result.loads
        else:
            kind, loads = ("user", message.loads) if isinstance(message, UserMessage) else ("replies", ())
        for load in loads:
            share = min(cost, round(load.tokens * scale))
            per_skill[load.skill] += share
            kinds["skills"] += share
            cost -= share
        for attachment in message.attachments if isinstance(message, UserMessage) else ():
            if attachment.automatic and not attachment.loads:
                share = min(cost, round(estimate(attachment.text) * scale))
                kinds["assistance"] += share
                cost -= share
        kinds[kind] += cost

    # A server's cost is that of its schemas, which the text protocol writes far shorter.
    costs = supplies.servers.costs
    weight = sum(costs.values()) or 1
    per_server = Counter({name: round(servers * cost / weight) for name, cost in costs.items()})
    parts = (
        ContextSection("System prompt", preamble - tools - guidance - catalogue - servers),
        ContextSection("Built-in tools", tools),
        ContextSection("Project guidance", guidance),
        ContextSection("Skills", catalogue + kinds["skills"], tuple(per_skill.most_common())),
        ContextSection("MCP servers", servers, tuple(per_server.most_common())),
        ContextSection("Assistance", kinds["assistance"]),
        ContextSection("Your messages", kinds["user"]),
        ContextSection("Replies", kinds["replies"]),
        ContextSection("Tool results", kinds["results"]),
    )
    return ContextReport(window.model.window, window.used, tuple(part for part in parts if part.tokens))
