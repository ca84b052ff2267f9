"""Seeded: however a stream is split, cut or stopped, the reply is the one that was meant."""

import asyncio
import json
import random

import pytest

from tests.model.helpers import DONE, Screen, made, request
from tests.support.model_server import fail, hold, raw
from tests.support.strict_history import fault_in
from tests.support.waiting import until
from tui.core.messages import AssistantMessage, Result, ToolMessage, UserMessage
from tui.model.http.sse import EventReader
from tui.model.request.body import build_body
from tui.model.request.server_quirks import ServerQuirks
from tui.model.response.builder import ReplyBuilder

WORDS = ["naïve", "日本語", "😀", "a<b", "`<tool_call>`", "{x}", "data:", "[DONE]", "one\ntwo", "<think"]


def split(whole, rng, most):
    cuts = sorted(rng.randrange(len(whole) + 1) for _ in range(rng.randrange(most)))
    return [whole[a:b] for a, b in zip([0, *cuts], [*cuts, len(whole)], strict=True)]


def invent(rng, protocol):
    """A reply's text, reasoning and calls, and the bytes of a stream that carries them."""
    text, reasoning = (f"So {' '.join(rng.choices(WORDS, k=4))} then" for _ in range(2))
    calls = [("read_file", {"path": rng.choice(WORDS)}) for _ in range(rng.randrange(3))]
    content, deltas = f"<think>{reasoning}</think>\n{text}", []
    for index, (name, arguments) in enumerate(calls):
        if protocol == "text":
            content += f"\n<tool_call>{json.dumps({'name': name, 'arguments': arguments})}</tool_call>"
            continue
        place = {"index": index}
        deltas.append({"tool_calls": [place | {"id": f"call_{index}", "function": {"name": name}}]})
        pieces = split(json.dumps(arguments, ensure_ascii=False), rng, 4)
        deltas += [{"tool_calls": [place | {"function": {"arguments": piece}}]} for piece in pieces]
    choices = [{"delta": delta} for delta in [*({"content": p} for p in split(content, rng, 12)), *deltas]]
    choices.append({"delta": {}, "finish_reason": "stop"})
    events = "".join(f"data: {json.dumps({'choices': [c]}, ensure_ascii=False)}\n\n" for c in choices) + DONE
    return (text, reasoning, calls), events.replace("\n", rng.choice(["\n", "\r\n"])).encode()


@pytest.mark.parametrize("protocol", ["native", "text"])
@pytest.mark.parametrize("seed", range(3))
def test_a_split_at_any_byte_changes_nothing(protocol, seed):
    meant, stream = invent(random.Random(seed), protocol)
    for cut in range(len(stream)):
        reader, builder = EventReader(), ReplyBuilder({"read_file"}, 500)
        for chunk in [*reader.feed(stream[:cut]), *reader.feed(stream[cut:]), *reader.finish()]:
            builder.add(chunk)
        builder.settle(cut=False)
        reply = builder.reply(set())
        assert (reply.message.text, reply.message.reasoning, made(reply)) == meant


@pytest.mark.parametrize("protocol", ["native", "text"])
@pytest.mark.parametrize("seed", range(3))
async def test_a_conversation_of_cuts_faults_stops_and_denials(connect, model_server, protocol, seed):
    rng, model, history, ids = random.Random(seed), connect(tool_protocol=protocol), [UserMessage("Go")], []
    for _ in range(15):
        screen = Screen()
        if rng.random() < 0.2:
            model_server.script(step := hold("Half"))
            task = asyncio.create_task(model.complete(request(*history), screen))
            await until(step.reached.is_set)
            task.cancel()
            await until(step.closed.is_set)
            history += [AssistantMessage("Half")] * rng.randrange(2) + [UserMessage("Again")]
            continue
        meant, stream = invent(rng, protocol)
        for _ in range(rng.randrange(4)):
            cut = rng.randrange(stream.rindex(b"finish_reason"))
            model_server.script(
                rng.choice([fail(503), *[raw(*split(stream[:cut], rng, 3), complete=False)] * 3])
            )
        model_server.script(raw(*split(stream, rng, 6)))
        reply = await model.complete(request(*history), screen)
        assert (screen.text.rstrip(), screen.reasoning, made(reply)) == meant
        assert model_server.unused == 0
        history.append(reply.message)
        for call in reply.message.calls:
            ids.append(call.id)
            history.append(ToolMessage(call.id, call.name, Result(rng.choice(["", "Denied.", "text"]))))
        if not reply.message.calls or rng.random() < 0.3:
            history.append(UserMessage("More"))
    assert len(set(ids)) == len(ids) > 0
    sent = [body["messages"] for body in model_server.requests]
    assert all(sent[-1][: len(messages)] == messages for messages in sent)


def test_no_jumble_of_chunks_or_syntax_crashes_the_reader():
    rng = random.Random(0)
    keys = "choices delta content tool_calls function name arguments id index usage reasoning_details text"
    syntax = """<tool_call> </tool_call> <function=f> </function> <parameter=p> </parameter> <think> </think>
        { } [ ] " ' : , \\ ``` "name" "arguments" "function" 1 null <tool_response> Hi."""

    def jumble():
        return "".join(rng.choices([*syntax.split(), "\n", "\n<tool_call>"], k=rng.randrange(14)))

    def value(depth):
        if depth and rng.random() < 0.7:
            return rng.choice(
                [[value(depth - 1)], {k: value(depth - 1) for k in rng.sample(keys.split(), 4)}]
            )
        return rng.choice([None, 0, -1, True, 1.5, jumble()])

    for _ in range(1000):
        builder = ReplyBuilder({"f"}, 500)
        for delta in (value(3), {"tool_calls": value(3)}, {"content": jumble()}, {"content": jumble()}):
            builder.add({"choices": [{"delta": delta}], "usage": value(1)})
        builder.settle(cut=rng.random() < 0.5)
        message = builder.reply(set()).message
        body = build_body(request("Hi", message, *results(message), "More"), "m", ServerQuirks(), {}, {})
        assert fault_in(body) == ""


def results(message):
    return [ToolMessage(call.id, call.name, Result("")) for call in message.calls]
