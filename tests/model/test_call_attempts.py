"""Attempts at a call in other forms: which run, which go back to the model, and which are only text."""

import pytest

from tests.model.helpers import data, made, request
from tests.support.model_server import event, fail, raw, say
from tui.core.events import TextDelta
from tui.model.response.repair_json import CUT_OFF

JSON = '{"name": "read_file", "arguments": {"path": "a"}}'
CALL = f"<tool_call>{JSON}</tool_call>"
READ = ("read_file", {"path": "a"})


@pytest.fixture
def reply_to(connect, model_server, screen):
    async def reply_to(step, *messages, **options):
        model_server.script(step)
        reply = await connect().complete(request(*messages, **options), screen)
        assert screen.text.strip() == reply.message.text.strip()
        return reply

    return reply_to


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (JSON, [READ]),
        (f"\n[\n  {JSON},\n  {JSON}\n]\n", [READ] * 2),
        (f"{JSON}\n{JSON}", [READ] * 2),
        (JSON.replace('"', "'").replace("arguments", "parameters"), [READ]),
        (f'{{"type": "function", "function": {JSON}}}', [READ]),
        ('{"name": "bash", "arguments": "{\\"command\\": \\"ls\\"}"}', [("bash", {"command": "ls"})]),
        (f"[TOOL_CALLS] [{JSON}]", [READ]),
        (f"<|python_tag|>{JSON}<|eom_id|>", [READ]),
        (f"<tools>\n{JSON}\n</tools>", [READ]),
    ],
)
async def test_a_reply_that_is_only_a_calls_json_runs(reply_to, text, expected):
    reply = await reply_to(say(text, piece=3))
    assert (reply.message.text, made(reply)) == ("", expected)


async def test_bare_json_is_never_shown(reply_to, screen):
    await reply_to(say(f"[{JSON}]", piece=1))
    assert not any(isinstance(event, TextDelta) for event in screen.events)


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{JSON}\n```",
        f"```xml\n{CALL}\n```",
        f"I will read it:\n```json\n{JSON}\n```",
        f"I will read it.\n{JSON}",
        f"{JSON}\nThat reads it.",
        f"Let me look:{CALL}",
        f"I will look.\n{CALL}\nOne moment.",
        JSON[:-5],
        '{"tool": "read_file", "args": {"path": "a"}}',
        f'{{"tool_calls": [{JSON}]}}',
        '[TOOL_CALLS]read_file[ARGS]{"path": "a"}',
        '<|tool_call>call:read_file{path:<|"|>a<|"|>}<tool_call|>',
        "<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>a</arg_value>\n</tool_call>",
        'Sure.<|tool_call_start|>[read_file(path="a")]<|tool_call_end|>',
        '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read_file<｜tool▁sep｜>{"path": "a"}',
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.read_file:0<|tool_call_argument_begin|>{}",
        '<minimax:tool_call>\n<invoke name="read_file">\n<parameter name="path">a</parameter>\n</invoke>',
        '<|channel|>commentary to=functions.read_file <|constrain|>json<|message|>{"path": "a"}',
        "<read_file>\n<path>a</path>\n</read_file>",
        '[read_file(path="a")]',
        'read_file {"path": "a"}',
        'I will look.\n```tool_code\nprint(read_file(path="a"))\n```',
        'Thought: look.\nAction: read_file\nAction Input: {"path": "a"}',
    ],
)
async def test_any_other_attempt_goes_back_with_the_right_form(reply_to, text):
    ((name, problem),) = made(await reply_to(say(text)))
    assert name == "read_file"
    assert '<tool_call>{"name": "read_file", "arguments": {' in problem


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "shop", "version": "1.0"}',
        '[{"name": "build", "args": {"fast": true}}]',
        '{"name": "Ada Lovelace", "parameters": {"age": 36}}',
        '{"name": "read_file", "description": "Reads.", "parameters": {"type": "object"}}',
        '{"name": "f", "parameters": {"type": "object", "properties": {}}}',
        "[]",
        "[a link](b)",
        f"Write `{CALL}` or `{JSON}` to read.",
        f"A call such as {CALL} reads a file.",
        f"> {CALL}",
        f"Like this:\n```\n{CALL}\n```",
        f"Like this:\n```json\n{JSON}\n```\nThat would read it.",
        'Use it so:\n```python\nread_file(path="a")\n```',
        "<tool_call> is the tag.\n[TOOL_CALLS] is another.",
        "read_file (the tool) reads; now() is the time.",
    ],
)
async def test_data_and_quotations_stay_text(reply_to, text):
    reply = await reply_to(say(text, piece=3))
    assert (reply.message.text, made(reply)) == (text, [])


async def test_json_that_the_model_was_shown_may_be_an_echo(reply_to):
    ((_, problem),) = made(await reply_to(say(JSON), f"Repeat this: {JSON}"))
    assert "not run" in problem


async def test_json_at_the_length_limit_does_not_run(reply_to):
    assert made(await reply_to(say(JSON, finish="length"))) == [("read_file", CUT_OFF)]


@pytest.mark.parametrize("text", [JSON, f"```json\n{JSON}\n```", f"<|tool_call|>[{JSON}]"])
async def test_without_tools_the_text_is_untouched(reply_to, text):
    reply = await reply_to(say(text), tools=())
    assert (reply.message.text, made(reply)) == (text, [])


async def test_a_call_that_ends_the_reasoning_runs(reply_to):
    reply = await reply_to(say("", reasoning=f"I should look.\n{CALL}"))
    assert (reply.message.reasoning, made(reply)) == ("I should look.", [READ])


@pytest.mark.parametrize("reasoning", [f"Maybe.\n{CALL}\nNo, better not.", f"I could use:{CALL}", JSON])
async def test_a_draft_in_the_reasoning_goes_back(reply_to, reasoning):
    ((_, problem),) = made(await reply_to(say("", reasoning=reasoning)))
    assert "not run" in problem


async def test_a_call_in_the_reasoning_of_an_answer_is_only_a_thought(reply_to):
    assert made(await reply_to(say("No need.", reasoning=CALL))) == []


@pytest.mark.parametrize(
    "error",
    [
        "XML syntax error on line 9: element <parameter> closed by </function>",
        'error parsing tool call: raw=\'{"text": "the schema exceeds the context"\', err=unexpected end',
        "Failed to parse input at pos 395: <|tool_call_start|>[now(",
        "The model produced output that does not match the expected peg-native format",
    ],
)
@pytest.mark.parametrize("midway", [False, True])
async def test_a_call_that_the_server_cannot_parse_goes_back(reply_to, model_server, error, midway):
    begun = event({"content": "Looking.", "tool_calls": [{"function": {"name": "now", "arguments": "{}"}}]})
    reply = await reply_to(raw(begun, data({"error": {"message": error}})) if midway else fail(500, error))
    ((_, problem),) = made(reply)
    assert error in problem
    assert (reply.message.text, len(model_server.requests)) == ("Looking." * midway, 1)
