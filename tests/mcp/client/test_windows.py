"""The command line built for Windows. These tests run anywhere, and start nothing."""

import pytest

from tui.mcp.client.transport.windows import LINE_VARIABLE, windows_command
from tui.mcp.types import ServerError


@pytest.fixture
def programs(tmp_path):
    folder = tmp_path / "Program Files"
    folder.mkdir()
    for name in ("npx", "npx.cmd", "uvx.exe", "uvx.cmd", "old.bat"):
        (folder / name).touch()
    return folder


@pytest.fixture
def build(programs, workspace):
    env = {"Path": f'missing;"{programs}";', "ComSpec": r"C:\Windows\cmd.exe"}
    return lambda command, *args: windows_command(command, args, env, workspace)


def test_a_real_program_starts_directly(build, programs):
    assert build("uvx", "a&b") == ([str(programs / "uvx.exe"), "a&b"], {})


@pytest.mark.parametrize(
    ("command", "file"), [("npx", "npx.cmd"), ("npx.cmd", "npx.cmd"), ("old", "old.bat")]
)
def test_a_shim_runs_in_cmd(build, programs, command, file):
    argv, env = build(command, "-y")
    assert argv == [r"C:\Windows\cmd.exe", "/d", "/v:off", "/c", f"%{LINE_VARIABLE}%"]
    assert env == {LINE_VARIABLE: f'"{programs / file}" "-y"'}


@pytest.mark.parametrize(
    ("argument", "quoted"),
    [
        ("", '""'),
        ("a & b | c > d ^", '"a & b | c > d ^"'),
        ('" & calc & "', '""" & calc & """'),
        ("%PATH% !PATH!", '"%PATH% !PATH!"'),
        ("C:\\my dir\\", '"C:\\my dir\\\\"'),
        ('a\\"b', '"a\\\\""b"'),
    ],
)
def test_an_argument_stays_inside_its_quotes(build, programs, argument, quoted):
    assert build("npx", argument)[1][LINE_VARIABLE] == f'"{programs / "npx.cmd"}" {quoted}'


def test_a_line_break_is_refused(build):
    with pytest.raises(ServerError, match="line break"):
        build("npx", "a\ncalc")


def test_a_repository_cannot_shadow_a_program(build, programs, workspace):
    for name in ("uvx.exe", "local.exe"):
        (workspace / name).touch()
    assert build("uvx")[0] == [str(programs / "uvx.exe")]
    assert build("./local")[0] == [str(workspace / "local.exe")]
    with pytest.raises(FileNotFoundError):
        build("local")
