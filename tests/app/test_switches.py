"""What the user switches in the app or in the settings, as seen on the screen and in the next request."""

from tests.support.app import running
from tests.support.mcp_server import entry
from tests.support.model_server import ModelServer, call, say, typed
from tests.support.project import write_settings, write_skill


async def test_mode_by_name_reaches_full_auto_and_shift_tab_leaves_it(start, model_server, workspace):
    model_server.script(call("run_command", command="touch made"), say("Made."))
    async with start() as user:
        await user.send("/mode full-auto")
        await user.see("· full-auto")
        await user.turn("Make it")
        assert (workspace / "made").exists()
        await user.press("shift+tab")
        await user.see("· ask")


async def test_model_by_name_switches_and_keeps_the_conversation(start, model_server):
    model_server.models.append("other")
    async with start() as user:
        await user.turn("First words")
        await user.send("/model other")
        await user.see("Using other")
        await user.turn("More")
    assert [request["model"] for request in model_server.requests] == ["scripted", "other"]
    assert typed(model_server.requests[1]["messages"][1]) == "First words"


async def test_a_key_does_not_follow_the_user_to_another_server(workspace, monkeypatch):
    with ModelServer(key="sk-for-the-first") as first, ModelServer(models=["nearby"]) as second:
        monkeypatch.setenv("FIRST_KEY", "sk-for-the-first")
        monkeypatch.setenv("GBS_DISCOVERY_PORTS", str(second.port))
        write_settings(baseUrl=first.url, model="scripted", apiKeyEnv="FIRST_KEY")
        async with running(workspace) as user:
            await user.turn("One")
            await user.send("/model")
            await user.see("nearby")
            await user.type("nearby\n")
            await user.see("Using nearby")
            await user.turn("Two")
        async with running(workspace) as user:
            await user.turn("Three")
    assert (len(first.requests), len(second.requests)) == (1, 2)
    assert not any("sk-for-the-first" in str(seen.headers) for seen in second.seen)


async def test_a_paged_body_shows_how_much_of_it_is_loaded(start, model_server, home):
    write_skill(home / ".agents/skills", "long", body=("Some words of a step. " * 20 + "\n\n") * 32)
    model_server.script(
        call("skill", name="long"), say("One."), call("skill", name="long", page=2), say("Two.")
    )
    async with start() as user:
        await user.turn("Load it")
        await user.see("L2 1/3")
        await user.turn("Read on")
        await user.see("L2 2/3")


async def test_the_pane_tells_a_server_on_demand_from_one_that_is_sent(start):
    many = [{"name": f"tool_{number}", "description": "Does a thing. " * 20} for number in range(91)]
    write_settings(mcpServers={"big": entry(tools=many), "small": entry(tools=[{"name": "echo"}])})
    async with start() as user:
        await user.turn("Hello")
        await user.see("91 tools", "1 tool ")
        big, small = (next(r for r in user.screen.splitlines() if f"● {n}" in r) for n in ("big", "small"))
        assert big.rstrip().endswith("on demand") and small.rstrip().endswith(" tok")


async def test_reload_tries_a_failed_server_again(start, workspace):
    write_settings(mcpServers={"shop": {**entry(tools=[{"name": "echo"}]), "cwd": "later"}})
    async with start() as user:
        await user.turn("Hello")
        await user.see("✕ shop")
        (workspace / "later").mkdir()
        await user.send("/reload")
        await user.see("● shop")


async def test_a_thousand_servers_are_listed_and_filtered(start):
    write_settings(mcpServers={f"shop-{n:03}": {"command": "true", "enabled": False} for n in range(1000)})
    async with start() as user:
        await user.see("0 of 1,000 ready")
        await user.press("f3")
        await user.type("/987\n")
        await user.see("– shop-987")
        await user.not_see("shop-000")


async def test_calls_unfold_by_key(start, model_server, workspace):
    (workspace / "notes.txt").write_text("INSIDE-THE-FILE\n")
    model_server.script(call("read_file", path="notes.txt"), say("Read."))
    async with start() as user:
        await user.turn("Read it")
        await user.see("Read.")
        assert "INSIDE-THE-FILE" not in user.screen
        await user.press("ctrl+o")
        await user.see("INSIDE-THE-FILE")
        await user.press("ctrl+o")
        await user.not_see("INSIDE-THE-FILE")
        await user.press("ctrl+t", "enter")
        await user.see("INSIDE-THE-FILE")


async def test_the_theme_of_the_settings_is_used_and_an_unknown_one_is_named(start, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    write_settings(theme="light")
    async with start() as user:
        assert user.app.theme == "light"
    write_settings(theme="mauve")
    async with start() as user:
        await user.see("no theme named mauve")
        assert user.app.theme == "dark"
