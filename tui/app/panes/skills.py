"""The skills pane: skills, commands, agents, guidance, hooks and plugins, each with its source and cost."""

import asyncio
from collections import Counter
from collections.abc import Mapping

from textual.content import Content

from tui.app.base import BaseApp
from tui.app.panes import hook_rows
from tui.app.panes.pane import Pane
from tui.app.widgets.line_layout import MUTED, Hints, fit, plain, spread
from tui.core.approval import TextBlock
from tui.core.guidance import GuidanceInfo
from tui.core.plugin import Plugin
from tui.core.user_hook import UserHook
from tui.session.commands.registry import slash_name
from tui.session.types import Levels, SkillInfo
from tui.system.app_dirs import abbreviate
from tui.text.sanitize import plural
from tui.text.tokens import short

Row = SkillInfo | GuidanceInfo | Plugin | UserHook

SOURCES = {"project": "proj", "package": "pkg", "user": "user", "plugin": "plug"}
STATES = {
    "manual": ("manual", MUTED),
    "needs-consent": ("needs consent", "$warning"),
    "shadowed": ("shadowed", MUTED),
    "disabled": ("off", MUTED),
}
STATE_WIDTH = 24


def _level(name: str, on: bool, suffix: str = "") -> Content:
    return Content.styled(f"{name}●{suffix}", "$primary") if on else Content.styled(f"{name}○", MUTED)


def _guidance_row(info: GuidanceInfo, name_width: int, width: int) -> Content:
    """A long path is cut at its start, since its end names the file."""
    name = info.name if len(info.name) <= name_width else f"…{info.name[1 - name_width :]}"
    states = {**STATES, "ready": ("guidance", MUTED), "invalid": ("invalid guidance", "$error")}
    cost = Content.styled(f"{short(info.tokens)} tok" if info.status == "ready" else "", MUTED)
    state = spread(Content.styled(*states[info.status]), cost, width - name_width - 6)
    return Content.assemble(fit(plain(name), name_width), (f" {SOURCES[info.source]:<5}", MUTED), state)


