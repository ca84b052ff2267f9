"""The approval queue, and that typing never answers it."""

import time

import pytest

from tests.support.app import SMALL
from tests.support.mcp_server import entry
from tests.support.model_server import call, calls, hold, say
from tests.support.project import write_settings
from tests.support.real import program
from tui.app.approvals import typing_guard
from tui.core.approval import ApprovalRequest, Grant, TextBlock


def touch(*names):
    return calls(*(("run_command", {"command": f"touch {name}"}) for name in names))


def made(workspace):
    return sorted(path.name for path in workspace.iterdir())


def results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def ask(user, title="Run it?", kind="call", **more):
    return user.session.workspace.approvals.ask(
        ApprovalRequest(kind, title, grant=Grant(("x",), "every x"), **more)
    )


async def quiet(user, seconds=typing_guard.RUN * 2):
    """Let any answer that was on its way arrive. That none does is a matter of time having passed."""
    end = time.monotonic() + seconds
    await user.until(lambda: time.monotonic() > end)
    await user.settle()


async def test_three_calls_are_counted_and_answered_by_keys(start, model_server, workspace):
    model_server.script(touch("one", "two", "three"), say("All done."))
    async with start(size=SMALL) as user:
        await user.send("Make the files")
        await user.see("1 of 3", "touch one", "from agent")
        await user.read_card()
        await user.press("left")
        await user.see("3 of 3", "touch three")
        await user.answer("n")
        await user.see("1 of 2", "touch one")
        await user.answer("y")
        await user.read_card()
        await user.type("rnot yet, thanks\n")
        await user.see("All done.")
    assert made(workspace) == ["one"]
    assert "not yet, thanks" in results(model_server.requests[1])[1]


async def test_typing_yes_and_no_with_a_pause_answers_nothing(start, model_server, workspace):
    reply = hold(calls=(("run_command", {"command": "touch one"}),))
    model_server.script(reply, say("All done."))
    async with start() as user:
        await user.send("Make the file")
        await user.until(reply.reached.is_set)
        await user.type("ye")
        reply.release()
        await user.see("1 card waits", "F4")
        await quiet(user, 2)
        await user.press(*"s and no")
        await quiet(user)
        assert (user.draft, len(user.cards), user.app.approvals.is_open) == ("yes and no", 1, False)
        await user.press("f4")
        await user.answer("y")
        await user.see("All done.")
        assert user.draft == "yes and no"
    assert made(workspace) == ["one"]


async def test_a_letter_in_the_first_400_ms_goes_to_the_draft_and_shuts_the_card(start):
    async with start() as user:
        answer = ask(user)
        await user.read_card()
        user.key("y", at=user.card_shown_at + 0.39)
        await user.type("es and no")
        await user.until(lambda: user.draft == "yes and no")
        await quiet(user)
        assert not answer.done() and not user.app.approvals.is_open
        await user.press(*["backspace"] * 10)
        await user.read_card()
        user.key("y", at=user.card_shown_at + 0.41)
        await user.until(answer.done)
        assert (answer.result().choice, user.draft) == ("yes", "")


async def test_a_letter_that_races_the_card_keeps_it_shut(start):
    async with start() as user:
        user.key("y")
        answer = ask(user)
        await quiet(user, typing_guard.OPENING * 1.5)
        await user.press("n")
        await quiet(user)
        assert (user.draft, answer.done()) == ("yn", False)


async def test_the_next_card_ignores_keys_for_200_ms(start):
    async with start() as user:
        first, second, third = ask(user), ask(user), ask(user)
        await user.read_card()
        user.key("y", at=(pressed := time.monotonic()))
        await user.until(first.done)
        await user.read_card()
        user.key("n", at=pressed + 0.19)
        await quiet(user)
        assert (second.done(), user.draft) == (False, "")

        second.cancel()  # with no key to count from, the wait runs from when the card is drawn
        await user.see("1 of 1")
        await user.read_card()
        user.key("n", at=user.card_shown_at + 0.19)
        await quiet(user)
        assert (third.done(), user.draft) == (False, "")
        await user.answer("n")


@pytest.mark.parametrize("pace", [0.21, 0.25, 0.3])
@pytest.mark.parametrize("drawing", [0.01, 0.08])
def test_a_steady_pace_of_answers_is_taken(pace, drawing):
    watch, now = typing_guard.TypingGuard(), 10.0
    watch.expect_card(unasked=True)
    watch.card_shown(now - typing_guard.OPENING - 0.01)
    for letter in "yyn":
        wait = watch.letter(letter, now)
        assert wait is not None
        watch.expect_card(called_at=now)
        watch.next_card(now + wait)
        assert watch.too_soon(now + pace), "a card that is not drawn yet takes no key"
        watch.card_shown(now + wait + drawing)
        now += pace


