from tests.support.app import running
from tests.support.project import write


async def test_what_assistance_adds_is_shown_and_counted(workspace, model_server):
    write(workspace / "harbour.toml", "berths = 6 # [bold]deep[/] \x1b[31m\n")
    async with running(workspace, model_server, flags={"assist": "on"}) as user:
        await user.turn("How many berths are there?")
        assert "assist" in user.screen.splitlines()[0]
        await user.see("▸ assist", "harbour.toml")
        assert user.screen.count("▸ assist") == 1
        assert "berths = 6" not in user.screen
        await user.press("ctrl+o")
        await user.see("berths = 6 # [bold]deep[/]")
        await user.send("/context")
        await user.see("Assistance")


async def test_the_command_switches_the_way_of_helping(workspace, model_server):
    async with running(workspace, model_server) as user:
        await user.send("/assist guided")
        await user.see("Assistance: guided.")
        await user.turn("Hello")
        assert "guided" in user.screen.splitlines()[0] and "tools" not in model_server.requests[0]
        await user.send("/assist kindly")
        await user.see("There is no assistance kindly")
