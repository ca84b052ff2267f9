"""Calls, results, masking, questions, prompts and resources."""

import asyncio
import base64
import json
import re
from pathlib import Path

import pytest

from tests.support.mcp_server import FORM, entry
from tests.support.real import program
from tests.support.waiting import until
from tui.core.approval import Answer
from tui.core.errors import ToolError, UserError
from tui.core.events import CallProgress
from tui.core.tool import Access
from tui.text.tokens import estimate


async def test_a_tool_keeps_its_schema_and_gets_its_class_from_its_hints(rig):
    schema = {"type": "object", "properties": {"path": {"type": "string", "pattern": "a"}}}
    tools = [
        {
            "name": "look",
            "read_only": True,
            "description": "Looks.",
            "inputSchema": {"$schema": "x", **schema},
        },
        {"name": "make"},
        {"name": "wipe", "destructive": True},
    ]
    offer = (await rig.start(a=entry(tools=tools))).servers.offer(32_000)
    assert [tool.access for tool in offer.tools] == [Access.READ, Access.WRITE, Access.EXECUTE]
    assert (offer.tools[0].spec.description, offer.tools[0].spec.parameters) == ("[MCP:a] Looks.", schema)
    action = await rig.prepare("mcp__a__look", {"path": "a.txt"})
    assert (action.kind, action.asker, action.subject) == ("remote", "a", "a.txt")
    assert json.loads(action.preview[0].text) == {"path": "a.txt"}


async def test_a_filtered_tool_cannot_be_found_or_called(launch):
    filters = {"enabledTools": ["get_*", "put"], "disabledTools": ["*_key"]}
    rig = await launch(tool_search="always").start(
        a=entry(tools=["get_a", "get_key", "put", "cut"]) | filters
    )
    assert [tool.name for tool in rig["a"].tools] == ["mcp__a__get_a", "mcp__a__put"]
    assert "get_key" not in (await rig.call("find_tools", {"query": "get_key"})).content
    with pytest.raises(ToolError, match="No tool is named"):
        await rig.call("call_tool", {"name": "mcp__a__get_key"})


async def test_results(rig):
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(b"PNG").decode()}
    link = {"type": "resource_link", "uri": "x://more", "name": "More"}
    words = {"type": "text", "text": "words"}
    tools = [
        {"name": "both", "result": {"content": [words, words], "structuredContent": {"n": 1}}},
        {"name": "data", "result": {"content": [], "structuredContent": {"n": "é"}}},
        {"name": "mixed", "result": {"content": [image, words, image, link]}},
        *("fail", "error", "progress"),
    ]
    await rig.start(a=entry(tools=tools))
    assert (await rig.call("mcp__a__both")).content == 'words\nwords\n{"n": 1}'
    assert (await rig.call("mcp__a__data")).content == '{"n": "é"}'
    mixed = (await rig.call("mcp__a__mixed")).content
    assert mixed.startswith("words\n") and "2 images, 1 resource_link" in mixed and "x://more" in mixed
    saved = Path(re.search(r"saved to (.*\.png)", mixed)[1])
    assert saved.read_bytes() == b"PNG" and saved.stat().st_mode & 0o777 == 0o600
    assert not (await rig.call("mcp__a__fail")).ok and not (await rig.call("mcp__a__error")).ok
    await rig.call("mcp__a__progress")
    await until(lambda: CallProgress("call-1", "1/3 step 1") in rig.events)


async def test_structured_content_is_added_unless_the_text_holds_it(rig):
    cases = [  # the texts, the structured content, and whether that is news
        (["Found 10 orders."], {"id": 1}, True),
        (['{"a": 1}'], {"a": 1, "b": 2}, True),
        (["Done."], [0], True),
        (["Here:", '{\n "b": "\\u00e9", "a": 1}'], {"a": 1, "b": "é"}, False),
        (["plain"], {"result": "plain"}, False),
        (["5"], {"result": 5}, False),
        (["5"], {"result": "5"}, False),
        (['{"a": 1}', '{"a": 2}'], {"result": [{"a": 1}, {"a": 2}]}, False),
        (["Done."], {}, False),
    ]
    results = [
        {"content": [{"type": "text", "text": text} for text in texts], "structuredContent": data}
        for texts, data, _ in cases
    ]
    await rig.start(a=entry(tools=[{"name": f"t{n}", "result": x} for n, x in enumerate(results)]))
    for n, (texts, data, is_news) in enumerate(cases):
        assert (await rig.call(f"mcp__a__t{n}")).content == "\n".join(texts + [json.dumps(data)] * is_news)


