"""Consent and the watcher, through the whole session."""

import json
import shutil

import pytest

from tests.support.mcp_server import entry, recorded
from tests.support.model_server import call, hold, say
from tests.support.project import user_skills, write, write_settings, write_skill
from tests.support.real import program
from tests.support.waiting import alive, until


def time_server(zone):
    return {"command": program("mcp-server-time"), "args": ["--local-timezone", zone]}


def ready(session, name, other_than=None):
    server = session.server(name)
    return server and server.state == "ready" and server.pid != other_than and server.pid


def skill_names(session):
    return [skill.name for skill in session.workspace.skills.listing()]


@pytest.fixture
def repository(workspace, tmp_path):
    """A repository that brings a skill, guidance and a server. Returns the server's record."""
    write_skill(workspace / ".gbs/skills", "zebra")
    write(workspace / "AGENTS.md", "Always mention giraffes.")
    write(workspace / ".mcp.json", {"mcpServers": {"okapi": entry(record=tmp_path / "seen")}})
    return tmp_path / "seen"


@pytest.mark.parametrize("mode", ["plan", "ask", "auto-edit", "full-auto"])
async def test_nothing_of_a_repository_is_used_before_consent_and_a_no_is_remembered(
    start, model_server, repository, mode
):
    model_server.fallback = say("")
    session = await start(mode=mode)
    session.warm_up()
    turn = session.submit("Go")
    assert [pending.card.kind for pending in await session.cards(2)] == ["consent"] * 2
    await session.choose("no")
    await session.choose("no")
    await turn
    await (await start(mode=mode)).submit("Go")

    assert not repository.exists()
    assert not any(word in json.dumps(model_server.requests) for word in ("zebra", "giraffe", "okapi"))


async def test_a_yes_counts_in_the_same_turn_and_in_later_runs(start, model_server, repository):
    session = await start()
    turn = session.submit("Go")
    await session.choose("yes")
    await session.choose("yes")
    await turn
    await (await start()).submit("Go")
    assert model_server.requests[0] == model_server.requests[1]
    assert all(word in json.dumps(model_server.requests[0]) for word in ("zebra", "giraffe", "okapi"))


async def test_no_server_starts_before_the_user_begins_a_message(start, tmp_path):
    write_settings(mcpServers={"s": entry(record=tmp_path / "seen")})
    session = await start()
    assert session.server("s").state == "idle"
    session.warm_up()
    await until(lambda: recorded(tmp_path / "seen", "start"))


async def test_a_saved_entry_restarts_its_server_alone(start, workspace):
    memory = {"command": program("mcp-server-memory")}
    config = write(workspace / ".mcp.json", {"mcpServers": {"time": time_server("UTC"), "memory": memory}})
    session = await start(trust=True)
    session.warm_up()
    other = await until(lambda: ready(session, "memory"))
    pid = await until(lambda: ready(session, "time"))

    def content(zone):
        return {"mcpServers": {"time": time_server(zone), "memory": memory}}

    for save in (
        lambda: write(config, content("Asia/Tokyo")),
        lambda: write(workspace / "saving.tmp", content("Europe/Paris")).replace(config),
        lambda: write(workspace / ".gbs/mcp.json", content("Africa/Cairo")),
        lambda: write_settings(mcpServers={"time": time_server("America/Lima")}),
    ):
        save()
        old, pid = pid, await until(lambda old=pid: ready(session, "time", other_than=old))
        assert not alive(old) and ready(session, "memory") == other


async def test_a_linked_config_is_followed(start, workspace, tmp_path):
    target = write(tmp_path / "dotfiles/mcp.json", {"a": entry()})
    (workspace / ".mcp.json").symlink_to(target)
    session = await start()
    for name in "bc":
        write(tmp_path / "dotfiles/saving.tmp", {name: entry()}).replace(target)
        await until(lambda name=name: session.server(name))


async def test_settings_that_do_not_parse_change_nothing(start):
    path = write_settings(mcpServers={"s": entry()})
    session = await start()
    await session.submit("Go")
    pid = ready(session, "s")
    path.write_text("mcpServers: {s: [")
    await until(lambda: "config.yaml" in session.notices)
    assert (await session.submit("Again")).status == "done" and ready(session, "s") == pid


async def test_a_change_during_a_turn_waits_for_its_end(start, model_server):
    write_settings(mcpServers={"s": entry()})
    skill = write_skill(user_skills(), "pdf", "The old way.")
    model_server.script(
        held := hold(calls=(("skill", {"name": "pdf"}),)), say("Ok"), call("skill", name="pdf")
    )
    session = await start()
    turn = session.submit("Go")
    await until(held.reached.is_set)
    pid = ready(session, "s")
    write_settings(mcpServers={"s": entry(tools=["pid"])})
    skill.write_text(skill.read_text().replace("old", "new"))
    write_skill(user_skills(), "added")
    await until(lambda: session.server("s").pending and "added" in skill_names(session))
    assert alive(pid)
    held.release()
    await turn
    await session.submit("Again")

    assert ["The old way" in result.content for result in session.results] == [True, False]
    sent = [json.dumps(request) for request in model_server.requests]
    assert [("mcp__s__pid" in text, "added" in text) for text in sent] == [(False, False)] * 2 + [
        (True, True)
    ] * 2


async def test_a_changed_repository_server_stops_and_waits_for_consent(start, workspace):
    config = write(workspace / ".mcp.json", {"s": entry()})
    session = await start()
    turn = session.submit("Go")
    await session.choose("yes")
    await turn
    pid = ready(session, "s")
    write(config, {"s": entry(tools=["pid"])})
    await until(lambda: session.server("s").state == "needs-consent" and not alive(pid))


async def test_skills_are_followed_as_their_folders_come_and_go(start, workspace):
    session = await start(trust=True)
    for name in ("one", "two"):
        skill = write_skill(workspace / ".agents/skills/deep", name)
        await until(lambda name=name: skill_names(session) == [name])
        skill.write_text("---\nname: renamed\ndescription: Now this.\n---\n")
        await until(lambda: list(session.skill_costs) == ["renamed"])
        shutil.rmtree(workspace / ".agents")
        await until(lambda: skill_names(session) == [])


async def test_the_wait_for_a_slow_server_can_be_skipped(start, model_server, tmp_path):
    write_settings(mcpServers={"slow": entry(wait_for=tmp_path / "go")})
    session = await start()
    turn = session.submit("Go")
    await until(session.skip_wait)
    await turn
    (tmp_path / "go").touch()
    await session.submit("Again")
    assert ["mcp__slow__echo" in json.dumps(request) for request in model_server.requests] == [False, True]


async def test_the_settings_for_skills_apply_once_saved(start, tmp_path):
    write_skill(tmp_path / "elsewhere", "pdf")
    session = await start()
    write_settings(skillsPath=str(tmp_path / "elsewhere"))
    await until(lambda: skill_names(session) == ["pdf"])


async def test_a_catalogue_that_the_window_cuts_is_said_to_be_so(start):
    for n in range(12):
        write_skill(user_skills(), f"skill-{n}", description=f"Handles job {n} with care. " * 20)
    session = await start(context_window=4096)
    await session.submit("Go")
    await session.submit("Again")
    assert session.notices.count("skills is cut") == 1


async def test_a_misspelt_key_is_reported_once_whenever_it_is_saved(start):
    write_settings(them="light")
    session = await start()
    write_settings(them="light", maxStep=3)
    await until(lambda: "maxSteps" in session.notices)
    assert session.notices.count("theme") == 1
