"""A real runtime against the scripted model server, with its events collected."""

import asyncio

import pytest

from tests.support.waiting import until
from tui.core.approval import Answer
from tui.core.events import Notice, Recorded
from tui.core.messages import ToolMessage
from tui.session.options import Options
from tui.session.session import Runtime


class Session:
    def __init__(self, options):
        self.events = []
        self.runtime = Runtime(options, self.events.append)

    async def say(self, text):
        return await self.runtime.turn(text)

    def begin(self, text):
        return asyncio.create_task(self.runtime.turn(text))

    async def cards(self, count=1):
        await until(lambda: len(self.runtime.approvals.waiting) >= count)
        return self.runtime.approvals.waiting

    async def answer(self, choice, **details):
        """Answer the first waiting card, and return it."""
        pending = (await self.cards())[0]
        self.runtime.approvals.answer(pending, Answer(choice, **details))
        return pending.card

    def server(self, name):
        return next((server for server in self.runtime.servers.listing() if server.name == name), None)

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
        sessions.append(session := Session(Options(**{"workspace": workspace, "flags": flags, **options})))
        await session.runtime.start()
        return session

    yield start
    for session in sessions:
        await session.runtime.close()
        assert "fault of its own" not in session.notices
