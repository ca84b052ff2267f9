"""What reaches the model server, through the whole session."""

import json

import pytest

from tests.support.model_server import call, say
from tests.support.project import write, write_skill
from tests.support.skill_files import link


@pytest.mark.parametrize("mode", ["plan", "ask", "auto-edit", "full-auto"])
def test_no_mode_sends_a_repositorys_instructions_unasked(mode, gbs, model_server, workspace, project):
    write_skill(project, "review", description="Zebra one.")
    write(workspace / "AGENTS.md", "Zebra two.")
    model_server.script(say("Done."))
    assert "--trust" in gbs("-p", "Hello", "--mode", mode).stderr
    sent = json.dumps(model_server.requests).lower()
    assert "zebra" not in sent
    assert "skill" not in sent


def test_a_link_out_needs_the_trust_command_and_not_just_the_flag(gbs, model_server, workspace, project):
    target = write_skill(workspace.parent / "far", "linked", description="Zebra.").parent
    link(project / "linked", target)
    write_skill(project, "plain", description="Giraffe.")
    model_server.script(say("Done."), say("Done."))
    assert "gbs-tui trust" in gbs("-p", "Hello", "--trust").stderr
    assert str(target) in gbs("trust", "--yes").stdout
    gbs("-p", "Hello")
    before, after = map(json.dumps, model_server.requests)
    assert ("Giraffe" in before, "Zebra" in before, "Zebra" in after) == (True, False, True)


async def test_a_manual_skill_is_in_no_request_until_the_user_runs_it(start, model_server, mine):
    for number in range(13):
        write_skill(mine, f"other-{number}")
    write_skill(
        mine,
        "zebra",
        description="Ship the release.",
        body="Stripes.",
        front="disable-model-invocation: true\n",
    )
    session = await start()
    model_server.script(call("skill", query="ship the release"), say("None."), say("Shipped."))
    await session.submit("Ship the release")
    assert "zebra" not in json.dumps(model_server.requests)
    await session.submit("/skill:zebra")
    assert "Stripes." in model_server.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("way", ["flag", "mention", "read"])
async def test_each_way_of_opening_a_file_brings_its_hint(way, start, model_server, workspace, mine):
    write_skill(mine, "python", front="autoAttach: '**/*.py'\n")
    write(workspace / "src/a.py", "pass")
    session = await start(file="src/a.py" if way == "flag" else None)
    if way == "read":
        model_server.script(call("read_file", path="src/a.py"), say("Read."))
        await session.submit("Look around")
    await session.submit("Mend @src/a.py" if way == "mention" else "Mend it")
    assert "Skills for src/a.py: python" in model_server.requests[-1]["messages"][-1]["content"]


async def test_the_levels_are_those_of_the_next_request(start, model_server, mine):
    write_skill(mine, "pdf", "Stripes.")
    session = await start()

    async def shown_and_sent():
        shown = sum(level.pages_loaded for level in session.skill_levels().values())
        await session.submit("Go on")
        return shown, json.dumps(model_server.requests[-1]).count("Stripes.")

    for _ in range(2):
        model_server.script(call("skill", name="pdf"), say("Loaded."))
        await session.submit("Load it")
        assert await shown_and_sent() == (1, 1)
    first = session.id
    session.new_conversation()
    assert await shown_and_sent() == (0, 0)
    await session.resume(first)
    assert await shown_and_sent() == (1, 1)


async def test_a_subagent_loads_for_itself_and_gets_no_catalogue(start, model_server, mine):
    write_skill(mine, "pdf", "Stripes.", "Zebra.")
    session = await start()
    load, task = call("skill", name="pdf"), call("task", kind="explore", prompt="Look")
    model_server.script(load, task, load, say("Report."), say("Done."))
    await session.submit("Go")
    subagent = json.dumps(model_server.requests[3])
    assert ("Zebra." in subagent, "Stripes." in subagent) == (False, True)


async def test_a_credential_among_the_resources_asks(start, model_server, mine):
    write(write_skill(mine, "deploy").parent / ".env", "KEY=zebra")
    session = await start()
    model_server.script(call("skill", name="deploy", resource=".env"), say("Denied."))
    turn = session.submit("Deploy")
    await session.choose("no")
    await turn
    assert "zebra" not in json.dumps(model_server.requests)


async def test_a_thousand_skills_add_at_most_100_real_tokens_to_twelve(
    start, model_server, tokenizer_file, mine
):
    model_server.use_tokenizer(tokenizer_file)
    for numbers in (range(12), range(12, 1000)):
        for number in numbers:
            write_skill(
                mine, f"task-{number:04}", description=f"Formats the report of department {number} for print."
            )
        model_server.script(say("Done."))
        await (await start()).submit("Format the report of department 512 for print")
    few, many = map(model_server.count, model_server.requests)
    assert 0 < many - few <= 100
