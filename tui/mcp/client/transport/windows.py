"""The command line for a program on Windows, where a `.cmd` or `.bat` shim can only run in cmd.exe."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from tui.mcp.types import ServerError

LINE_VARIABLE = "GBS_SHIM_COMMAND"
_PROGRAMS = (".com", ".exe")
_SHIMS = (".bat", ".cmd")


def windows_command(
    command: str, args: Sequence[str], env: Mapping[str, str], cwd: Path
) -> tuple[list[str], dict[str, str]]:
    """The arguments to start, and variables to add to their environment."""
    variables = {name.upper(): value for name, value in env.items()}
    program = _find(command, variables.get("PATH", ""), cwd)
    if program.suffix.lower() not in _SHIMS:
        return [str(program), *args], {}
    # cmd.exe expands the variable once, so a % in it stays a %, and Python's own quoting never touches it.
    line = " ".join(_quote(word) for word in (str(program), *args))
    shell = variables.get("COMSPEC") or variables.get("SYSTEMROOT", r"C:\Windows") + r"\System32\cmd.exe"
    return [shell, "/d", "/v:off", "/c", f"%{LINE_VARIABLE}%"], {LINE_VARIABLE: line}


def _find(command: str, path: str, cwd: Path) -> Path:
    """A bare name is looked for on PATH alone: Windows would try the current folder, a repository, first."""
    bare = not re.search(r"[\\/]", command)
    folders = [cwd / entry.strip('"') for entry in path.split(";") if entry] if bare else [cwd]
    suffixes = ("",) if command.lower().endswith(_PROGRAMS + _SHIMS) else _PROGRAMS + _SHIMS
    for folder in folders:
        for suffix in suffixes:
            if (candidate := folder / (command + suffix)).is_file():
                return candidate
    raise FileNotFoundError(command)


def _quote(word: str) -> str:
    if re.search("[\r\n]", word):
        raise ServerError("A .cmd or .bat file cannot take an argument with a line break. Pass it in env.")
    # A doubled quote, unlike \", keeps cmd.exe inside the quotes, where & | < > ^ mean nothing.
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""') + '"'
