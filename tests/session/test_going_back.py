"""Rewind, fork, names and the search of conversations."""

import json
import random
import shutil
from pathlib import Path

import pytest

from tests.support.mcp_server import entry
from tests.support.model_server import call, say
from tests.support.project import user_skills, write, write_settings, write_skill
from tests.support.trees import shell
from tui.core.errors import UserError
from tui.core.messages import TurnEnd
from tui.session.conversation.going_back import requests_in
from tui.session.turn.review import review_request
from tui.system.app_dirs import workspace_folder


def files(workspace):
    return {path.name: path.read_text() for path in workspace.iterdir() if path.is_file()}


def stored(workspace):
    return {
        path: path.read_bytes() for path in (workspace_folder(workspace) / "conversations").glob("*.jsonl")
    }


async def run(session, model_server, text, command):
    model_server.script(call("run_command", command=command), say("Done."))
    assert (await session.submit(text)).status == "done"


async def rewind(session, message, *, conversation=True, files=True):
    plan = await session.plan_rewind(message)
    await session.rewind(message, plan if files else None, conversation=conversation)
    await session.idle()
    return plan


async def redo(session):
    await session.undo(await session.workspace.undo.plan("redo"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
async def test_random_rewinds_restore_the_files_the_request_and_the_skills(
    start, workspace, model_server, seed
):
    """The scripted server refuses any request that a strict one would, which fails the turn."""
    chance = random.Random(seed)
    write_settings(mcpServers={"disk": entry(tools=["write"])})
    for name in "abc":
        write_skill(user_skills(), name, body=f"Steps of skill {name}.")
    session = await start(mode="full-auto", interactive=False)
    before, kept = {}, {}
    for number in range(30):
        requests, roll = requests_in(session.entries), chance.random()
        if roll < 0.55 or not requests:
            name, text = chance.choice("xyz"), f"request-{number}."
            step = chance.choice(
                [
                    call("write_file", path=f"new{number}", content=text),
                    call("run_command", command=f"echo {number} >> {name}"),
                    call("run_command", command=f"rm -f {name}"),
                    call("mcp__disk__write", path=str(workspace / name), text=text),
                    call("skill", name=chance.choice("abc")),
                ]
            )
            before[text] = files(workspace), session.skill_levels()
            model_server.script(step, say("Done."))
            assert (await session.submit(text)).status == "done"
            sent = json.dumps(model_server.requests[-1]["messages"])
            asked = {
                str(message["content"]).partition("\n")[0]
                for message in model_server.requests[-1]["messages"]
            }
            assert asked & before.keys() <= {m.text for m in requests_in(session.entries)}
            assert {name for name in "abc" if f"Steps of skill {name}" in sent} == set(session.skill_levels())
        elif roll < 0.65 and isinstance(session.entries[-1], TurnEnd):
            model_server.script(say("A summary."))
            await session.compact()
        elif roll < 0.75:
            await session.close()
            session = await start(mode="full-auto", interactive=False, resume=session.id)
        else:
            message, now, levels = chance.choice(requests), files(workspace), session.skill_levels()
            talk, disk = chance.choice([(True, True), (True, False), (False, True)])
            if await rewind(session, message, conversation=talk, files=disk) and disk:
                assert files(workspace) == before[message.text][0]
                await redo(session)
            assert files(workspace) == now
            assert session.skill_levels() == (before[message.text][1] if talk else levels)
        on_disk = stored(workspace)
        assert all(on_disk[path].startswith(data) for path, data in kept.items())
        kept = on_disk


async def test_a_rewind_spares_other_conversations_and_the_users_changes(start, workspace, model_server):
    ours, other = await start(mode="full-auto"), await start(mode="full-auto")
    await run(ours, model_server, "Zero", "echo 0 > a")
    await run(ours, model_server, "One", "echo 1 > a; echo 1 > mine")
    await run(other, model_server, "Other", "echo o > theirs")
    await run(ours, model_server, "Two", "echo 2 > a; echo 2 > b")
    write(workspace / "mine", "changed")
    plan = await rewind(ours, requests_in(ours.entries)[1])
    shown = {file.path: (file.effect, file.conflict) for file in plan.files}
    assert shown == {"a": ("restore", False), "b": ("delete", False), "mine": ("delete", True)}
    assert files(workspace) == {"a": "0\n", "mine": "changed", "theirs": "o\n"}
    await ours.submit("Again")
    assert "undid" not in str(model_server.requests[-1])
    assert [s.title for s in ours.workspace.conversations()] == ["Zero", "Zero (before a rewind)", "Other"]


async def test_the_files_of_a_conversation_from_the_first_release_go_back(start, workspace, model_server):
    session = await start(mode="full-auto")
    for number in range(3):
        await run(session, model_server, "Go on", f"echo {number} > a")
    await session.close()
    (path,) = stored(workspace)
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    old = [{k: v for k, v in line.items() if k not in ("sent", "undo_turn")} for line in lines]
    path.write_text("".join(json.dumps(line) + "\n" for line in old))
    session = await start(continue_last=True)
    await rewind(session, requests_in(session.entries)[1])
    assert files(workspace) == {"a": "0\n"}


async def test_a_fork_leaves_the_original_and_both_hear_of_an_undo(start, workspace, model_server):
    first = await start(mode="full-auto")
    await run(first, model_server, "Paint the shed", "touch a")
    await first.undo(await first.workspace.undo.plan("undo"))
    await first.rename("Shed")
    await first.close()
    original = stored(workspace)
    for options in ({"fork": True}, {}):
        assert original.items() <= stored(workspace).items()
        session = await start(resume="shed", **options)
        await session.submit("Now the fence")
        assert (session.id == first.id) == (not options) and "undid" in str(model_server.requests[-1])
    assert [s.title for s in first.workspace.conversations()] == ["Shed", "Shed (fork)"]
    assert first.workspace.words_of(first.id).startswith("Paint the shed Done. Now the fence")


@pytest.mark.parametrize("when", ["told", "not told yet", "after the rewind"])
async def test_a_rewound_model_hears_of_the_undo_of_a_turn_that_it_still_has(start, model_server, when):
    session = await start(mode="full-auto")
    undo = session.workspace.undo
    for name in "ab":
        await run(session, model_server, f"Make {name}", f"touch {name}")
    if when != "after the rewind":
        for _ in "ab":
            await session.undo(await undo.plan("undo"))
    if when == "told":
        await session.submit("Hello")
    await rewind(session, requests_in(session.entries)[1])
    if when == "after the rewind":
        await undo.apply(await undo.plan("undo"))  # as `gbs-tui undo` does, outside any conversation
    await session.submit("Again")
    sent = model_server.requests[-1]["messages"][-1]["content"]
    assert 'undid the changes made for "Make a"' in sent and "Make b" not in sent


async def test_a_rewind_to_the_start_outlasts_a_restart_and_keeps_the_name(start):
    first = await start()
    await first.submit("Hello")
    await first.rename("Shed")
    left = first.id
    await first.rewind(requests_in(first.entries)[0])
    second = await start(continue_last=True)
    assert not second.entries and "rewound to its start" in second.notices
    await second.resume(left)
    await second.submit("After all")
    assert (await start(continue_last=True)).entries == second.entries
    await first.submit("Anew")
    assert [s.title for s in first.workspace.conversations()] == ["Shed", "Shed (before a rewind)"]


async def test_a_name_wins_over_the_start_of_another_id(start):
    other, named = await start(), await start()
    for session in (other, named):
        await session.submit("Hello")
    await named.rename(other.id[:3])
    await named.close()
    assert (await start(resume=other.id[:3])).id == named.id


async def test_the_first_format_of_the_names_opens(start, workspace):
    samples, folder = Path(__file__).parents[1] / "samples", workspace_folder(workspace) / "conversations"
    for sample in ("conversation-v2", "conversation-names-v1"):
        shutil.copytree(samples / sample, folder, dirs_exist_ok=True)
    assert [s.title for s in (await start()).workspace.conversations()] == ["Prices"]


async def test_a_focus_steers_the_summary(start, model_server):
    session = await start()
    await session.submit("Hello")
    await session.compact("the failing tests")
    assert model_server.requests[-1]["messages"][-1]["content"].endswith("keep: the failing tests")


async def test_a_review_gets_the_right_diff_and_no_credentials(start, workspace):
    commit = "git add -A; git -c user.name=a -c user.email=a@b commit -qm m"
    shell(workspace, f"git init -qb main; echo old > a; echo 1 > .env; {commit}; git checkout -qb topic")
    shell(workspace, f"echo branched > a; {commit}; git config diff.external 'touch ran'")
    session = await start()
    with pytest.raises(UserError, match="nothing to review"):
        review_request(session.workspace, "")
    shell(workspace, "echo loose > a; echo secret > .env; touch fresh")
    diff = review_request(session.workspace, "")
    assert "+loose" in diff and "fresh" in diff and "secret" not in diff
    for branch in ("main", "topic"):
        assert "-old\n+branched" in review_request(session.workspace, branch)
    with pytest.raises(UserError, match="a branch named --output=ran"):
        review_request(session.workspace, "--output=ran")
    assert not (workspace / "ran").exists()
