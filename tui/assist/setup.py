"""Putting the assistance for one turn together."""

import asyncio
from collections.abc import Callable, Sequence

from tui.agent.history import History
from tui.agent.hooks import Hook
from tui.agent.profile import PromptAndTools
from tui.assist.briefing import Briefing, SkillBriefing
from tui.assist.checks import EditChecks
from tui.assist.excerpts import turns
from tui.assist.guided.model import GuidedModel
from tui.assist.guided.workbench import Surroundings
from tui.assist.project import Project
from tui.assist.report import report
from tui.assist.test_runs import Suite
from tui.core.messages import FileChange
from tui.core.model import Model
from tui.core.settings import Way
from tui.core.tool import Contribution
from tui.settings.schema import Settings
from tui.skills.snapshot import SkillSnapshot
from tui.system.masks import Masks


class Assistance:
    """The model and the hooks that a turn is to use, and the report on that turn."""

    def __init__(
        self,
        way: Way,
        model: Model,
        prompt: PromptAndTools,
        project: Project,
        skills: SkillSnapshot,
        servers: Contribution,
        history: History,
        settings: Settings,
        runs_unasked: Callable[[str], bool],
        masks: Masks,
    ) -> None:
        self._project = project
        self._history = history
        self._guided: GuidedModel | None = None
        self.hooks: tuple[Hook, ...]
        suite = Suite(project, runs_unasked)
        if way == "guided":
            self._guided = GuidedModel(
                model, Surroundings(project, suite, prompt, servers, settings, history, masks, runs_unasked)
            )
            self.hooks = (SkillBriefing(skills, history),)
        else:
            self.hooks = (Briefing(project, skills, servers, history), EditChecks(project, suite, history))
        self.model = self._guided or model

    def close(self) -> None:
        if self._guided:
            self._guided.close()

    async def report(self, changed: Sequence[FileChange]) -> str:
        if self._guided and not (changed or self._guided.meant_to_edit):
            return ""
        return await asyncio.to_thread(report, self._project, turns(self._history.messages)[-1], changed)
