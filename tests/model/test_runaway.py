"""Replies that would never end, and long ones that are honest."""

import asyncio
import json

import pytest

from tests.model.helpers import TOOLS, made, request
from tests.support.model_server import calls, hold, say
from tui.core.events import Notice
from tui.model.response.repair_json import CUT_OFF

COUNTING = "".join(f"This is line {n} of many.\n" for n in range(8000))


def notices(screen):
    return " ".join(event.text for event in screen.events if isinstance(event, Notice))


@pytest.mark.parametrize(
    ("unit", "most"),
    [
        ("Let me check that again. ", 7000),
        ("我们需要再检查一次。", 7000),
        (COUNTING[:1500], 7000),
        ("\n  ", 3000),
        ("!", 17_000),
    ],
    ids=["sentence", "chinese", "paragraph", "blanks", "sign"],
)
@pytest.mark.parametrize(("field", "tools"), [("text", TOOLS), ("text", ()), ("reasoning", TOOLS)])
async def test_a_loop_is_stopped(connect, model_server, screen, unit, most, field, tools):
    model_server.script(step := hold(**{field: "Well. " + unit * (20_000 // len(unit))}, piece=50))
    reply = await connect().complete(request(tools=tools), screen)
    assert reply.truncated and "repeating itself" in notices(screen)
    assert getattr(reply.message, field).startswith("Well.")
    assert len(getattr(screen, field)) < most
    assert await asyncio.to_thread(step.closed.wait, 30)


@pytest.mark.parametrize(
    "text",
    [
        COUNTING[:60_000],
        json.dumps([[0] * 60] * 60),
        "```\n" + "the same row of words\n" * 500 + "```",
        "I will not talk in class.\n" * 200,
    ],
    ids=["counting", "zeros", "fenced", "asked-for"],
)
async def test_repetitive_data_is_taken_whole(connect, model_server, screen, text):
    model_server.script(say(text, piece=2 if text.startswith("`") else 50))
    reply = await connect().complete(request(max_tokens=8000), screen)
    assert (reply.message.text, reply.truncated, notices(screen)) == (text, False, "")


async def test_a_reply_far_past_its_limit_is_stopped(connect, model_server, screen):
    model_server.script(say(COUNTING, piece=500), calls(("read_file", {"path": COUNTING}), piece=500))
    model = connect()
    reply = await model.complete(request(), screen)
    assert reply.truncated and len(reply.message.text) < len(COUNTING) / 2
    assert "far past its length limit" in notices(screen)
    assert made(await model.complete(request(), screen)) == [("read_file", CUT_OFF)]
