"""Commands in the background, and their end with gbs-tui."""

import contextlib
import socket
import sys
import urllib.request

import pytest

from tests.support.model_server import call, say
from tests.support.real import free_port
from tests.support.tools import put
from tests.support.waiting import alive, descendants, until, wait_until


def run(command, **arguments):
    return call("run_command", command=command, **arguments)


def browse(port):
    with contextlib.suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/page") as page:
        return page.read().decode()
    return None


def is_free(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


async def test_a_server_started_as_a_job_is_reached_read_and_stopped(
    start, model_server, workspace, monkeypatch
):
    monkeypatch.setattr("tui.tools.shell.run_command._START_SECONDS", 60)  # the call waits for its first line
    put(workspace / "page", "served")
    session, port = await start(mode="auto"), free_port()
    fetch = f"import urllib.request as u; print(u.urlopen('http://127.0.0.1:{port}/page').read())"
    model_server.script(
        run(f"{sys.executable} -um http.server -b 127.0.0.1 {port}", background=True),
        run(f'{sys.executable} -c "{fetch}"'),
        call("job", id=1),
        call("write_file", path="AGENTS.md", content="approved"),
        call("job", id=1, stop=True),
        call("job", id=2),
        say("ok"),
    )
    turn = session.submit("go")
    await session.cards()
    await until(lambda: browse(port) == "served")
    await session.choose("yes")
    await turn
    started, fetched, log, _, stopped, unknown = (result.content for result in session.results)
    assert "Serving HTTP" in started and "job 1" in started and "served" in fetched
    assert "GET /page" in log and "Serving" not in log
    assert "has ended: stopped" in stopped and "There is no job 2" in unknown
    (job,) = session.workspace.jobs.all
    assert "GET /page" in job.log and not await job.command.lingering()
    assert (workspace / "AGENTS.md").exists()
    await until(lambda: is_free(port))


async def test_a_moved_command_and_a_lingering_one_report_their_end(start, model_server, workspace):
    session = await start(mode="auto")
    jobs, wait = session.workspace.jobs, "until [ -e go ]; do sleep 0.02; done"
    model_server.script(
        run(f"{wait}; yes | head -c 3000000; touch ~/a; exit 3"), run(f"({wait}; touch .envrc) &"), say("ok")
    )
    turn = session.submit("go")
    await until(jobs.send_to_background)
    await turn
    assert [f"job {n}" in result.content for n, result in enumerate(session.results, 1)] == [True, True]
    put(workspace / "go")
    await until(lambda: all(job.outcome for job in jobs.all))
    assert len(jobs.all[0].log) < 300_000 and not (workspace / ".envrc").exists()
    model_server.script(say("ok"))
    await session.submit("and?")
    told = model_server.requests[-1]["messages"][-1]["content"]
    assert "has ended: exit 3. The sandbox may" in told and "put back: .envrc" in told


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["auto", "full-auto"])
@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_everything_ends_with_gbs_tui(gbs, model_server, mode, ending):
    # seq fills its pipe, which gbs-tui reads only once its watchdog knows of the command.
    model_server.script(
        run("echo up; setsid sleep 301 & sleep 302", background=True), run("seq 200000; sleep 303")
    )
    with gbs.start("-p", "go", "--mode", mode) as process:
        wait_until(lambda: len(descendants(lambda child: child.name() == "sleep", process.pid)) == 3)
        children = descendants(lambda _: True, process.pid)
        getattr(process, ending)()
        wait_until(lambda: not any(alive(child.pid) for child in children))
