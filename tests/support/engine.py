"""The built-in engine's two builds, and its processes."""

import pytest

from tests.support.real import missing, program
from tests.support.waiting import descendants
from tui.model.engine import builds


@pytest.fixture(params=["wheel", "llama-server"])
def engine(request, workspace):
    """Each value of the setting `engine`, with the build that it leads to installed."""
    if request.param == "llama-server":
        return program("llama-server") and "auto"
    return "wheel" if builds.at_hand(workspace, only_wheel=True) else missing("xllamacpp is not installed")


def engines(parent=None):
    return descendants(lambda process: "--api-key-file" in process.cmdline(), parent)
