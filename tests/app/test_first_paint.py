"""What the launch leaves until the user can type."""

import subprocess
import sys

SCRIPT = """
import pathlib, sys
import tui.cli.main
from tui.app.launch import GbsApp
from tui.session.options import Options

class Unloaded(GbsApp):
    async def _load(self):
        pass

async def use(pilot):
    await pilot.press("h", "i")
    await pilot.click("Transcript")
    pilot.app.exit(pilot.app.composer.text)

print(Unloaded(Options(pathlib.Path.cwd())).run(headless=True, auto_pilot=use), *sys.modules)
"""


def test_typing_needs_neither_the_session_nor_its_types(workspace):
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=workspace, capture_output=True, text=True)
    typed, *modules = done.stdout.split()
    assert typed == "hi", done.stderr
    late = {"tui.core.messages", "tui.session.workspace", "tui.app.panes.pane", "tui.app.render.markdown"}
    assert not late & set(modules)
