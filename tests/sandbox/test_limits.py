"""Every limit holds in the real sandbox, and none holds without it."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.sandbox.limits import CHECKS
from tests.support.real import program

NOBODY = 65534


def outcomes(layout, confined, user):
    program("perl")
    if user == "root" and os.getuid():
        pytest.skip("the tests do not run as root")
    # Outside /tmp, which the sandbox replaces, and where an ordinary user can get at it.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        uid = [str(NOBODY)] * (user == "ordinary" and not os.getuid())
        command = [sys.executable, "-m", "tests.sandbox.limits", folder, layout, confined, *uid]
        found = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))
    assert len(found) == len(CHECKS)
    return found


@pytest.mark.slow
@pytest.mark.parametrize("user", ["root", "ordinary"])
@pytest.mark.parametrize("layout", ["folder", "repository", "worktree"])
def test_the_limits_hold_and_only_in_the_sandbox(layout, user):
    assert {name: why for name, why in outcomes(layout, "confined", user).items() if why != "holds"} == {}
    assert [name for name, why in outcomes(layout, "free", user).items() if why == "holds"] == []