async def test_an_answer_counts_by_when_the_next_key_came_not_by_when_it_is_handled(start):
    async with start() as user:
        first, second, third = ask(user), ask(user), ask(user)
        await user.read_card()
        now = time.monotonic()
        user.key("y", at=now)
        user.key("n", at=now + 0.15)  # both have queued up behind something slow
        await user.until(first.done)
        await quiet(user)
        assert (first.result().choice, second.done()) == ("yes", False)
        await user.answer("n", "right")
        assert (second.result().choice, third.done()) == ("no", False)


async def test_a_and_enter_at_once_allow(start):
    async with start() as user:
        answer = ask(user)
        await user.read_card()
        await user.type("a\n")
        await user.until(answer.done)
        assert answer.result().choice == "conversation"


async def test_the_end_of_the_conversation_stays_in_sight_above_a_card(start, model_server):
    story = "\n\n".join(f"Paragraph {number}." for number in range(30))
    model_server.script(calls(("run_command", {"command": "touch one"}), text=story))
    async with start(size=SMALL) as user:
        await user.send("Go")
        await user.see("1 of 1", "Paragraph 29.")
        await user.not_see("Paragraph 22.")
        await user.press("f4")
        await user.see("Paragraph 22.", "Paragraph 29.")


async def test_a_subagents_card_names_it(start, model_server):
    model_server.script(call("task", prompt="Make a file", kind="general"), touch("one"))
    async with start() as user:
        await user.send("Delegate")
        await user.see("1 of 1 · from subagent 1", "touch one")


async def test_esc_empties_a_queue_that_no_turn_filled_and_refuses_nothing_for_good(start):
    async with start() as user:
        answers = [ask(user, kind="consent"), ask(user)]
        await user.answer("escape")
        assert [answer.result().choice for answer in answers] == ["unanswered"] * 2
        await user.until(lambda: not user.app.approvals.is_open)


async def test_a_held_key_answers_no_further_card(start, monkeypatch):
    monkeypatch.setattr(typing_guard, "FIRST_REPEAT", 600)  # however long the next card takes to be drawn
    async with start() as user:
        _, second = ask(user), ask(user)
        await user.answer("y")
        await user.read_card()
        # The repeats begin only after the next card has started to take keys.
        began = time.monotonic()
        for repeat in range(20):
            user.key("y", at=began + repeat * 0.08)
        await quiet(user)
        assert not second.done()


async def test_a_paste_and_a_bare_enter_answer_nothing(start):
    async with start() as user:
        answer = ask(user)
        await user.read_card()
        await user.paste("y\n")
        await user.press("enter", "enter")
        now = time.monotonic()
        for key in (*"yes a", "enter"):  # a paste that the terminal does not mark
            user.key(key, at=now)
        await quiet(user)
        assert not answer.done() and user.app.approvals.is_open


@pytest.mark.parametrize(("key", "scope"), [("a", "conversation"), ("w", "workspace")])
async def test_a_standing_permission_needs_enter_and_releases_the_rest(start, model_server, key, scope):
    same = [("write_file", {"path": name, "content": "x"}) for name in ("a.txt", "b.txt")]
    model_server.script(calls(*same), say("All done."))
    async with start(flags={"mode": "ask"}) as user:
        await user.send("Write")
        card = await user.read_card()
        await user.press(key)
        await user.see("enter confirm", card.grant.covers[:40])
        assert len(user.cards) == 2
        await user.press("enter")
        await user.see("All done.")
        assert {standing.scope for standing in user.session.workspace.permissions.standing()} == {scope}
        await user.idle()
        await user.send("/permissions")
        await user.see("Standing permissions")
        before = len(user.session.workspace.permissions.standing())
        await user.press("enter")
        await user.see("Revoked")
        assert len(user.session.workspace.permissions.standing()) == before - 1


async def test_f4_hides_the_queue_until_it_is_pressed_again(start):
    async with start() as user:
        ask(user)
        await user.read_card()
        await user.press("f4")
        ask(user)
        await user.see("2 cards wait")
        assert not user.app.approvals.is_open
        await user.press("f4")
        await user.see("1 of 2")


async def test_a_filter_or_a_dialog_keeps_the_card_shut(start):
    async with start() as user:
        for keys in (["f2", "/"], ["ctrl+p"]):
            await user.press(*keys)
            await user.see("filter")
            answer = ask(user)
            await user.see("1 card waits")
            await user.press("y")
            await quiet(user)
            assert not answer.done() and not user.app.approvals.is_open
            await user.press("escape")
            await user.answer("n")


