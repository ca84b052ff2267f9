"""What steers generation: a schema, sampling, reasoning and extra fields; and which models are small."""

from dataclasses import replace

import pytest

from tests.model.helpers import request
from tests.support.model_server import SERVERS, fail, say
from tui.core.messages import AssistantMessage, Result, ToolCall, ToolMessage, UserMessage

SCHEMA = {"type": "object", "properties": {"why": {"type": "string"}, "action": {"enum": ["b", "a"]}}}
CONSTRAINED = replace(request(tools=()), schema=SCHEMA)


@pytest.mark.parametrize("server", SERVERS)
async def test_a_schema_is_sent_in_its_own_order(connect, model_server, screen, server):
    model_server.pose_as(server)
    model = connect()
    await model.complete(CONSTRAINED, screen)
    sent = model_server.requests[0]["response_format"]
    assert (model.server, model.constrains, sent["type"]) == (server, True, "json_schema")
    assert list(sent["json_schema"]["schema"]["properties"]) == ["why", "action"]


async def test_unknown_and_hosted_servers_do_not_constrain(connect, model_server, screen):
    unknown, hosted = connect(), connect()
    await unknown.prepare(screen)
    model_server.pose_as("ollama", remote_host="https://example.invalid")
    await hosted.prepare(screen)
    assert not unknown.constrains
    assert not hosted.constrains


@pytest.mark.parametrize(
    "refusal",
    [
        fail(400, "'response_format.type' must be 'text'"),
        fail(400, "Failed to initialize samplers: std::exception"),
        fail(500, "invalid JSON schema in format"),
    ],
)
async def test_a_refused_schema_is_left_out_from_then_on(connect, model_server, screen, refusal):
    model_server.pose_as("vllm")
    model_server.script(refusal, say("{}"))
    model = connect()
    assert (await model.complete(CONSTRAINED, screen)).message.text == "{}"
    assert ["response_format" in body for body in model_server.requests] == [True, False]
    assert not model.constrains


@pytest.mark.parametrize(
    ("parameters", "settings", "asked", "expected"),
    [
        ('stop   "top_p 3"\ntemperature   0.15\ntop_p   0.8', {}, None, (0.15, 0.8)),
        ("temperature 0", {}, None, (0, 0.9)),
        ("", {}, None, (0.8, 0.9)),
        ("temperature 0.6", {}, 0.0, (0, 0.9)),
        ("temperature 0.6\ntop_p 0.8", {"temperature": 0.0, "top_p": 0.5}, 0.3, (0, 0.5)),
    ],
)
async def test_the_user_wins_over_the_request_and_that_over_ollamas_model(
    connect, model_server, screen, parameters, settings, asked, expected
):
    model_server.pose_as("ollama", parameters=parameters)
    await connect(**settings).complete(replace(request(), temperature=asked), screen)
    assert (model_server.requests[0]["temperature"], model_server.requests[0]["top_p"]) == expected


@pytest.mark.parametrize(
    ("server", "effort", "level", "switch"),
    [
        ("ollama", "off", "none", None),
        ("lm-studio", "high", "high", None),
        ("llama.cpp", "off", None, {"enable_thinking": False}),
        ("vllm", "low", "low", {"enable_thinking": True, "reasoning_effort": "low"}),
        ("llama.cpp", None, None, None),
    ],
)
async def test_reasoning_in_each_dialect(connect, model_server, screen, server, effort, level, switch):
    model_server.pose_as(server)
    await connect(reasoning=effort).complete(request(), screen)
    (body,) = model_server.requests
    assert (body.get("reasoning_effort"), body.get("chat_template_kwargs")) == (level, switch)


async def test_a_refused_level_of_reasoning_leaves_the_others(connect, model_server, screen):
    model_server.script(fail(400, "Reasoning is mandatory for this endpoint and cannot be disabled."))
    model = connect(reasoning="high")
    await model.complete(replace(request(), reasoning="off"), screen)
    await model.complete(request(), screen)
    assert [body.get("reasoning_effort") for body in model_server.requests] == ["none", None, "high"]


@pytest.mark.parametrize(
    ("server", "field"), [("ollama", "reasoning"), ("llama.cpp", "reasoning_content"), ("vllm", "reasoning")]
)
async def test_reasoning_goes_back_until_its_turn_is_over(connect, model_server, screen, server, field):
    model_server.pose_as(server)
    step = AssistantMessage("", (ToolCall("c", "now"),), "A plan."), ToolMessage("c", "now", Result("Noon"))
    model = connect()
    for later in ([], [UserMessage("Be quick", steering=True)], [AssistantMessage("Noon."), "Thanks"]):
        await model.complete(request("Time?", *step, *later), screen)
    assert [body["messages"][2].get(field) for body in model_server.requests] == ["A plan.", "A plan.", None]


async def test_extra_fields_are_laid_over_the_request(connect, model_server, screen):
    model_server.pose_as("llama.cpp")
    extra = {"top_k": 20, "chat_template_kwargs": {"style": "terse"}, "stream_options": None}
    await connect(reasoning="off", extra_body=extra).complete(request(), screen)
    (body,) = model_server.requests
    assert (body["top_k"], "stream_options" in body) == (20, False)
    assert body["chat_template_kwargs"] == {"enable_thinking": False, "style": "terse"}


@pytest.mark.parametrize(
    ("names", "small"),
    [
        ("qwen2.5-coder:7b SmolLM2-135M gemma-3n-E4B llama3_8b Qwen2-1_5B Qwen2.5-7B-1M LFM2-8B-A1B", True),
        ("/models/70b/granite-3.3-2b-Q4_K_M.gguf hf.co/x/SmolLM3-3B-GGUF:Q8_0", True),
        ("Qwen3-30B-A3B mixtral:8x7b gpt-4o big-A3B big-8bit turbo-1m gemma3:12b Kimi-1T llama-3_70b", False),
    ],
)
async def test_small_by_name(connect, names, small):
    assert [name for name in names.split() if connect(model=name).small != small] == []


@pytest.mark.parametrize(("name", "billions", "small"), [("x-70b", 3, True), ("x-3b", 14, False)])
@pytest.mark.parametrize("server", ["llama.cpp", "ollama", "lm-studio"])
async def test_the_servers_count_wins_over_the_name(
    connect, model_server, screen, server, name, billions, small
):
    model_server.models = [name]
    model_server.pose_as(server, billions=billions)
    model = connect(model=name)
    await model.prepare(screen)
    assert model.small == small


async def test_a_template_with_no_form_for_calls_has_no_tools(connect, model_server, screen):
    model_server.pose_as(
        "llama.cpp", chat_template_caps={"supports_tools": True, "supports_tool_calls": False}
    )
    await connect().complete(request(), screen)
    assert "tools" not in model_server.requests[0]
    assert "read_file" in model_server.requests[0]["messages"][0]["content"]
