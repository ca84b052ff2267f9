"""Hooks at the start of a conversation, on a message, and at the model's stop."""

import json

import pytest

from tests.support.hook_files import answers, logged, on
from tests.support.model_server import call, say
from tests.support.project import write, write_settings
from tests.support.waiting import alive, until
from tui.system.app_dirs import config_folder


def last(model_server):
    return model_server.requests[-1]["messages"][-1]["content"]


async def test_a_message_is_blocked_or_added_to(start, model_server, workspace, tmp_path):
    log, screen = tmp_path / "log", "grep -q secret && { echo No secrets >&2; exit 2; }; echo It is Friday."
    starts = on(
        "SessionStart", f"cat >> {log}", answers({"additionalContext": "On main."}), "echo Hi >&2; exit 2"
    )
    write_settings(hooks=starts | on("UserPromptSubmit", screen))
    write(config_folder() / "commands/mark.md", "!`touch marked`")
    session = await start(mode="full-auto")
    assert (await session.submit("/mark secret")).reason == "not_sent" and session.unsent == "/mark secret"
    assert not model_server.requests and not (workspace / "marked").exists()
    assert "says: Hi" in session.notices and "blocked the message: No secrets" in session.notices
    await session.submit("One")
    assert last(model_server).startswith("On main.\nIt is Friday.\n\nOne")
    await session.submit("Two")
    assert last(model_server).startswith("It is Friday.\n\nTwo")

    first = session.id
    await session.compact()
    await session.submit("Three")
    assert last(model_server).startswith("On main.")
    session.new_conversation()
    await session.submit("Four")
    await session.resume(first)
    await session.submit("Five")
    assert [event["source"] for event in logged(log)] == ["startup", "compact", "clear", "resume"]


@pytest.mark.parametrize("assist", ["off", "on"])
async def test_a_stop_hook_demands_green_tests(start, model_server, workspace, tmp_path, assist):
    log = tmp_path / "log"
    write_settings(hooks=on("Stop", f"cat >> {log}; test -e green || {{ echo 1 failed >&2; exit 2; }}"))
    model_server.script(say("Fine"), call("write_file", path="green", content="x"), say("Fixed"))
    session = await start(assist=assist, tool_protocol="native")
    assert (await session.submit("How are the tests?")).status == "done"
    assert "not done: 1 failed" in model_server.requests[1]["messages"][-1]["content"]
    said = [(event["stop_hook_active"], event["last_assistant_message"]) for event in logged(log)]
    assert said == [(False, "Fine"), (True, "Fixed")]


async def test_the_model_goes_on_eight_times_at_most_and_no_subagent_does(start, model_server):
    write_settings(hooks=on("Stop", answers(decision="block", reason="More")))
    model_server.script(call("task", prompt="Look"), say("Report"), *(say(f"Try {n}") for n in range(9)))
    session = await start()
    assert (await session.submit("Go")).status == "done"
    assert len(model_server.requests) == 11 and "still objects after 8" in session.notices
    assert "More" not in json.dumps(model_server.requests[:3])


async def test_a_guided_model_is_sent_back_too(start, model_server, tmp_path):
    model_server.pose_as("llama.cpp", billions=3)
    write_settings(hooks=on("Stop", "grep -q 'active\":true' || { echo Say please >&2; exit 2; }"))
    model_server.script(*map(say, ("question", "Who are you?", "Hi.", "Hi.")))
    # The hook's remark has no question mark, so it is sorted twice.
    model_server.script(*map(say, ("question", "Who are you?", "question", "Please.", "Please.")))
    assert (await (await start()).submit("Who are you?")).status == "done"
    assert len(model_server.requests) == 9
    assert all("Say please" in model_server.requests[n]["messages"][-1]["content"] for n in (4, 8))


async def test_an_async_hook_holds_up_no_turn_and_ends_with_the_session(start, model_server, tmp_path):
    go, pid = tmp_path / "go", tmp_path / "pid"
    late = f"until test -e {go}; do sleep 0.05; done; " + answers({"additionalContext": "Index built."})
    write_settings(hooks=on("SessionStart", late, f"echo $$ > {pid}; exec sleep 600", **{"async": True}))
    session = await start()
    assert (await session.submit("One")).status == "done"
    go.touch()
    await until(lambda: "added context" in session.notices)
    await session.submit("Two")
    assert last(model_server).startswith("Index built.\n\nTwo")
    await session.close()
    assert not alive(int(pid.read_text()))
