"""Puts the main agent together for one turn: its tools, prompt, hooks and window."""

from dataclasses import replace
from typing import TYPE_CHECKING

from tui.agent import profile
from tui.agent.able_model import fitted_to_model
from tui.agent.checks import Checks
from tui.agent.context.window import Window
from tui.agent.hooks import Hook
from tui.agent.policy import ToolPolicy
from tui.agent.subagents import TaskTool
from tui.core.model import Model
from tui.session.conversation.mode import ModeSwitch
from tui.session.conversation.open_conversation import OpenConversation
from tui.session.prompt.command_files import CommandFiles
from tui.session.prompt.extensions import FrozenExtensions
from tui.session.prompt.user_message import UserMessageBuilder
from tui.session.turn.approved_text import ApprovedText
from tui.session.turn.language_errors import NewErrors
from tui.session.workspace import Workspace

if TYPE_CHECKING:
    from tui.assist.setup import Assistance


class MainAgent:
    """The main agent's window, hooks and `task` tool, made from the extensions as they are now."""

    def __init__(
        self,
        workspace: Workspace,
        chat: OpenConversation,
        extensions: FrozenExtensions,
        mode: ModeSwitch,
    ) -> None:
        settings, path, models = workspace.settings(), workspace.path, workspace.models
        self.policy = ToolPolicy(
            path,
            workspace.permissions,
            workspace.approvals,
            workspace.undo,
            lambda: mode.current,
            mode.take_auto_offer,
            workspace.sandbox,
            workspace.jobs,
            workspace.masks,
            chat.count_denial,
        )
        denied = workspace.permissions.denied
        assist_way = models.info.assisted if models.info else None
        builtin, *others = (profile.without(part, denied.removes) for part in extensions.contributions)
        builtin = fitted_to_model(builtin, models.main.name, models.window, assisted=bool(assist_way))
        parts = [builtin, *others]
        new_errors = NewErrors(workspace, chat.history.messages, may_send_back=assist_way != "guided")
        on_calls: tuple[Hook, ...] = ()
        self.turn_hooks = None
        if workspace.hooks.ready:
            from tui.session.turn.user_hooks import calls, runner, turn

            running = runner.HookRunner(workspace, chat, self.policy.mode)
            on_calls = (calls.CallHooks(running),)
            self.turn_hooks = turn.TurnHooks(running, chat, lambda: self.window.model.window)
        self.task = TaskTool(models.for_agent, parts, self.policy, settings, (new_errors, *on_calls))
        self.reviewer = TaskTool(lambda _: (models.main, settings), parts, self.policy, settings, on_calls)
        builtin = profile.without(replace(builtin, tools=(*builtin.tools, self.task)), denied.removes)
        contributions = [builtin, *others]
        self.hooks: tuple[Hook, ...] = (Checks(settings.checks, path), new_errors)
        self.hooks += (ApprovedText(workspace, chat.approved_calls),)
        model: Model = models.main
        self.assistance: Assistance | None = None
        if assist_way:
            # Imported late: the package is large, and large models never need it.
            from tui.assist import project, setup

            prompt = profile.for_small_model(path, contributions)
            self.assistance = setup.Assistance(
                assist_way,
                model,
                prompt,
                project.Project(workspace.code, denied.keeps_from_read_file),
                extensions.skills,
                extensions.servers,
                chat.history,
                settings,
                self.policy.runs_unasked,
                workspace.masks,
            )
            model = self.assistance.model
            self.hooks += self.assistance.hooks
        else:
            prompt = profile.for_agent(path, contributions)
        # Last, so that a Stop hook runs only when nothing of ours would send the model back.
        self.hooks += (*on_calls, self.turn_hooks) if self.turn_hooks else ()
        self.window = Window(model, prompt, chat.history, chat.counter, settings.max_output_tokens)
        commands = CommandFiles(prompt, self.policy, self.hooks, workspace.emit)
        self.messages = UserMessageBuilder(
            workspace, chat, self.window, extensions.skills, self.hooks, commands
        )
