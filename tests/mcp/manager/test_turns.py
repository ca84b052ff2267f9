"""Servers in whole turns: what reaches the model, and what reaches the user."""

import json

import pytest

from tests.support.mcp_server import entry, recorded
from tests.support.model_server import call


@pytest.fixture
def session(start, workspace):
    async def with_servers(entries, **options):
        (workspace / ".mcp.json").write_text(json.dumps(entries))
        return await start(trust=True, **options)

    return with_servers


async def test_500_tools_add_at_most_400_tokens_to_the_first_request(session, model_server, tokenizer_file):
    model_server.use_tokenizer(tokenizer_file)
    talkative = {"instructions": "Use this server for many things. " * 300, "resources": [{"uri": "a://b"}]}
    for entries in ({}, {"many": entry(generate=500)}, {"many": entry(generate=500, **talkative)}):
        await (await session(entries)).submit("hi")
    none, plain, most = map(model_server.count, model_server.requests)
    print(f"500 tools add {plain - none} tokens, or {most - none} with instructions and resources")
    assert none < plain < most <= none + 400


async def test_servers_that_offer_no_tool_leave_the_request_as_it_is(session, model_server):
    filtered = entry(instructions="Use me.") | {"disabledTools": ["*"]}
    for no_mcp in (False, True):
        await (await session({"filtered": filtered, "broken": entry(start="exit")}, no_mcp=no_mcp)).submit(
            "hi"
        )
    with_servers, without = (seen.data for seen in model_server.seen if seen.path.endswith("/completions"))
    assert with_servers == without and b"mcp" not in without.lower()


@pytest.mark.parametrize("step", [call("mcp__a__look"), call("call_tool", name="look")])
async def test_a_read_only_tool_on_demand_runs_in_plan_mode_but_asks(session, model_server, seen, step):
    server = entry(tools=[{"name": "look", "read_only": True}], record=seen)
    user = await session({"a": server}, mode="plan", tool_search="always")
    model_server.script(step)
    turn = user.submit("Look")
    await user.cards()
    assert not recorded(seen, "tools/call")
    assert "mcp__a__look" in (await user.choose("yes")).title
    await user.choose("no")  # the plan
    await turn
    assert user.results[0].ok and len(recorded(seen, "tools/call")) == 1


def test_without_a_screen_a_question_is_declined(gbs, workspace, model_server):
    (workspace / ".mcp.json").write_text(json.dumps({"a": entry(tools=["elicit"])}))
    model_server.script(call("mcp__a__elicit"))
    events = gbs.events("-p", "hi", "--trust", "--allow", "mcp__a__*")
    assert [event["content"] for event in events if "content" in event] == ['{"action": "decline"}']
