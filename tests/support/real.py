"""Real outside programs. `.ci/run` installs them and sets GBS_TEST_REQUIRE, so none may be missing there."""

import contextlib
import os
import shutil
import socket
import subprocess

import psutil
import pytest

from tests.support.waiting import wait_until


def missing(reason):
    if os.environ.get("GBS_TEST_REQUIRE"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    """The absolute path of a program on PATH."""
    return shutil.which(name) or missing(f"{name} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def running(command, environment, log, ready):
    """A server, from when its log says `ready`. It is killed afterwards, with its children."""

    def listening():
        assert process.poll() is None, log.read_text()
        return ready in log.read_text()

    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        wait_until(listening, 60)
        yield
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            root = psutil.Process(process.pid)
            for member in [root, *root.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()
