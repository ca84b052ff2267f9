"""The real Ollama and llama-server, with models whose weights spell out a fixed reply."""

import contextlib
from dataclasses import replace

import pytest

from tests.model.helpers import TOOLS, made, request
from tests.support.ollama import serve_store
from tests.support.real import free_port, program, running
from tests.support.tiny_model import TOOLS_TEMPLATE, write_model
from tui.core.messages import Result, ToolMessage
from tui.core.model import ContextOverflow, ModelError
from tui.core.tool import ToolSpec
from tui.model.request import body

pytestmark = pytest.mark.slow

HELLO = ("Hello", " there.")
CALL = ("<tool_call>", '\n{"name": "now",', ' "arguments": {}}\n', "</tool_call>")
GO_TEMPLATE = "{{ .Tools }}{{ range .Messages }}{{ .Content }}{{ .ToolCalls }}{{ end }}"
NESTED = {
    "type": "object",
    "$defs": {"Issue": {"type": "object", "properties": {"by_reference": {"type": "string"}}}},
    "properties": {
        "a": {"$ref": "#/$defs/Issue"},
        "b": {"oneOf": [{"properties": {"in_one_of": {"type": "string"}}}, {"type": "integer"}]},
        "c": {"allOf": [{"properties": {"in_all_of": {"type": "string"}}}]},
        "d": {"const": "a_constant"},
        "e": {"type": ["number", "boolean"]},
        "f": True,
    },
}


@pytest.fixture(scope="module")
def tiny_ollama(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("tiny-ollama")
    with serve_store(scratch / "models", scratch) as server:
        server.create("hello", write_model(scratch / "hello.gguf", *HELLO), GO_TEMPLATE)
        server.create(
            "stuck", write_model(scratch / "stuck.gguf", "I will", " go", endless=True), GO_TEMPLATE
        )
        yield server


@contextlib.contextmanager
def llama_server(scratch, *arguments):
    port = str(free_port())
    command = [program("llama-server"), "--port", port, "--ctx-size", "2048", "--threads", "1", *arguments]
    with running(command, {"HOME": str(scratch)}, scratch / "llama.log", "is listening on"):
        yield f"http://127.0.0.1:{port}/v1"


@pytest.fixture(scope="module")
def router(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("router")
    (folder := scratch / "models").mkdir()
    write_model(folder / "plain+70b.gguf", *CALL)
    write_model(folder / "tooled.gguf", *CALL, window=1024, template=TOOLS_TEMPLATE)
    with llama_server(scratch, "--models-dir", folder) as url:
        yield url


async def test_a_whole_reply_of_ollama_is_taken(tiny_ollama, connect, screen):
    reply = await connect(base_url=tiny_ollama.url, model="hello").complete(request(), screen)
    assert (reply.message.text, reply.truncated) == ("Hello there.", False)


async def test_a_reply_that_ollama_aborts_is_retried_and_then_reported(tiny_ollama, connect, screen):
    with pytest.raises(ModelError, match="ended before the reply did"):  # it gives up on a token that repeats
        await connect(base_url=tiny_ollama.url, model="stuck").complete(request(), screen)
    assert screen.text == ""
    assert sum("Retry" in text for text in screen.activities) == 5


async def test_ollama_puts_every_nested_parameter_in_the_prompt(tiny_ollama, connect, screen):
    model = connect(base_url=tiny_ollama.url, model="hello")
    await model.prepare(screen)
    asked = request(tools=(ToolSpec("file", "File an issue.", NESTED),))
    sent = body.build_body(asked, "hello", model._quirks, {}, {"stream": False, "_debug_render_only": True})
    prompt = tiny_ollama.api("/v1/chat/completions", sent)["_debug_info"]["rendered_template"]
    wanted = ["by_reference", "in_one_of", "in_all_of", "a_constant", "boolean"]
    assert [word for word in wanted if word not in prompt] == []


@pytest.mark.parametrize(
    ("name", "protocol", "window"), [("plain+70b", "text", 2048), ("tooled", "native", 1024)]
)
async def test_each_model_of_a_router_has_its_own_window_and_protocol(
    router, connect, screen, name, protocol, window
):
    model = connect(base_url=router, model=name)
    await model.prepare(screen)
    assert (model.server, model.protocol, model.window, model.small) == ("llama.cpp", protocol, window, True)
    assert screen.activities[0] == f"Loading {name}"
    first = await model.complete(request(), screen)
    result = ToolMessage(first.message.calls[0].id, "now", Result("noon"))
    second = await model.complete(request("Hi", first.message, result), screen)
    assert made(first) == made(second) == [("now", {})]


async def test_a_router_names_its_models_when_asked_for_another(router, connect, screen):
    with pytest.raises(ModelError, match=r"no model named nope.*tooled"):
        await connect(base_url=router, model="nope").prepare(screen)


async def test_an_overflow_of_llama_cpp_corrects_the_window(router, connect, screen):
    model = connect(base_url=router, model="tooled", context_window=50_000)
    with pytest.raises(ContextOverflow):
        await model.complete(request("word " * 500), screen)
    assert model.window == 1024


async def test_a_schema_that_llama_cpp_refuses_keeps_native_tools(router, connect, screen):
    dangling = replace(TOOLS[0], parameters={"type": "object", "properties": {"a": {"$ref": "#/$defs/no"}}})
    model = connect(base_url=router, model="tooled")
    assert made(await model.complete(request(tools=(dangling, TOOLS[1])), screen)) == [("now", {})]
    assert model.protocol == "native"
    assert "$ref" not in model.preamble("", (dangling,))


async def test_llama_cpp_with_one_model_answers_to_any_name(connect, screen, tmp_path):
    with llama_server(tmp_path, "--model", write_model(tmp_path / "hello.gguf", *HELLO)) as url:
        model = connect(base_url=url, model="any")
        assert (await model.complete(request(), screen)).message.text == "Hello there."
    assert (model.server, model.protocol, model.window) == ("llama.cpp", "text", 2048)