async def test_embedded_text_is_shown_in_its_place_and_bytes_are_saved(rig):
    note = {"type": "resource", "resource": {"uri": "x://note", "text": "the body"}}
    blob = {"type": "resource", "resource": {"uri": "x://blob", "blob": "AAEC"}}
    content = [{"type": "text", "text": "before"}, note, blob, {"type": "text", "text": "after"}]
    result = {"content": content, "structuredContent": {"content": content}}
    await rig.start(a=entry(tools=[{"name": "get", "result": result}]))
    shown, saved = (await rig.call("mcp__a__get")).content.split(": saved to ")
    assert (
        shown == "before\n[Resource x://note]\nthe body\nafter\n[Not shown: 1 resource]\n- resource x://blob"
    )
    assert Path(saved).read_bytes() == b"\0\1\2"


async def test_credentials_reach_a_server_only_through_its_entry_and_are_masked(rig, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", 'pass"word-1')
    monkeypatch.setenv("OTHER_TOKEN", "password-2")
    env = {
        "GIVEN": "${SHOP_TOKEN}",
        "API_KEY": "password-3",
        "DB": "pg://me:password-4@db",
        "PIN_KEY": "short",
    }
    await rig.start(a=entry(tools=["env", "log", "echo"]) | {"env": env})
    names = ("GIVEN", "API_KEY", "DB", "PIN_KEY", "OTHER_TOKEN")
    values = [(await rig.call("mcp__a__env", {"name": name})).content for name in names]
    assert values == ["[masked]", "[masked]", "pg://me:[masked]@db", "short", "(unset)"]
    assert (await rig.call("mcp__a__echo", {"as": 'pass"word-1'})).content == '{"as": "[masked]"}'
    await rig.call("mcp__a__log", {"text": "using password-3"})
    await until(lambda: "using [masked]" in rig.servers.log("a"))
    assert "password" not in rig["a"].written and "${SHOP_TOKEN}" in rig["a"].written


async def test_a_question_is_a_card(rig):
    await rig.start(a=entry(tools=["elicit"]))
    for answer, sent in (
        (Answer("yes", values={"name": "Kim"}), {"action": "accept", "content": {"name": "Kim"}}),
        (Answer("no"), {"action": "decline"}),
        (Answer("unanswered"), {"action": "decline"}),
        (None, None),
    ):
        call = asyncio.create_task(rig.call("mcp__a__elicit"))
        (pending,) = await until(lambda: rig.approvals.waiting)
        assert (pending.card.kind, pending.card.asker, pending.card.form) == ("question", "a", FORM)
        if answer:
            rig.approvals.answer(pending.id, answer)
            assert json.loads((await call).content) == sent
    call.cancel()
    await until(lambda: not rig.approvals.waiting)


async def test_prompts(rig):
    who, what = {"name": "who", "required": True}, {"name": "what"}
    prompts = [
        {"name": "two", "arguments": [who, what], "text": "{who}|{what}"},
        {"name": "one", "arguments": [who], "text": "{who}"},
    ]
    await rig.start(a=entry(prompts=prompts))
    assert [(server, prompt.name) for server, prompt in rig.servers.prompts()] == [("a", "two"), ("a", "one")]
    for prompt, typed, meant in (
        ("two", "Kim isn't here, isn't it", "Kim|isn't here, isn't it"),
        ("two", 'what=C:\\x "Kim Lee"', "Kim Lee|C:\\x"),
        ("one", 'x = "a"\ny = 2', 'x = "a"\ny = 2'),
    ):
        assert (await rig.servers.run_prompt(f"a:{prompt}", typed, 100)).text == meant
    with pytest.raises(UserError, match=r"/mcp:a:two who \[what\]"):
        await rig.servers.run_prompt("a:two", "", 100)
    with pytest.raises(UserError, match="It has: two, one"):
        await rig.servers.run_prompt("a:three", "", 100)


async def test_resources(rig):
    resources = [{"uri": "doc://a", "text": "Alpha"}, {"uri": "doc://long", "text": "word " * 2000}]
    await rig.start(a=entry(resources=resources))
    short, long = await rig.servers.attach_resources("See @a:doc://a, me@a:x:y @a:hm (@a:doc://long).", 100)
    assert short.label == "a:doc://a" and short.text.endswith("Alpha")
    assert estimate(long.text) <= 100 and long.text.endswith("does not fit.]")
    with pytest.raises(UserError, match="doc://gone"):
        await rig.servers.attach_resources("@a:doc://gone", 100)
    action = await rig.prepare("read_resource", {"server": "a"})
    assert (action.kind, action.access) == ("remote", Access.READ)
    assert "doc://long" in (await action.run()).content
    assert (await rig.call("read_resource", {"server": "a", "uri": "doc://a"})).content == "Alpha"


async def test_a_real_server_s_prompt_and_resource(rig):
    await rig.start(all={"command": program("mcp-server-everything"), "startupTimeout": 120})
    prompt = await rig.servers.run_prompt("all:args-prompt", "Lyon", 100)
    assert "Lyon" in prompt.text
    uri = next(item.uri for _, item in rig.servers.resources() if item.uri.endswith("architecture.md"))
    (attachment,) = await rig.servers.attach_resources(f"Explain @all:{uri}.", 500)
    assert "Architecture" in attachment.text
