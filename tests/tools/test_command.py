import asyncio
import shutil

import psutil
import pytest

from tests.support.tools import Toolbox
from tests.support.waiting import alive, until
from tui.core.errors import ToolError
from tui.core.events import CallOutput, Notice
from tui.core.messages import Result
from tui.system.app_dirs import results_folder
from tui.tools.truncate import truncate_result


def live(box):
    return "".join(event.text for event in box.events if isinstance(event, CallOutput))


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("basename $PWD; echo err >&2; cat", Result("shop\nerr", exit_code=0)),
        ("true", Result("[exit 0, no output]", exit_code=0)),
        ("echo no; exit 3", Result("no\n[exit 3]", "failed", "exit 3", exit_code=3)),
        (
            r"printf '\033[31m[/tmp/x]\033[0m\r\n\xff'",
            Result("[/tmp/x]\n�\n[� stands for bytes that are not UTF-8.]", exit_code=0),
        ),
    ],
)
async def test_results(box, command, result):
    assert await box.run("run_command", command=command) == result


async def test_sh_serves_where_there_is_no_bash(box, tmp_path, monkeypatch):
    (tmp_path / "sh").symlink_to(shutil.which("sh"))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (await box.run("run_command", command="echo $0")).content == str(tmp_path / "sh")


async def test_output_is_live_and_a_stop_ends_the_tree(box):
    command = "trap '' TERM; (sleep 100 & echo $!); echo $$; wait; sleep 100"
    call = asyncio.create_task(box.run("run_command", command=command))
    await until(lambda: live(box).count("\n") == 2)
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    assert not any(alive(int(pid)) for pid in live(box).split())


async def test_a_timeout_keeps_the_output_and_ends_the_tree(box):
    result = await box.run("run_command", command="sleep 100 & echo $!; wait", timeout=1)
    assert (result.ok, result.summary) == (False, "timed out")
    assert not alive(int(result.content.split()[0]))


async def test_a_background_process_neither_hangs_the_call_nor_loses_its_pipe(box, workspace):
    command = "(until [ -e go ]; do sleep 0.02; done; seq 100000 && touch done; exec sleep 100) & echo $!"
    result = await box.run("run_command", command=command)
    process = psutil.Process(int(result.content.split()[0]))
    try:
        assert result.ok and "Still running" in result.content
        (workspace / "go").touch()
        await until((workspace / "done").exists)
    finally:
        process.kill()


async def test_all_of_a_long_output_is_saved_without_its_escape_codes(box, workspace):
    result = await box.run("run_command", command=r"seq -f $'\e[1m%.0f é\e[0m\r' 600000; exit 3")
    (saved,) = results_folder(workspace).iterdir()
    assert saved.read_text() == "".join(f"{n} é\n" for n in range(1, 600_001)) + "[exit 3]"
    assert result.content.startswith("1 é\n") and result.content.endswith("\n600000 é\n[exit 3]")
    assert "of 600001. For the whole" in result.content and saved.name in result.content
    assert truncate_result(result, box.budget, workspace) == result


async def test_a_flood_keeps_its_ends_and_says_that_this_is_not_the_whole(box, workspace):
    result = await box.run("run_command", command="echo start; yes | head -c 70000000; echo end")
    assert result.content.startswith("start\n") and result.content.endswith("\nend")
    assert "the first 50 MB and last 1 MB (all that was kept of 70 MB)" in result.content
    assert len(live(box)) < 420_000
    (saved,) = results_folder(workspace).iterdir()
    assert b"\n[19,000,010 bytes of output were not kept.]\n" in saved.read_bytes()
    assert (await box.run("read_file", path=str(saved), limit=1)).content.startswith("start\n")


async def test_a_stopped_command_leaves_no_half_saved_output(box, workspace):
    call = asyncio.create_task(box.run("run_command", command="seq 100000; sleep 100"))
    await until(lambda: live(box).endswith("100000\n"))
    assert list(results_folder(workspace).iterdir())
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    assert not list(results_folder(workspace).iterdir())


async def test_a_command_that_cannot_start_says_why(box, workspace):
    with pytest.raises(ToolError, match="too long"):
        await box.run("run_command", command="echo " + "a" * 3_000_000)
    workspace.rmdir()
    with pytest.raises(ToolError, match="shop: No such file"):
        await box.run("run_command", command="ls")


async def test_credentials_are_withheld_and_a_failure_names_them(workspace, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "one")
    monkeypatch.setenv("PASSED_TOKEN", "two")
    box = Toolbox(workspace, pass_env=("PASSED_TOKEN",))
    assert (await box.run("run_command", command="echo $SHOP_TOKEN$PASSED_TOKEN")).content == "two"
    assert not any(isinstance(event, Notice) for event in box.events)
    await box.run("run_command", command="false")
    assert "SHOP_TOKEN" in box.events[-1].text and "PASSED_TOKEN" not in box.events[-1].text


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        (r"a\r\n1%%\r50%%\r100%%\r\r\nb", "a\n100%\nb"),
        (r"1\e[2K\e[1G2\r\e[0m", "2"),
        (r"wait -\b/\b\b done", "wait done"),
        (r"top\na 1\nb 1\n\e[2Aa 2\nb 2\nend", "top\na 2\nb 2\nend"),
        (r"a 1\nb 1\n\e[2A\e[2Ka 2\r\e[2Bend", "a 2\nb 1\nend"),
    ],
)
async def test_output_is_what_a_terminal_would_leave(box, printed, shown):
    assert (await box.run("run_command", command=f"printf '{printed}'")).content == shown


async def test_a_line_redrawn_across_many_reads_is_there_once(box):
    command = r"seq 100000 | tr '\n' '\r'; echo; echo built"
    assert (await box.run("run_command", command=command)).content == "100000\nbuilt"


async def test_no_editor_or_pager_waits(box, monkeypatch):
    for name in ("EDITOR", "KUBE_EDITOR", "MANPAGER"):
        monkeypatch.setenv(name, "sleep 100 #")
    git = "git -c user.name=a -c user.email=a@b -c core.editor='sleep 100 #'"
    command = f"git init -q; {git} commit -qm a --allow-empty; {git} commit -q --amend --allow-empty"
    result = await box.run("run_command", command=f"{command} && echo $KUBE_EDITOR $MANPAGER", timeout=60)
    assert result.content.endswith("true cat")


@pytest.mark.parametrize(
    ("command", "step"),
    [
        ("mkdir a && cd a", "cd a"),
        ("cd .. && pwd", "cd .."),
        ("source /dev/null;\n", "source /dev/null"),
        ("export A=1", "export A=1"),
        ("cd .. && ls", ""),
        ("echo cd a", ""),
    ],
)
async def test_what_will_not_last_is_said_not_to(box, command, step):
    content = (await box.run("run_command", command=command)).content
    assert f"Use: {step} && COMMAND" in content if step else "not last" not in content


@pytest.mark.parametrize(
    ("asked", "taken"), [(1000, 1), (600_000, 600), (7200, 1800), (1e12, 1800), (900, 0)]
)
async def test_a_timeout_has_a_ceiling_and_milliseconds_are_noticed(box, asked, taken):
    result = await box.run("run_command", command="sleep 100" if taken == 1 else "true", timeout=asked)
    assert f"taken as {taken} s" in result.content if taken else "taken" not in result.content
    assert result.ok == (taken != 1)
