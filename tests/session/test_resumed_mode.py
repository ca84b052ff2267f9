"""A resumed conversation gets back its mode only if that is the stricter one."""

import pytest

from tests.support.model_server import say
from tests.support.project import write_settings
from tui.core.settings import Mode


@pytest.mark.parametrize(
    ("sent_in", "left_in", "options", "expected"),
    [
        ("plan", "plan", {}, "plan"),
        ("ask", "ask", {}, "ask"),
        ("auto-edit", "plan", {}, "plan"),
        ("plan", "auto-edit", {}, "auto-edit"),
        ("full-auto", "full-auto", {}, "auto-edit"),
        ("plan", "plan", {"interactive": False}, "auto-edit"),
        ("plan", "plan", {"mode": "ask"}, "ask"),
    ],
)
async def test_at_launch(start, sent_in, left_in, options, expected):
    first = await start(mode=sent_in, interactive=False)
    await first.submit("Go")
    first.set_mode(Mode(left_in))
    await first.close()
    assert (await start(continue_last=True, **options)).mode == expected


@pytest.mark.parametrize(("answer", "expected"), [("no", "plan"), ("yes", "auto-edit")])
async def test_by_command_after_a_plan(start, model_server, answer, expected):
    model_server.script(say("1. Export it."))
    first = await start(mode="plan")
    turn = first.submit("Plan an export")
    await first.choose(answer)
    await turn
    await first.close()
    write_settings(mode="full-auto")
    second = await start()
    await second.resume(first.id)
    assert second.mode == expected


async def test_a_resumed_plan_is_carried_out_in_the_mode_that_came_before_it(start):
    first = await start(mode="ask")
    await first.submit("Look")
    first.set_mode(Mode.PLAN)
    await first.close()
    second = await start(continue_last=True)
    second.submit("Plan it")
    assert "in ask mode" in (await second.cards())[0].card.title


async def test_a_conversation_that_is_only_looked_at_is_not_written_to(start):
    first = await start()
    await first.submit("Go")
    await first.close()
    second = await start(continue_last=True)
    second.set_mode(Mode.ASK)
    assert second.entries == first.entries
