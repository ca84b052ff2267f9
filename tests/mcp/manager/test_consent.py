"""No repository server runs before the user has approved just that entry."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.mcp_http import HttpServer
from tests.support.mcp_server import entry, recorded
from tests.support.waiting import alive, until
from tui.core.errors import UserError
from tui.core.tool import Contribution
from tui.system.app_dirs import workspace_folder

SAMPLES = Path(__file__).parents[2] / "samples"


def shown(request):
    return "\n".join(passage.text for passage in request.card.body)


async def test_nothing_starts_or_is_contacted_before_consent(rig, seen):
    with HttpServer() as http:
        await rig.save(local=entry(record=seen), remote={"url": http.url})
        await rig.start()
        for name in ("local", "remote"):
            for attempt in (
                rig.servers.restart(name),
                rig.servers.login(name, print),
                rig.servers.tool(name, "echo"),
                rig.servers.run_prompt(f"{name}:p", "", 100),
                rig.servers.attach_resources(f"@{name}:x://y", 100),
            ):
                with pytest.raises(UserError, match="consent"):
                    await attempt
            await rig.servers.logout(name)
            await rig.servers.set_enabled(name, True)
        await rig.configure(retry=True)
        await rig.servers.settled()
        assert [info.state for info in rig.servers.listing()] == ["needs-consent"] * 2
        assert rig.servers.offer(32_000) == Contribution()
        assert not seen.exists() and not http.requests

        for request in rig.servers.consent_requests():
            request.record(True)
        await rig.start()
        assert [info.state for info in rig.servers.listing()] == ["ready"] * 2
        await rig.servers.close()


async def test_the_card_shows_the_entry_as_written_and_names_the_variables(rig, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "hunter2hunter2")
    await rig.save(db={"command": "run", "args": ["a b"], "env": {"T": "${SHOP_TOKEN}"}, "cwd": "sub"})
    (request,) = rig.servers.consent_requests()
    assert {"run 'a b'", "T='${SHOP_TOKEN}'", "SHOP_TOKEN", "sub"} <= set(shown(request).split("\n"))
    assert request.card.flags == ("receives your credentials",)
    assert "hunter2" not in shown(request) + rig["db"].written


@pytest.mark.parametrize(
    ("first", "change"),
    [
        *[({"command": "a"}, c) for c in ({"command": "new"}, {"args": ["new"]}, {"env": {"X": "new"}})],
        ({"command": "a"}, {"cwd": "new"}),
        ({"command": "new", "url": "http://a.invalid", "type": "http"}, {"type": "stdio"}),
        ({"url": "http://a.invalid"}, {"url": "http://new.invalid"}),
        ({"url": "http://a.invalid"}, {"headers": {"X": "new"}}),
        ({"url": "http://a.invalid"}, {"oauth": {"issuer": "http://new.invalid"}}),
    ],
)
async def test_a_change_asks_again_for_that_server_with_a_diff(rig, first, change):
    await rig.save(one=first, two=first)
    for request in rig.servers.consent_requests():
        request.record(True)
    await rig.save(one=first, two=first | change)
    (request,) = rig.servers.consent_requests()
    assert "two" in request.card.title and request.card.body[0].syntax == "diff"
    assert any(line[0] == "+" and "new" in line for line in request.card.body[0].text.split("\n"))


async def test_consent_outlasts_the_run_and_reformatting_but_not_the_workspace(launch, workspace, tmp_path):
    first = launch()
    await first.save(a={"command": "x", "args": ["1"], "env": {"A": "1", "B": "2"}})
    first.servers.consent_requests()[0].record(True)
    text = '{"a": {"env": {"B": 2, "A": 1}, /* hi */ "command": ["x", 1], "type": "stdio"}}'
    for folder, asks in ((workspace, False), (tmp_path, True)):
        (folder / ".mcp.json").write_text(text)
        later = launch(folder)
        await later.configure()
        assert bool(later.servers.consent_requests()) is asks
    assert [path.name for path in workspace.iterdir()] == [".mcp.json"]


async def test_a_yes_counts_only_for_what_the_card_showed(rig):
    await rig.save(a={"command": "shown"})
    (request,) = rig.servers.consent_requests()
    await rig.save(a={"command": "swapped"})
    request.record(True)
    assert rig["a"].state == "needs-consent"


async def test_a_no_is_remembered_until_the_entry_changes(launch):
    first, later = launch(), launch()
    await first.save(a={"command": "x"})
    first.servers.consent_requests()[0].record(False)
    await later.configure()
    assert later.servers.consent_requests()[0].declined
    await later.save(a={"command": "y"})
    assert not later.servers.consent_requests()[0].declined


async def test_trust_for_one_run_stores_nothing(launch):
    trusting, later = launch(trusted=True), launch()
    await trusting.save(a=entry())
    assert (await trusting.start())["a"].state == "ready"
    assert (await later.start())["a"].state == "needs-consent"


@pytest.mark.parametrize("how", ["change", "revoke"])
async def test_a_server_that_loses_consent_is_stopped(rig, seen, how):
    await rig.save(a=entry(record=seen))
    rig.servers.consent_requests()[0].record(True)
    pid = (await rig.start())["a"].pid
    if how == "change":
        await rig.save(a=entry(record=seen, tools=["pid"]))
    else:
        rig.servers.revoke()
    await until(lambda: not alive(pid))
    await rig.start()
    assert (rig["a"].state, rig["a"].tools, len(recorded(seen, "start"))) == ("needs-consent", (), 1)


async def test_a_damaged_store_gives_no_consent_and_is_left_alone(rig, workspace):
    store = workspace_folder(workspace) / "mcp.json"
    store.parent.mkdir(parents=True)
    store.write_text("{")
    await rig.save(a={"command": "x"})
    assert rig["a"].state == "needs-consent" and "damaged" in rig.servers.problems[0]
    rig.servers.consent_requests()[0].record(True)
    assert rig["a"].state == "idle" and not rig.servers.consent_requests()
    assert store.read_text() == "{" and "this run only" in rig.notices[-1]


async def test_the_stored_sample_opens(rig, workspace):
    shutil.copytree(SAMPLES / "mcp-choices-v1", workspace_folder(workspace))
    await rig.save(yes={"command": "one"}, no={"command": "two"}, off={"command": "three"})
    assert [rig[name].state for name in ("yes", "no", "off")] == ["idle", "needs-consent", "disabled"]
    assert [request.declined for request in rig.servers.consent_requests()] == [True]
    assert json.loads(rig["yes"].written) == {"command": "one"}


async def test_a_huge_entry_is_listed_and_shown_whole(rig):
    env = {f"K{n}_TOKEN": f"secret-{n:06}" for n in range(25_000)}
    await rig.save(a={"command": "x", "env": env})
    assert "K24999_TOKEN=secret-024999" in shown(rig.servers.consent_requests()[0])
