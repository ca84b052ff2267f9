import asyncio
import os
import subprocess
import sys

import pytest

from tests.support.waiting import alive, until
from tui.system.processes import ProcessTree
from tui.system.ripgrep import ripgrep

SLEEPER = "import os, time; {}; print(os.getpid(), flush=True); time.sleep(100)"


def start(script):
    tree = ProcessTree()
    process = subprocess.Popen(
        ["sh", "-c", script], env=os.environ | tree.marker, stdout=subprocess.PIPE, start_new_session=True
    )
    tree.adopt(process.pid)
    return tree, process


@pytest.mark.parametrize(
    ("wrapper", "escape"),
    [("({} &)", "os.setsid()"), ("(env -i {} &)", "os.setpgid(0, 0)"), ("env -i {} & wait", "os.setsid()")],
    ids=["only the marker is left", "only the session", "only the parent"],
)
async def test_a_member_that_slips_away_is_ended_and_a_bystander_is_not(wrapper, escape):
    other, bystander = start("exec sleep 100")
    tree, process = start(wrapper.format(f"'{sys.executable}' -c '{SLEEPER.format(escape)}'"))
    with process, bystander:
        pid = int(process.stdout.readline())
        await tree.end()
        survived = alive(bystander.pid)
        await other.end()
    assert survived
    assert not alive(pid)


async def test_grace_lets_a_process_clean_up():
    tree, process = start("trap 'echo bye; exit' TERM; echo up; while :; do sleep 1 & wait; done")
    with process:
        process.stdout.readline()
        await tree.end(grace=30)
        assert process.stdout.read() == b"bye\n"


async def test_a_cancelled_end_still_kills(tmp_path):
    tree, process = start(f"trap ': > {tmp_path}/asked' TERM; echo up; while :; do sleep 1 & wait; done")
    with process:
        process.stdout.readline()
        ending = asyncio.create_task(tree.end(grace=1000))
        await until((tmp_path / "asked").exists)
        ending.cancel()
        with pytest.raises(asyncio.CancelledError):
            await ending
        assert not alive(process.pid)


def test_no_tree_outlives_the_interpreter():
    program = (
        "import os, subprocess; from tui.system.processes import ProcessTree; t = ProcessTree(); "
        "p = subprocess.Popen(['sleep', '100'], env=os.environ | t.marker, start_new_session=True, "
        "stdout=subprocess.DEVNULL); t.adopt(p.pid); print(p.pid)"
    )
    assert not alive(int(subprocess.check_output([sys.executable, "-c", program])))


def test_ripgrep_is_found_without_path(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert subprocess.check_output([ripgrep.__wrapped__(), "--version"]).startswith(b"ripgrep")
