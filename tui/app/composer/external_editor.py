"""Handing the draft to the user's own editor."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from tui.core.errors import UserError
from tui.system.files import read_text


def editor_command() -> list[str]:
    """Raises UserError."""
    written = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ""
    written = written.strip() or next(filter(shutil.which, ("nano", "vi", "notepad")), "")
    if not written:
        raise UserError("No editor was found. Set EDITOR to your editor's command.")
    try:
        command = [written] if shutil.which(written) else shlex.split(written, posix=os.name != "nt")
    except ValueError:
        command = [written]
    if not shutil.which(command[0]):
        raise UserError(f"The editor {command[0]} was not found. Set VISUAL or EDITOR to one that exists.")
    return command


def edit(command: list[str], draft: str) -> str:
    """Blocks until the editor ends. Raises UserError."""
    try:
        with tempfile.TemporaryDirectory(prefix="gbs-tui-") as folder:
            path = Path(folder, "message.md")
            path.write_text(draft, encoding="utf-8")
            if code := subprocess.run([*command, path], check=False).returncode:
                raise UserError(f"{command[0]} ended with exit code {code}, so the draft is as it was.")
            return read_text(path, 20_000_000).rstrip("\n")
    except OSError as error:
        raise UserError(
            f"Could not edit with {command[0]}: {error.strerror}. The draft is as it was."
        ) from None
