"""Calls written as text: which run, which are only quoted, and which were cut off."""

import pytest

from tests.model.helpers import made, request
from tests.support.model_server import calls, say
from tui.model.response.repair_json import CUT_OFF, NOT_JSON
from tui.model.response.text_calls import TextCalls

JSON = '{"name": "read_file", "arguments": {"path": "a"}}'
CALL = f"<tool_call>{JSON}</tool_call>"
FUNCTION = "<function=read_file>\n<parameter=path>\na\n</parameter>\n</function>"
READ = ("read_file", {"path": "a"})


def scan(text, piece, cut=False):
    scanner = TextCalls()
    shown = "".join(scanner.feed(text[i : i + piece]) for i in range(0, len(text), piece))
    rest, found = scanner.finish(cut)
    return shown + rest, [(call.name, call.problem or call.arguments) for call in found]


@pytest.fixture(params=[1, 5, 10_000])
def piece(request):
    return request.param


@pytest.mark.parametrize(
    ("text", "shown", "count"),
    [
        (CALL, "", 1),
        (f"I will look.\n\n<tool_call>\n{JSON}\n</tool_call>\n", "I will look.", 1),
        (f"I will look. {CALL}", "I will look.", 1),
        (f"{CALL}\nThat reads it.", "That reads it.", 1),
        (f"One:\n{CALL}\nTwo:\n{CALL}", "One:\nTwo:", 2),
        (CALL + CALL, "", 2),
        (f"<tool_call>[{JSON}, {JSON}]</tool_call>", "", 2),
        (f"<tool_call>\n{JSON}\n{JSON}\n</tool_call>", "", 2),
        (f"<tool_call>{JSON}", "", 1),
        (f"<tool_call>[{JSON}, {JSON}]", "", 2),
        (f"<|tool_call|>[{JSON}]", "", 1),
        ("<function=read_file>\n  <parameter=path>\n  a\n  </parameter>\n</function>", "", 1),
        (f"<tool_call>{JSON}\n<tool_call>{JSON}", "", 2),
        (f"<tool_call>{JSON}}}</tool_call>", "", 1),
        (f"<tool_call>{JSON[:-1]}</tool_call>", "", 1),
        (f"<tool_call>\n```json\n{JSON}\n```\n</tool_call>", "", 1),
        (CALL.replace("arguments", "parameters"), "", 1),
        ('<tool_call>{"name": "read_file", "path": "a"}</tool_call>', "", 1),
        (FUNCTION, "", 1),
        (f"<tool_call>\n{FUNCTION}\n</tool_call>", "", 1),
        (FUNCTION.replace("</parameter>\n", ""), "", 1),
        ("<function=read_file><parameter=path>a</parameter>", "", 1),
        ('<function=read_file>{"path": "a"}</function>', "", 1),
        (f"```\ncode\n```\n{CALL}", "```\ncode\n```", 1),
        (f"{CALL}\n<tool_response>made up</tool_response>\n{CALL}\nDone.", "", 1),
    ],
)
def test_calls_are_read_and_their_syntax_is_not_shown(text, shown, count, piece):
    seen, found = scan(text, piece)
    assert (seen.strip(), found) == (shown, [READ] * count)


@pytest.mark.parametrize("call", [CALL, FUNCTION, f"<tool_call>\n{FUNCTION}\n</tool_call>"], ids=range(3))
@pytest.mark.parametrize(
    "quote",
    [
        "Write `@` to read.",
        "`@`",
        "You could write @",
        "The file says: @",
        "Use a call, e.g. @",
        'It says "Do this. @"',
        "@ is how one reads.",
        "For example:\n\n@\n\nThat would read it.",
        "```\n@\n```",
        "```xml\n@",
        "~~~\n```\n@",
        "````\n```\n@\n```\n````",
        "1. Step\n   ```\n   @",
        "- ```\n  @",
        "```\n- ```\n    ```\n@",
        "> @",
        "> Do this. @",
        "Example:\n\n    @",
        "<tool_response>\n@\n</tool_response>",
        "<tool_response>\n@",
    ],
)
def test_quoted_syntax_is_text(quote, call, piece):
    margin = quote.partition("@")[0].rpartition("\n")[2]
    text = quote.replace("@", call.replace("\n", "\n" + margin) if not margin.strip("> ") else call)
    assert scan(text, piece) == (text, [])


@pytest.mark.parametrize("text", ["<tool_call> is the tag.", "<tool_", "<function=", "a\n<", "<b>x</b>"])
def test_a_tag_alone_is_text(text, piece):
    assert scan(text, piece) == (text, [])


def test_tags_inside_an_argument_belong_to_it(piece):
    inner = "```\n</tool_call>\n<function=rm></function>"
    text = f'<tool_call>{{"name": "w", "arguments": {{"t": "{inner}"}}}}</tool_call>'
    expected = [("w", {"t": inner}), READ]
    assert scan(f"{text}\n{CALL}", piece) == ("", expected)


def test_a_parameter_keeps_its_own_spacing(piece):
    text = "<function=w>\n<parameter=t>\n  a </parameter> b\n\n</parameter>\n</function>"
    assert scan(text, piece)[1] == [("w", {"t": "  a </parameter> b\n"})]


@pytest.mark.parametrize(
    ("path", "old", "expected"), [(" a ", " x ", "x"), ("a", " x ", " x "), (" a", "    x", "    x")]
)
def test_padding_is_dropped_only_where_it_cannot_be_meant(path, old, expected):
    text = f"<function=w><parameter=path>{path}</parameter><parameter=old>{old}</parameter></function>"
    assert scan(text, 5)[1] == [("w", {"path": "a", "old": expected})]


@pytest.mark.parametrize("whole", [CALL, f"<tool_call>[{JSON}, {JSON}]</tool_call>", FUNCTION], ids=range(3))
def test_no_cut_leaves_a_call_that_runs(whole):
    for end in range(len("<tool_call>"), len(whole)):
        first, *rest = scan(f"{CALL}\n{whole[:end]}", 7, cut=True)[1]
        assert (first, [problem for _, problem in rest]) == (READ, [CUT_OFF]), whole[:end]


def test_a_broken_call_is_reported_and_hides_no_other():
    text = f'<tool_call>{{"name": "w", "arguments": {{"t": "see\n{CALL}\n{FUNCTION}'
    assert scan(text, 3) == ("", [("w", NOT_JSON)])


@pytest.mark.parametrize("protocol", ["native", "text"])
async def test_a_written_call_is_found_in_either_protocol(connect, model_server, screen, protocol):
    model_server.script(say(f"Looking.\n{CALL}", piece=3))
    reply = await connect(tool_protocol=protocol).complete(request(), screen)
    assert (reply.message.text, screen.text, made(reply)) == ("Looking.", "Looking.\n", [READ])


async def test_a_native_call_that_also_leaks_runs_once(connect, model_server, screen):
    model_server.script(calls(READ, text=CALL))
    assert made(await connect().complete(request(), screen)) == [READ]


async def test_without_tools_there_are_no_calls(connect, model_server, screen):
    model_server.script(say(CALL))
    reply = await connect().complete(request(tools=()), screen)
    assert (reply.message.text, made(reply)) == (CALL, [])