async def test_a_long_card_scrolls_whole_and_shows_what_is_invisible(start):
    text = "\n".join(["rm \u202e[/tmp/x]\x1b[2J", *(f"line {n}" for n in range(200))])
    async with start(size=SMALL) as user:
        ask(user, "[/title] " + "long " * 80, asker="[/who]", body=(TextBlock(text, "shell"),))
        await user.read_card()
        await user.see("[/title]", "[/who]", "rm ⟨U+202E⟩[/tmp/x]␛[2J", "y yes", "for the rest")
        await user.press("end")
        await user.see("line 199", "y yes")


async def test_an_approved_plan_goes_on_in_the_mode_named(start, model_server):
    model_server.script(say("1. Rename it"), say("1. Delete it"), say("Deleted."))
    async with start(flags={"mode": "plan"}) as user:
        await user.send("Plan it")
        await user.read_card()
        await user.type("rdelete instead\n")
        await user.see("Plan 1 of 1", "Delete it")
        await user.answer("y")
        await user.see("Deleted.", "auto-edit")
    assert "delete instead" in model_server.requests[1]["messages"][-1]["content"]


async def test_a_form_is_checked_and_survives_being_hidden(start):
    fields = {
        "age": {"type": "integer", "maximum": 150},
        "tags": {"type": "array", "items": {"enum": ["a", "b", "c"]}},
        "name": {"type": "string"},
    }
    async with start(size=SMALL) as user:
        answer = ask(user, kind="question", form={"properties": fields, "required": ["name"]})
        await user.read_card()
        await user.type("200\n ")
        await user.press("left", "space", "enter", "enter", "enter", "f4", "f4")
        await user.read_card()
        await user.press("escape")
        await user.read_card()
        await user.press("y")
        await user.see("takes at most 150", "name is required")
        await user.press("end", "backspace")
        await user.type("\t\tyan\n")
        await user.answer("y")
        assert answer.result().values == {"age": 20, "tags": ["a", "c"], "name": "yan"}


async def test_a_long_list_of_choices_follows_the_cursor(start):
    form = {"properties": {"city": {"enum": [f"city {n}" for n in range(60)]}}}
    async with start(size=SMALL) as user:
        ask(user, kind="question", form=form)
        await user.read_card()
        await user.press("left")
        await user.see("(•) city 59")


async def test_a_servers_question_can_be_declined(start, model_server):
    write_settings(mcpServers={"shop": entry(tools=["elicit"])})
    model_server.script(call("mcp__shop__elicit", message="Who are you?"), say("Fine."))
    async with start(flags={"mode": "full-auto"}) as user:
        await user.send("Ask me")
        await user.see("Question 1 of 1 · from shop", "Who are you?")
        await user.answer("escape", "n")
        await user.see("Fine.")
    assert "decline" in results(model_server.requests[1])[0]


async def test_the_everything_server_in_the_app(start, model_server):
    write_settings(mcpServers={"all": {"command": program("mcp-server-everything")}}, toolSearch="never")
    async with start(flags={"mode": "full-auto"}) as user:
        await user.turn("/mcp:all:args-prompt Lisbon")
        assert "weather in Lisbon" in model_server.requests[-1]["messages"][-1]["content"]

        uri = next(
            resource.uri
            for _, resource in user.session.workspace.servers.resources()
            if not resource.template
        )
        await user.type("Read @all:")
        await user.see(f"@all:{uri}"[:30])
        await user.turn(f"Read @all:{uri}")
        assert "Everything Server" in model_server.requests[-1]["messages"][-1]["content"]

        model_server.script(call("mcp__all__trigger-elicitation-request"), say("Thanks."))
        await user.send("Ask me")
        await user.read_card()
        await user.type("Ada Lovelace\n ")
        await user.press("escape")
        await user.answer("y")
        await user.see("Thanks.")
        await user.idle()
        assert "Ada Lovelace" in results(model_server.requests[-1])[-1]

        model_server.script(call("mcp__all__trigger-long-running-operation", duration=20, steps=100))
        await user.send("Work")
        await user.see("/100")
        await user.press("escape")
        await user.idle()


async def test_help_opens_from_a_card_which_then_returns(start, model_server, workspace):
    model_server.script(touch("one"), say("All done."))
    async with start(size=SMALL) as user:
        await user.send("Make the file")
        await user.read_card()
        await user.press("f1")
        await user.see("Break the line")
        await user.press("escape")
        await user.answer("y")
        await user.see("All done.")
    assert made(workspace) == ["one"]


async def test_a_field_takes_a_paste_as_clean_text_and_refuses_a_huge_one(start, model_server):
    model_server.script(call("run_command", command="echo hi"), say("Understood."))
    async with start() as user:
        await user.send("Go")
        await user.read_card()
        await user.press("r")
        await user.until(lambda: user.app.focused is not None)
        await user.paste("x" * 20_001)
        await user.paste("\x1b[31mnot now\x1b[0m")
        await user.until(lambda: user.app.focused.value == "not now")
        assert ["up to 20,000" in note.message for note in user.app._notifications] == [True]
