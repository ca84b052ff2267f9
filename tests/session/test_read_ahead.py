"""What a local server is given while the user types a first message."""

import asyncio

import pytest

from tests.support.engine import engines
from tests.support.model_server import SERVERS, fail, hold, say
from tests.support.project import user_skills, write, write_settings, write_skill
from tests.support.tiny_model import write_model
from tests.support.waiting import until
from tui.core.events import Activity, TextDelta


async def typing(session):
    """Begin a message, and wait for all that comes of it."""
    session.read_ahead()
    if task := session._ahead._task:
        await asyncio.wait([task])


@pytest.mark.parametrize(("server", "assist"), [*((s, "off") for s in SERVERS), ("llama.cpp", "on")])
async def test_the_request_is_read_once_and_leaves_no_trace(start, model_server, workspace, server, assist):
    model_server.pose_as(server)
    write(workspace / "cart.py", "total = 1\n")
    write_skill(user_skills(), "release")
    hook = [{"hooks": [{"type": "command", "command": "touch ran"}]}]
    write_settings(hooks={"SessionStart": hook, "UserPromptSubmit": hook})
    session = await start(assist=assist)
    await typing(session)
    await typing(session)
    (ahead,) = model_server.requests
    assert ahead["max_tokens"] == 1 and not (workspace / "ran").exists()
    assert not session.entries and not any(isinstance(event, TextDelta) for event in session.events)

    await session.submit("Hello")
    real = model_server.requests[1]
    assert (workspace / "ran").exists()
    assert (ahead["messages"][:-1], ahead.get("tools")) == (real["messages"][:-1], real.get("tools"))
    if assist == "on":
        opening = ahead["messages"][-1]["content"].partition("\n\n")[0]
        assert "cart.py" in opening and real["messages"][-1]["content"].startswith(opening)
    count = len(model_server.requests)
    await typing(session)
    assert len(model_server.requests) == count


async def test_a_resumed_conversation_is_read_and_a_message_goes_first(start, model_server):
    model_server.pose_as("llama.cpp")
    first = await start()
    await first.submit("Hello")
    await first.close()
    model_server.script(held := hold(), say("Yes."))
    session = await start(continue_last=True)
    session.read_ahead()
    await until(held.reached.is_set)
    assert session.reading_ahead and session.busy_since is None
    assert (await session.submit("Still there?")).status == "done"
    await until(held.closed.is_set)
    _, ahead, real = model_server.requests
    assert len(ahead["messages"]) == 4 and ahead["messages"][:3] == real["messages"][:3]
    assert not session.reading_ahead

    session.new_conversation()
    model_server.script(fail(500))
    await typing(session)
    assert (len(model_server.requests), session.notices) == (4, "")  # a fault is neither retried nor shown


async def test_nothing_is_read_where_it_is_off_unknown_or_remote(start, model_server, monkeypatch):
    await typing(await start())
    model_server.pose_as("ollama", remote_host=model_server.root)
    await typing(await start())
    assert model_server.requests == []

    model_server.seen.clear()
    model_server.pose_as("llama.cpp")
    with monkeypatch.context() as patch:
        patch.setattr("tui.model.chat_model.is_loopback", lambda host: host != "127.0.0.1")
        await typing(await start())
    write_settings(readAhead=False)
    await typing(await start())
    assert model_server.seen == []


async def test_it_waits_for_consent(start, model_server, workspace):
    model_server.pose_as("llama.cpp")
    write_skill(workspace / ".agents/skills", "theirs")
    session = await start()
    session.read_ahead()
    await until(lambda: session.workspace.models.info.window_known)
    assert not session.approvals
    trusting = asyncio.create_task(session.trust())
    await session.cards()
    assert model_server.requests == []
    await session.choose("yes")
    await trusting
    await until(lambda: model_server.requests)
    assert "theirs" in model_server.requests[0]["messages"][0]["content"]


@pytest.mark.slow
@pytest.mark.parametrize("waits", [True, False])
async def test_the_engine_is_loaded_once_and_reads_only_the_rest(start, tmp_path, engine, waits):
    weights = write_model(tmp_path / "tiny.gguf", "Hello", " there.")
    session = await start(base_url=None, local=str(weights), engine=engine, assist="off")
    if waits:
        await typing(session)
    else:
        session.read_ahead()
        await until(engines)
    usage = (await session.submit("Hi")).usage
    assert (usage.cached_tokens > usage.prompt_tokens * 0.9) == waits
    assert sum(isinstance(event, Activity) and "Loading" in event.text for event in session.events) == 1
