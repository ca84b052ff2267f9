"""Rewinding, and the ways into an earlier conversation, by keyboard."""

import pytest

from tests.support.model_server import call, say
from tui.cli.arguments import parse


@pytest.mark.parametrize(
    ("keys", "talk_stays", "file_stays"),
    [
        ([], False, False),
        (["down", "space"], False, True),
        (["space"], True, False),
        (["a", "space"], False, True),
    ],
)
async def test_escape_twice_takes_back_what_is_chosen(
    start, workspace, model_server, monkeypatch, keys, talk_stays, file_stays
):
    monkeypatch.setattr("tui.app.main_screen.DOUBLE_PRESS", 600)
    model_server.script(say("Hi."), call("write_file", path="a", content="x"), say("Written."))
    async with start() as user:
        await user.turn("Hello")
        await user.turn("Write a")
        await user.press("escape", "escape")
        await user.see("Go back to before")
        await user.press("enter")
        await user.see("[x] The conversation", "delete")
        await user.press(*keys, "enter")
        if not file_stays:
            await user.see("/redo reverses this")
        await user.until(lambda: user.draft == "Write a")
        assert ("Written." in user.screen, (workspace / "a").exists()) == (talk_stays, file_stays)
        assert "Hi." in user.screen


async def test_a_bare_resume_searches_the_text_and_then_sends_the_first_message(start, model_server):
    model_server.script(
        say("Use a spanner."),
        say("Use a brush."),
        say("Tighten it.", usage={"prompt_tokens": 800, "completion_tokens": 20}),
    )
    async with start() as user:
        await user.turn("Fix the tap")
        await user.send("/clear")
        await user.not_see("spanner")
        await user.turn("Paint the wall")
    async with start(resume="", first_message="And then?") as user:
        await user.see("Conversations")
        await user.type("spanner")
        await user.press("enter")
        await user.see("Use a spanner.", "Tighten it.")
        await user.idle()
        await user.send("/status")
        await user.see("scripted at http", "800 tokens read", "tokens a second")


async def test_a_first_message_waits_in_the_draft_if_its_conversation_is_not_found(start, model_server):
    async with start(resume="", first_message="And then?") as user:
        await user.see("no other conversation")
        assert user.draft == "And then?" and not model_server.requests


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (["fix it", "--mode", "ask"], ["fix it"]),
        (["--model", "skills", "hello", "there"], ["hello", "there"]),
        (["undo the rename"], ["undo the rename"]),
        (["--model", "hello"], []),
        (["--local", "doctor"], []),
    ],
)
def test_plain_words_are_a_first_message(line, words):
    assert getattr(parse(line), "words", []) == words


@pytest.mark.parametrize("word", ["skils", "Doctor", "histroy", "plugins", "mpc"])
def test_a_word_close_to_a_command_is_still_a_usage_error(word, capsys):
    with pytest.raises(SystemExit, match="2"):
        parse([word])
    assert "invalid choice" in capsys.readouterr().err
