"""A real session against the scripted model server, with its events collected."""

import pytest

from tests.support.waiting import until
from tui.core.approval import Answer
from tui.core.events import Idle, Notice, Recorded
from tui.core.messages import ToolMessage
from tui.session.options import Options
from tui.session.session import Session
from tui.session.workspace import Workspace


class DrivenSession(Session):
    def __init__(self, options):
        super().__init__(Workspace(options))
        self.events = []
        self.workspace.subscribe(self.events.append)

    @property
    def unsent(self):
        """What the last turn handed back to the draft."""
        return [event.unsent for event in self.events if isinstance(event, Idle)][-1]

    async def cards(self, count=1):
        await until(lambda: len(self.approvals) >= count)
        return self.approvals

    async def choose(self, choice, **details):
        """Answer the first waiting card, and return it."""
        pending = (await self.cards())[0]
        self.answer(pending.id, Answer(choice, **details))
        return pending.card

    def server(self, name):
        return next((server for server in self.workspace.servers.listing() if server.name == name), None)

    def recorded(self, kind):
        return [e.entry for e in self.events if isinstance(e, Recorded) and isinstance(e.entry, kind)]

    @property
    def results(self):
        return [message.result for message in self.recorded(ToolMessage)]

    @property
    def notices(self):
        return "\n".join(event.text for event in self.events if isinstance(event, Notice))


@pytest.fixture
async def start(workspace, model_server):
    """`await start(mode="ask", trust=True)`: keywords are options, or else settings given as flags."""
    sessions = []

    async def start(**given):
        options = {name: given.pop(name) for name in list(given) if name in Options.__dataclass_fields__}
        flags = {"base_url": model_server.url, "model": "scripted", **given}
        sessions.append(
            session := DrivenSession(Options(**{"workspace": workspace, "flags": flags, **options}))
        )
        await session.start()
        return session

    yield start
    for session in sessions:
        await session.close()
        assert "fault of its own" not in session.notices
