"""SmolLM2-135M behind a real Ollama and the real built-in engine. It is too small to choose a tool."""

import asyncio
import os
import re
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from functools import partial

import psutil
import pytest

from tests.model.helpers import request
from tests.support.engine import engines
from tests.support.ollama import gguf
from tests.support.waiting import alive, until, wait_until
from tui.core.events import Activity
from tui.core.messages import AssistantMessage, Result, ToolCall, ToolMessage
from tui.core.model import ContextOverflow, ModelError
from tui.model.servers.find_local import find_servers

pytestmark = pytest.mark.slow

STEP = (AssistantMessage(calls=(ToolCall("c1", "now"),)), ToolMessage("c1", "now", Result("noon")))


@pytest.fixture
def weights():
    return str(gguf())


@pytest.fixture
def local(weights, engine, connect):
    return partial(connect, local=weights, engine=engine)


async def two_turns(model, screen):
    first = await model.complete(request("Hi", max_tokens=2), screen)
    second = await model.complete(request("Hi", first.message, "The time?", *STEP, max_tokens=2), screen)
    assert first.message.text + second.message.text == screen.text != ""
    return first.usage, second.usage


async def test_ollama_is_detected_and_reuses_the_prefix(ollama, connect, screen):
    model = connect(base_url=ollama.url, model=ollama.model())
    first, second = await two_turns(model, screen)
    assert (model.server, model.protocol, model.window_known) == ("ollama", "text", True)
    assert model.window == ollama.api("/api/ps")["models"][0]["context_length"]
    assert screen.activities[0] == "Loading smollm2-135m"
    prompt, reused = re.findall(r"loading cache slot.* prompt=(\d+) used=(\d+)", ollama.log.read_text())[-1]
    assert int(prompt) == second.prompt_tokens
    assert int(reused) >= first.prompt_tokens


async def test_an_ollama_alias_has_the_window_that_was_asked_for(ollama, connect, screen):
    model = connect(base_url=ollama.url, model=ollama.model())
    await model.prepare(screen)
    assert model.can_enlarge
    alias = model.sibling(await model.enlarge(1_000_000))
    await alias.prepare(screen)
    assert (alias.name, alias.window, alias.can_enlarge) == ("smollm2-135m:ctx8192", 8192, False)


async def test_ollama_dropping_messages_is_an_overflow(ollama, connect, screen):
    ollama.api(
        "/api/create",
        {"model": "tiny", "from": ollama.model(), "parameters": {"num_ctx": 256}, "stream": False},
    )
    with pytest.raises(ContextOverflow):
        await connect(base_url=ollama.url, model="tiny").complete(
            request("one two three. " * 300, "Hi", tools=(), max_tokens=1), screen
        )


async def test_ollama_is_found_and_names_its_models(ollama, connect, screen):
    (found,) = await find_servers([ollama.root])
    assert (found.kind, found.base_url) == ("ollama", ollama.url)
    assert f"{ollama.model()}:latest" in found.models
    with pytest.raises(ModelError, match=r"no model named nope.*smollm2-135m"):
        await connect(base_url=ollama.url, model="nope").prepare(screen)


async def test_the_engine_is_detected_locked_and_reuses_the_prefix(local, screen):
    model = local()
    first, second = await two_turns(model, screen)
    assert (model.server, model.protocol, model.window) == ("built-in", "text", 8192)
    assert second.cached_tokens >= first.prompt_tokens

    processes = engines()
    (listening,) = [c.laddr for p in processes for c in p.net_connections() if c.status == "LISTEN"]
    assert listening.ip == "127.0.0.1"
    assert model.engine.api_key not in str([(p.cmdline(), p.environ()) for p in processes])
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="401"):
        opener.open(f"http://127.0.0.1:{listening.port}/v1/chat/completions", b"{}")

    await model.close()
    await until(lambda: not any(alive(p.pid) for p in processes))


async def test_a_crashed_engine_is_started_again(local, screen):
    model = local(context_window=512)
    await model.prepare(screen)
    crashed = engines()[0]
    crashed.kill()
    await until(lambda: not alive(crashed.pid))
    assert (await model.complete(request(tools=(), max_tokens=1), screen)).usage.completion_tokens == 1
    with pytest.raises(ContextOverflow):
        await model.complete(request("one two three. " * 300), screen)
    assert model.window == 512


@pytest.mark.parametrize("surveyed", [False, True])
async def test_an_engine_that_dies_just_before_a_request_is_started_again(local, screen, surveyed):
    model = local(context_window=512)
    if surveyed:
        await model.prepare(screen)
        await model.close()
    killed = []

    def kill_once_loaded(event):
        screen(event)
        if event == Activity() and not killed:
            killed.append(engines()[0])
            killed[0].kill()
            os.waitid(os.P_PID, killed[0].pid, os.WEXITED | os.WNOWAIT)

    reply = await model.complete(request(tools=(), max_tokens=1), kill_once_loaded)
    assert killed and reply.usage.completion_tokens == 1
    assert sum("into the built-in engine" in text for text in screen.activities) == 2 + surveyed


async def test_a_stop_during_the_load_ends_the_engine(local, screen):
    task = asyncio.create_task(local().prepare(screen))
    processes = await until(engines)
    task.cancel()
    await until(lambda: task.done() and not any(alive(p.pid) for p in processes))
    assert task.cancelled()


@pytest.mark.parametrize("loaded", [False, True])
def test_the_engine_ends_when_the_app_is_killed(weights, engine, loaded):
    code = (
        "import asyncio, pathlib, sys; from tui.settings.schema import Settings\n"
        "from tui.model.chat_model import ChatModel\n"
        "from tui.system.processes import ProcessTree as Tree\n"
        "Tree.adopt = lambda tree, pid, adopt=Tree.adopt: adopt(tree, pid) or print('watched', flush=True)\n"
        "settings = Settings(local=sys.argv[1], engine=sys.argv[2], context_window=256)\n"
        "model = ChatModel(settings, workspace=pathlib.Path(sys.argv[1]).parent)\n"
        "asyncio.run(model.prepare(lambda _: None)); print('up', flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", code, weights, engine], stdin=-1, stdout=-1) as app:
        assert app.stdout.readline() == b"watched\n"  # the watchdog starts before it is told of the engine
        if loaded:
            assert app.stdout.readline() == b"up\n"
        processes = wait_until(lambda: engines(app.pid))
        wait_until(lambda: len(psutil.Process(app.pid).children()) == 2)  # the other is the watchdog
        app.send_signal(signal.SIGKILL)
    wait_until(lambda: not any(alive(p.pid) for p in processes))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"<html>", "is not a GGUF file"), (b"GGUF\3\0\0\0", "could not load.*failed to")],
)
async def test_a_file_that_is_no_model(local, screen, tmp_path, content, message):
    (tmp_path / "bad.gguf").write_bytes(content)
    with pytest.raises(ModelError, match=message):
        await local(local=str(tmp_path / "bad.gguf")).prepare(screen)
    await until(lambda: not engines())


async def test_ollama_takes_a_native_history(ollama, connect, screen):
    template = "{{ .Tools }}{{ range .Messages }}{{ .Role }}: {{ .Content }}{{ .ToolCalls }}\n{{ end }}So:"
    ollama.api(
        "/api/create", {"model": "tooled", "from": ollama.model(), "template": template, "stream": False}
    )
    model = connect(base_url=ollama.url, model="tooled")
    first, second = await two_turns(model, screen)
    assert model.protocol == "native"
    assert second.prompt_tokens > first.prompt_tokens