class SkillsPane(Pane[Row]):
    """The sidebar's list of skills, commands and agents. Those of a plugin stand below its row."""

    TITLE = "Skills"

    def __init__(self, gbs: BaseApp) -> None:
        super().__init__(gbs)
        self._levels: Mapping[str, Levels] = {}
        self._costs: Mapping[str, int] = {}
        self._plugin_costs: Counter[str] = Counter()

    def reread(self) -> None:
        self._levels, self._costs = self.gbs.session.skill_levels(), self.gbs.session.skill_costs
        skills = self.gbs.session.skills
        parts = skills.listing(None)
        loaded = [part for part in parts if self._loaded(part)]
        groups: dict[str, list[Row]] = {
            "": [*skills.guidance],
            **{p.name: [p] for p in skills.plugins},
        }
        self._plugin_costs = Counter()
        for part in sorted(parts, key=lambda part: part.kind, reverse=True):
            self._plugin_costs[part.plugin] += self._tokens(part)
            if not self._loaded(part):
                groups.setdefault(part.plugin, []).append(part)
        for hook in skills.hooks:
            groups.setdefault(hook.plugin, []).append(hook)
        self.summary = f"{len(loaded)} of {len(parts):,} loaded" if parts else ""
        self.set_items([*loaded, *(item for group in groups.values() for item in group)])

    @property
    def is_empty(self) -> bool:
        """Guidance alone does not unfold the sidebar."""
        return all(isinstance(item, GuidanceInfo) for item in self.items)

    def _loaded(self, skill: SkillInfo) -> Levels | None:
        return None if skill.status == "shadowed" else self._levels.get(skill.label)

    def _tokens(self, skill: SkillInfo) -> int:
        levels = self._loaded(skill)
        listed = self._costs.get(skill.label, 0) if skill.status == "ready" else 0
        return listed + (levels.tokens if levels else 0)

    def label(self, item: Row) -> str:
        return item.name

    def description(self, item: Row) -> str:
        if isinstance(item, Plugin):
            return f"{item.description} plugin"
        return f"{item.description} {item.kind} {item.source} {item.status}"

    def identity(self, item: Row) -> object:
        if isinstance(item, UserHook):
            return item.path, item.fingerprint
        return item.name if isinstance(item, Plugin) else (item.kind, item.path)

    def row(self, item: Row, width: int) -> Content:
        if isinstance(item, Plugin):
            cost = f"{short(self._plugin_costs[item.name])} tok" if item.enabled else "off"
            name = plain(item.name, "bold" if item.enabled else MUTED)
            state = Content.styled(" plugin", "$warning" if item.problems else MUTED)
            return spread(name + state, Content.styled(cost, MUTED), width)
        name_width = min(max(width - STATE_WIDTH - 6, 10), 32)
        if isinstance(item, GuidanceInfo):
            return _guidance_row(item, name_width, width)
        if isinstance(item, UserHook):
            source = (f" {SOURCES[item.source]:<5}", MUTED)
            return Content.assemble(fit(plain(item.name), name_width), source, hook_rows.state(item))
        # Many a plugin repeats its own name in those of its parts, which would fill the column.
        written = ("/" if item.kind == "command" else "") + item.bare_name.removeprefix(f"{item.plugin}-")
        name = fit(plain(written, "" if item.usable else MUTED), name_width)
        state = spread(*self._state(item), width - name_width - 6)
        return Content.assemble(name, (f" {SOURCES[item.source]:<5}", MUTED), state)

    def _state(self, skill: SkillInfo) -> tuple[Content, Content]:
        levels = self._loaded(skill)
        if skill.status == "invalid" and not levels:
            return plain(f"invalid: {skill.problem.rpartition(': ')[2]}", "$error"), Content()
        if skill.status != "ready" and not levels:
            return Content.styled(*STATES[skill.status]), Content()
        listed = skill.status == "ready" and skill.label in self._costs
        cost = Content.styled(f"{short(self._tokens(skill))} tok", MUTED)
        if skill.kind == "command":
            return Content.assemble(("command ", MUTED), _level("L2", bool(levels))), cost
        if skill.kind == "agent":
            return Content.assemble(("agent ", MUTED), _level("L1", listed)), cost
        if not listed and not levels:
            return Content.styled("L1○ by search", MUTED), Content()
        body = _level("L2", bool(levels and levels.pages_loaded))
        if levels and 0 < levels.pages_loaded < levels.pages:
            body = Content.styled(f"L2 {levels.pages_loaded}/{levels.pages}", "$primary")
        files = levels.resources if levels else 0
        marks = Content(" ").join([_level("L1", listed), body, _level("L3", files > 0, str(files))])
        return marks, cost

    def legend(self) -> list[Content]:
        marks = Content.assemble(("●", "$primary"), (" in the model's context  ○ not", MUTED))
        levels = Content.styled("L1 description  L2 instructions  L3 files", MUTED)
        has_marks = any(not isinstance(item, GuidanceInfo | UserHook) for item in self.items)
        return [Content(), levels, marks] if has_marks else []

    def empty_hint(self) -> Content:
        return Content.assemble(
            ("A skill is a procedure in Markdown that the model loads when it needs it. Make one:\n", MUTED),
            "gbs-tui skills new NAME",
        )

    def details(self, item: Row) -> list[Content]:
        if isinstance(item, Plugin):
            runs = f"{plural(len(list(item.handlers())), 'hook')}, {plural(len(item.servers), 'server')}"
            return [
                plain("; ".join(item.problems), "$warning").truncate(100, ellipsis=True),
                plain(item.description).truncate(150, ellipsis=True),
                plain(f"{item.version} {runs}".strip(), MUTED),
            ]
        if isinstance(item, GuidanceInfo):
            return [
                plain(item.problem, "$warning"),
                plain(item.description),
                plain(abbreviate(item.path), MUTED),
            ]
        if isinstance(item, UserHook):
            return hook_rows.details(item)
        advice = "/trust shows what the workspace offers." if item.status == "needs-consent" else ""
        return [
            plain(item.problem or advice, "$error" if item.status == "invalid" else "$warning"),
            plain(item.description).truncate(150, ellipsis=True),
            plain(
                f"{item.label} of the plugin {item.plugin}" if item.plugin else abbreviate(item.path), MUTED
            ),
        ]

    def hints(self, item: Row) -> Hints:
        if isinstance(item, Plugin):
            yield from (("enter", "manage"), ("space", "switch off" if item.enabled else "switch on"))
            return
        yield "enter", "read"
        if isinstance(item, GuidanceInfo | UserHook):
            return
        if item.usable:
            yield from (("r", "run"), ("space", "switch off"))
        elif item.status == "disabled":
            yield "space", "switch on"

    def act(self, key: str, item: Row) -> bool:
        if isinstance(item, Plugin):
            if action := {"enter": "show", "space": "disable" if item.enabled else "enable"}.get(key):
                self.gbs.run_command("plugins", f"{action} {item.name}")
            return bool(action)
        if isinstance(item, GuidanceInfo):
            if key == "enter":
                self.gbs.attempt(self.gbs.page(item.name, [TextBlock(item.text or item.problem, "markdown")]))
            return key == "enter"
        if isinstance(item, UserHook):
            if key == "enter":
                self.gbs.attempt(self.gbs.page(item.name, hook_rows.page(item)))
            return key == "enter"
        if key == "enter":
            self.gbs.attempt(self._read(item))
        elif key == "r" and item.usable:
            self.gbs.begin_draft(
                f"Have the agent {item.name} " if item.kind == "agent" else f"/{slash_name(item)} "
            )
        elif key == "space" and (item.usable or item.status == "disabled"):
            self.gbs.attempt(self.gbs.session.set_skill_enabled(item.name, not item.usable, item.kind))
        else:
            return False
        return True

    async def _read(self, skill: SkillInfo) -> None:
        text = await asyncio.to_thread(self.gbs.session.skills.read, skill)
        problem = [TextBlock(skill.problem)] if skill.problem else []
        await self.gbs.page(skill.name, [*problem, TextBlock(text, "markdown", abbreviate(skill.path))])
