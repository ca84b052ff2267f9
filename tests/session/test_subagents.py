import json

from tests.support.mcp_server import entry
from tests.support.model_server import call, calls, hold, say
from tests.support.project import user_skills, write_settings, write_skill
from tests.support.waiting import until


def tasks(count, kind="explore"):
    return calls(*(("task", {"prompt": f"job {n}", "kind": kind}) for n in range(count)))


def names(request):
    return [tool["function"]["name"] for tool in request["tools"]]


async def test_four_explorers_run_at_once_and_a_stop_ends_them_all(start, model_server):
    held = [hold("Looking") for _ in range(5)]
    model_server.script(tasks(5), *held)
    session = await start()
    turn = session.submit("Go")
    await until(lambda: all(step.reached.is_set() for step in held[:4]))
    assert not held[4].reached.is_set()
    held[0].release()
    await until(held[4].reached.is_set)
    session.cancel()

    assert (await turn).status == "stopped"
    await until(lambda: all(step.closed.is_set() for step in held[1:]))
    assert sorted(result.ok for result in session.results) == [False] * 4 + [True]
    assert (await session.submit("Go on")).status == "done"


async def test_explorers_cannot_write_or_execute_by_any_route(start, model_server, workspace):
    write_settings(
        toolSearch="always", mcpServers={"s": entry(tools=["write", {"name": "echo", "read_only": True}])}
    )
    writing = {"path": str(workspace / "c"), "text": "c"}
    attempts = calls(
        ("write_file", {"path": "a", "content": "a"}),
        ("run_command", {"command": "touch b"}),
        ("mcp__s__write", writing),
        ("call_tool", {"name": "mcp__s__write", "arguments": writing}),
        ("task", {"prompt": "more", "kind": "general"}),
        ("call_tool", {"name": "mcp__s__echo", "arguments": {"text": "read fine"}}),
    )
    model_server.script(tasks(1), attempts, say("The report"))
    await (await start(mode="full-auto")).submit("Go")

    assert list(workspace.iterdir()) == []
    assert all("may only read" in told["content"] for told in model_server.requests[2]["messages"][-6:-4])
    assert model_server.requests[2]["messages"][-1]["content"] == "read fine"
    parent = model_server.requests[3]["messages"]
    assert parent[-1]["content"] == "The report" and "read fine" not in json.dumps(parent)


async def test_subagents_cards_join_the_one_queue_by_name(start, model_server):
    write_settings(mcpServers={"s": entry(tools=[{"name": "echo", "read_only": True}])})
    model_server.script(tasks(4), *(call("mcp__s__echo", text="hi") for _ in range(4)))
    session = await start()
    turn = session.submit("Go")
    askers = sorted(pending.card.asker for pending in await session.cards(4))
    assert all("subagent" in asker for asker in askers)
    assert [sum(f"job {n}" in asker for asker in askers) for n in range(4)] == [1] * 4
    for _ in range(4):
        await session.choose("yes")
    assert (await turn).status == "done"


async def test_a_general_subagents_changes_are_the_turns(start, model_server, workspace):
    write_skill(user_skills(), "pdf", description="Reads portable documents.")
    model_server.models.append("small")
    model_server.script(tasks(1, "general"), call("write_file", path="a.txt", content="a\n"))
    session = await start(subagent_model="small")
    end = await session.submit("Go")

    parent, child = model_server.requests[:2]
    assert (parent["model"], child["model"]) == ("scripted", "small")
    assert names(child) == [name for name in names(parent) if name != "task"] and "skill" in names(child)
    assert "portable" in json.dumps(parent) and "portable" not in json.dumps(child)
    assert [change.path for change in end.changed] == ["a.txt"]
    checkpoints = session.workspace.undo
    await checkpoints.apply(await checkpoints.plan("undo"))
    assert list(workspace.iterdir()) == []


async def test_an_explorer_is_not_told_to_mend_a_write(start, model_server, workspace):
    (workspace / "a").write_text("old")
    model_server.script(call("task", prompt="Look"), call("write_file", path="a", content="new"))
    await (await start()).submit("Go")
    assert "may only read" in model_server.requests[2]["messages"][-1]["content"]
