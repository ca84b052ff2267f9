"""Finding servers, and learning their windows. Only ports that a test opened are probed."""

import socket
import subprocess
import sys

import pytest

from tests.model.helpers import request
from tests.support.model_server import ModelServer, fail, raw, say
from tui.core.errors import UsageError
from tui.core.events import Notice
from tui.core.model import ContextOverflow, ModelError
from tui.model.servers.find_local import FoundServer, default_addresses, find_servers, list_models


def listing(**fields):
    return {"data": [{"id": "other", "max_model_len": None}, {"id": "scripted", **fields}]}


def studio(*instances):
    chat = {
        "key": "scripted",
        "type": "llm",
        "max_context_length": 99_999,
        "loaded_instances": list(instances),
    }
    return {"models": [chat, {"key": "bge", "type": "embedding", "loaded_instances": []}]}


@pytest.mark.parametrize(
    ("routes", "expected"),
    [
        ({"/v1/models": listing(owned_by="vllm", max_model_len=8000)}, ("vllm", 8000, "native")),
        (
            {"/v1/models": listing(context_length=9000, supported_parameters=["tools"])},
            ("unknown", 9000, "native"),
        ),
        (
            {"/v1/models": listing(context_length=9000, supported_parameters=["stop"])},
            ("unknown", 9000, "text"),
        ),
        ({"/v1/models": listing(capabilities={"function_calling": False})}, ("unknown", 32_768, "text")),
        (
            {"/v1/models": {"data": [{"id": "v2", "aliases": ["scripted"], "max_context_length": 9000}]}},
            ("unknown", 9000, "native"),
        ),
        ({"/props": {"default_generation_settings": {"n_ctx": 7000}}}, ("llama.cpp", 7000, "native")),
        ({"/api/v1/models": studio({"config": {"context_length": 6000}})}, ("lm-studio", 6000, "native")),
        ({"/v1/models": fail(404)}, ("unknown", 32_768, "native")),
        ({"/v1/models": raw("<html>")}, ("unknown", 32_768, "native")),
        ({"/v1/models": listing(context_length="big", meta=[], owned_by={})}, ("unknown", 32_768, "native")),
        (dict.fromkeys(["/props", "/api/ps", "/api/v1/models"], listing()), ("unknown", 32_768, "native")),
    ],
)
async def test_each_kind_of_server(connect, model_server, screen, routes, expected):
    model_server.routes |= routes
    model = connect()
    await model.prepare(screen)
    asked = len(model_server.seen)
    await model.prepare(screen)
    assert (model.server, model.window, model.protocol) == expected
    assert model.window_known == (model.window != 32_768)
    assert [seen.method for seen in model_server.seen] == ["GET"] * asked


async def test_lm_studio_is_asked_again_once_it_has_loaded_the_model(connect, model_server, screen):
    model_server.routes["/api/v1/models"] = studio()
    model = connect()
    for _ in range(5):
        await model.prepare(screen)
    assert (model.window, model.window_known) == (4096, False)
    model_server.routes["/api/v1/models"] = studio({"config": {"context_length": 16_000}})
    await model.prepare(screen)
    assert model.window == 16_000


async def test_lm_studio_is_asked_again_straight_after_the_first_reply(connect, model_server, screen):
    loaded = {"config": {"context_length": 6000}}
    model_server.routes["/api/v1/models"] = lambda _: studio(loaded) if model_server.requests else studio()
    model = connect()
    await model.complete(request(), screen)
    assert model.window == 6000
    asked = len(model_server.seen)
    await model.complete(request(), screen)
    assert len(model_server.seen) == asked + 1
    assert sum(isinstance(event, Notice) and "6,000" in event.text for event in screen.events) == 1


async def test_a_routers_trained_length_is_not_the_window(connect, model_server, screen):
    model_server.routes |= {
        "/v1/models": listing(owned_by="llamacpp", context_length=131_072),
        "/props": {"role": "router", "default_generation_settings": {"n_ctx": 0}},
        "/props?model=org%2Fm%3AQ4": {"default_generation_settings": {"n_ctx": 9000}},
    }
    model_server.routes["/v1/models"]["data"][1]["id"] = "org/m:Q4"
    model = connect(model="org/m:Q4")
    await model.prepare(screen)
    assert model.window == 9000


async def test_a_window_that_is_set_wins(connect, model_server, screen):
    model_server.window = 1000
    model = connect(context_window=5000)
    await model.prepare(screen)
    assert model.window == 5000


