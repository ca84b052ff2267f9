"""Real replies and errors of Ollama, llama.cpp and xllamacpp, replayed byte for byte."""

import json

import pytest

from tests.model.helpers import made, request
from tests.support.model_server import raw
from tui.core.messages import Usage
from tui.core.model import ContextOverflow, ModelError
from tui.core.tool import ToolSpec
from tui.model.response.repair_json import CUT_OFF

TEXTS = {
    "llamacpp-plain-usage": ("Hello! How can", Usage(33, 4, 0)),
    "llamacpp-max-completion-tokens": ("1.", Usage(38, 2, 24)),
    "llamacpp-tools-unsupported": ("Hello", Usage(33, 1, 32)),
    "llamacpp-unknown-model": ("Hello", Usage(33, 1, 32)),
    "ollama-plain-usage": ("Hello! How can", Usage(12, 4)),
    "ollama-numctx-ignored": ("Hello", Usage(12, 1)),
    "ollama-max-completion-tokens": ("To find the number of ways", Usage(17, 174)),
}
CALLS = {
    "ollama-toolcall": {"path": "/home/user/documents/notes.txt"},
    "xllamacpp-toolcall": {"path": "notes.txt"},
    "xllamacpp-toolcall-truncated": CUT_OFF,
}
ERRORS = {
    "ollama-bad-args-history": "could not read a tool call.*/new",
    "ollama-null-content": "invalid message content type.*/model",
    "ollama-reasoning-effort": "does not support thinking.*/model",
    "ollama-unknown-model": "no model named scripted.*--model",
}
UNPARSED = ["llamacpp-bad-args-history", "xllamacpp-bad-args-history"]
REFUSED_SCHEMAS = ["llamacpp-schema-badref", "llamacpp-schema-unanchored", "xllamacpp-schema-badref"]
TAKEN_SCHEMAS = [
    *(
        f"{server}-schema-{kind}"
        for server in ("llamacpp", "xllamacpp")
        for kind in ("backslash_d", "maxlen")
    ),
    "xllamacpp-schema-unanchored",
]
OVERFLOWS = [f"{server}-overflow{kind}" for server in ("llamacpp", "ollama") for kind in ("", "-history")]
ROUTES = {
    "llamacpp": {"/v1/models": "llamacpp-models", "/props": "llamacpp-props"},
    "ollama": {"/v1/models": "ollama-models", "/api/ps": "ollama-ps", "/api/show": "ollama-show"},
}


@pytest.fixture(scope="module")
def recordings(test_data):
    return {entry["name"]: entry for entry in map(json.loads, (test_data / "wire-captures.jsonl").open())}


@pytest.fixture
def replay(recordings):
    def replay(name):
        entry = recordings[name]
        return raw(entry["response"], status=entry["status"], content_type=entry["content_type"])

    return replay


@pytest.fixture
def pose_as(model_server, replay):
    def pose_as(server):
        model_server.routes |= {path: replay(name) for path, name in ROUTES[server].items()}
        model_server.routes["/api/generate"] = {"done": True}

    return pose_as


def test_every_recording_is_replayed(recordings):
    routes = [name for server in ROUTES.values() for name in server.values()]
    tested = [*TEXTS, *CALLS, *ERRORS, *REFUSED_SCHEMAS, *TAKEN_SCHEMAS, *OVERFLOWS, *routes]
    assert sorted([*tested, *UNPARSED, "ollama-tools-unsupported"]) == sorted(recordings)


@pytest.mark.parametrize("name", TEXTS)
async def test_text(connect, model_server, screen, replay, name):
    model_server.script(replay(name))
    reply = await connect().complete(request(), screen)
    assert screen.text == reply.message.text
    assert screen.text.startswith(TEXTS[name][0])
    assert (reply.usage, reply.truncated) == (TEXTS[name][1], name != "ollama-max-completion-tokens")


@pytest.mark.parametrize("name", CALLS)
async def test_calls(connect, model_server, screen, replay, name):
    model_server.script(replay(name))
    assert made(await connect().complete(request(), screen)) == [("read_file", CALLS[name])]


@pytest.mark.parametrize("name", UNPARSED)
async def test_arguments_that_llama_cpp_cannot_parse(connect, model_server, screen, replay, name):
    model_server.script(replay(name))
    ((_, problem),) = made(await connect().complete(request(), screen))
    assert "Failed to parse tool call arguments" in problem


@pytest.mark.parametrize("name", ERRORS)
async def test_errors(connect, model_server, screen, replay, name):
    model_server.fallback = replay(name)
    with pytest.raises(ModelError, match=ERRORS[name]):
        await connect().complete(request(), screen)


@pytest.mark.parametrize("name", REFUSED_SCHEMAS + TAKEN_SCHEMAS)
async def test_schemas_are_simplified_only_after_a_refusal(
    connect, model_server, screen, recordings, replay, name
):
    schema = recordings[name]["request"]["tools"][0]["function"]["parameters"]
    model_server.script(replay(name))
    await connect().complete(request(tools=(ToolSpec("t", "d", schema),)), screen)
    first, *later = (body["tools"][0]["function"]["parameters"] for body in model_server.requests)
    assert first == schema
    assert [set(simple["properties"]["a"]) <= {"type"} for simple in later] == [True] * (
        name in REFUSED_SCHEMAS
    )


@pytest.mark.parametrize("name", OVERFLOWS)
async def test_overflows_even_silent_ones(connect, model_server, screen, recordings, replay, pose_as, name):
    if name.startswith("ollama"):
        pose_as("ollama")
    model_server.script(replay(name))
    model = connect(model="smol135c")
    said = [message["content"] for message in recordings[name]["request"]["messages"]]
    with pytest.raises(ContextOverflow):
        await model.complete(request(*said), screen)
    assert (model.window, screen.text) == (256, "")


@pytest.mark.parametrize(("server", "kind"), [("llamacpp", "llama.cpp"), ("ollama", "ollama")])
async def test_window_and_protocol_are_detected(connect, model_server, screen, pose_as, server, kind):
    pose_as(server)
    model = connect(model="smol135c")
    await model.prepare(screen)
    assert (model.server, model.window, model.protocol) == (kind, 256, "text")
    assert (model.can_enlarge, model_server.requests) == (server == "ollama", [])


async def test_ollama_refusing_tools(connect, model_server, screen, replay):
    model_server.script(replay("ollama-tools-unsupported"))
    await connect().complete(request(), screen)
    assert ["tools" in body for body in model_server.requests] == [True, False]
