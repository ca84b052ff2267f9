"""`/review`: a subagent that may only read looks at the changes, and its report is the turn's answer."""

import asyncio

from tui.agent.history import History
from tui.agent.subagents import TaskTool
from tui.core.events import Activity, CallOutput, CallProgress, Event, activity
from tui.core.messages import AssistantMessage, new_call_id
from tui.core.tool import CallContext
from tui.session.commands.parse import parse_slash
from tui.session.turn.review import review_request
from tui.session.workspace import Workspace


async def review_prompt(workspace: Workspace, text: str) -> str:
    """What the reviewer is asked, or nothing if the text is no `/review`. Raises UserError."""
    if not (slash := parse_slash(text)) or slash.full_name != "review":
        return ""
    return await asyncio.to_thread(review_request, workspace, slash.arguments.strip())


async def run_review(workspace: Workspace, reviewer: TaskTool, prompt: str, history: History) -> None:
    """The reviewer sees none of the conversation, which gains neither the diff nor what it read."""

    def show(event: Event) -> None:
        if isinstance(event, CallProgress):
            workspace.emit(Activity(f"Reviewing: {event.text}"))
        elif not isinstance(event, CallOutput):
            workspace.emit(event)

    context = CallContext(new_call_id(), workspace.models.main.window // 4, show)
    with activity(workspace.emit, "Reviewing"):
        report = await (await reviewer.prepare({"prompt": prompt, "kind": "explore"}, context)).run()
    history.add(AssistantMessage(report.content))