async def test_a_window_set_above_ollamas_is_warned_of_and_corrected_by_a_cut(connect, model_server, screen):
    model_server.routes = {
        "/v1/models": listing(owned_by="library"),
        "/api/version": {"version": "0.24.0"},
        "/api/show": {"capabilities": ["completion", "tools"]},
        "/api/generate": {"done": True},
        "/api/ps": {"models": [{"name": "scripted", "context_length": 4096}]},
    }
    model_server.script(say("Cut", usage={"prompt_tokens": 4096, "completion_tokens": 1}))
    model = connect(context_window=32_768, tool_protocol="native")
    await model.prepare(screen)
    assert model.window == 32_768
    assert any(isinstance(event, Notice) and "4,096 and drops" in event.text for event in screen.events)
    with pytest.raises(ContextOverflow):
        await model.complete(request(), screen)
    assert model.window == 4096


async def test_a_server_that_is_still_loading_is_waited_for(connect, model_server, screen):
    answers = [listing(max_model_len=2000), *[fail(503, "Loading model")] * 8]
    model_server.routes["/v1/models"] = lambda _: answers.pop()
    model = connect()
    await model.prepare(screen)
    assert model.window == 2000


async def test_without_a_name_the_only_model_is_used(connect, model_server, screen):
    model_server.models = ["solo", "nomic-embed-text"]
    await connect(model=None).complete(request(), screen)
    assert model_server.requests[0]["model"] == "solo"
    for model_server.models, message in ((["a", "b"], "several models.*: a, b"), ([], "has no model")):
        with pytest.raises(ModelError, match=message):
            await connect(model=None).prepare(screen)


@pytest.mark.parametrize("path", ["", "/", "/v1/", "/v1/chat/completions"])
async def test_a_base_url_as_people_write_it(connect, model_server, screen, path):
    reply = await connect(base_url=model_server.root + path).complete(request(), screen)
    assert reply.message.text == "Okay."


async def test_a_query_in_the_base_url_is_kept(connect, model_server, screen):
    model_server.routes["/v1/chat/completions?api-version=1"] = model_server.fallback
    reply = await connect(base_url=f"{model_server.url}?api-version=1").complete(request(), screen)
    assert reply.message.text == "Okay."


async def test_running_servers_are_found_and_other_things_are_not(model_server, monkeypatch):
    model_server.models = ["scripted", "bge"]
    model_server.routes["/api/v1/models"] = studio()
    with ModelServer() as website, ModelServer() as empty, socket.socket() as unheard:
        website.routes["/v1/models"] = raw("<html>", content_type="text/html")
        empty.routes |= {"/v1/models": {"data": None}, "/api/ps": {"models": []}}
        unheard.bind(("127.0.0.1", 0))
        ports = [website.port, unheard.getsockname()[1], model_server.port, empty.port]
        monkeypatch.setenv("GBS_DISCOVERY_PORTS", ",".join(map(str, ports)))
        assert await find_servers() == [
            FoundServer("lm-studio", model_server.url, ["scripted"]),
            FoundServer("ollama", empty.url, []),
        ]


def test_the_ports_to_probe(monkeypatch):
    assert default_addresses() == []
    monkeypatch.delenv("GBS_DISCOVERY_PORTS")
    assert default_addresses() == [f"http://127.0.0.1:{port}/v1" for port in (11434, 1234, 8080, 8000)]
    monkeypatch.setenv("GBS_DISCOVERY_PORTS", "80,http")
    with pytest.raises(UsageError, match="GBS_DISCOVERY_PORTS"):
        default_addresses()


async def test_listing_models_needs_the_right_key(model_server):
    model_server.key = "right-key"
    assert await list_models(model_server.url, "right-key") == ["scripted"]
    with pytest.raises(ModelError, match="Check the key"):
        await list_models(model_server.url, "wrong-key")


def test_the_facades_import_nothing_slow():
    facades = "tui.model.chat_model, tui.model.servers.find_local, tui.model.engine.model_files"
    code = f"import sys, {facades}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"openai", "httpx2", "huggingface_hub", "xllamacpp", "psutil"} & set(loaded.split())


@pytest.mark.parametrize(
    ("window", "chosen", "warnings"), [(4096, None, 1), (8192, None, 0), (4096, 4096, 0)]
)
async def test_a_small_window_is_warned_of_once(connect, model_server, screen, window, chosen, warnings):
    model_server.window = window
    model = connect(context_window=chosen)
    for each in (model, model, model.sibling(None)):
        await each.prepare(screen)
    assert sum(isinstance(event, Notice) and "4,096" in event.text for event in screen.events) == warnings
