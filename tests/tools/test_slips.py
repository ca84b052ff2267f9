"""Edits as models really send them: nearly right, cut short, or breaking the file."""

import os
import random
import subprocess
import sys

import pytest

from tests.support.tools import put
from tui.core.errors import ToolError

CODE = "".join(f"def f{n}():\n    return {n}\n\n" for n in range(5))


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (
            "f {\n\tif a {\n\t\tb\n",
            "    if a {\n        b",
            "    if a {\n        c",
            "f {\n\tif a {\n\t\tc\n",
        ),
        ("f {\n\tb()\n}\n", "  b()", "  if a {\n    b()\n  }", "f {\n\tif a {\n\t\tb()\n\t}\n}\n"),
        ("f:\n    a\n    b\n", "a\nb", "a\nif c:\n  b", "f:\n    a\n    if c:\n        b\n"),
        (
            "f:\n    if a:\n        b\n",
            "\tif a:\n\t\tb\n",
            "\tif a:\n\t\tb\nc\n",
            "f:\n    if a:\n        b\nc\n",
        ),
        ("f:\n\tif a:\n\t\tb\n", "if a:\n        b", "if a:\n        b\n    c", "f:\n\tif a:\n\t\tb\n\tc\n"),
        ("if a:\n    b\nc\n", "if a:\nb\nc", "if a:\nB\nc", "if a:\n    B\nc\n"),
        ("a  \n \nb\t\nc\n", "a\n\nb\nc", "a\n\nb\nd", "a  \n \nb\t\nd\n"),
        ("a\nb", "b \n", "c\n", "a\nc"),
        ("a\n\tb\n\tc\n", "  b\n", "", "a\n\tc\n"),
        ("a\n\tb\n", "\n  b", "\n  c", "a\n\tc\n"),
        ('x = f("a")\n', "f('a')", "f('a', 'b')", 'x = f("a", "b")\n'),
        ('x = f("a")\n', "f('a')", "f('say \"b\"')", "x = f('say \"b\"')\n"),
        ("It’s “so”.\n", 'It\'s "so"', 'It\'s "not so"', "It’s “not so”.\n"),
        ('f("a")\n', "f(“a”)", "f(“a”, 'b')", "f(\"a\", 'b')\n"),
        ("Only 10\xa0€ now\n", "10 € now", "12 € now", "Only 12\xa0€ now\n"),
        ("f:\n    a\n", "     1\tf:\n     2\t    a", "     1\tf:\n     2\t    b", "f:\n    b\n"),
        ("f:\n    a\n", "1: f:\n2:     a", "f:\n    b", "f:\n    b\n"),
        ("f:\n    a\n", "a.txt:2:    a", "    b", "f:\n    b\n"),
        ("f:\n    a\n", "f:\\n    a", "f:\\n    b", "f:\n    b\n"),
    ],
)
async def test_a_near_miss_lands_in_the_files_own_style(box, workspace, before, old, new, after, end):
    file = put(workspace / "a.txt", before.replace("\n", end))
    await box.run("edit_file", path="a.txt", old=old, new=new)
    assert file.read_bytes().decode() == after.replace("\n", end)


async def test_any_block_sent_in_another_indentation_lands(box, workspace):
    chance = random.Random(3)

    def written(lines, level, less=0):
        return "\n".join(level * (depth - less) + text for depth, text in lines)

    for _ in range(60):
        lines = [(0, "top")]
        for n in range(10):
            lines.append((chance.randint(1, lines[-1][0] + 1), f"line{n};"))
        start = chance.randrange(1, 9)
        old = lines[start : start + 3]
        new = [*old[:2], (old[1][0] + 1, "added;"), (old[2][0], "changed;")]
        ours, theirs = chance.sample(["\t", "  ", "    "], 2)
        file = put(workspace / "a.txt", written(lines, ours))
        less = chance.randint(0, 1)
        if written(old, theirs, less) in file.read_text():  # an exact match is applied as it stands
            continue
        await box.run(
            "edit_file", path="a.txt", old=written(old, theirs, less), new=written(new, theirs, less)
        )
        assert file.read_text() == written([*lines[:start], *new, *lines[start + 3 :]], ours)


@pytest.mark.parametrize(
    ("before", "old", "message"),
    [
        ("\tx = 1\n\t\tx = 1\n", "  x = 1", r"several places are like it \(lines 1, 2\)"),
        ("\tx = 10\n", "  x = 1", "not found"),
        ("\tmax = 'a'\n", 'x = "a"', "not found"),
        ("\ttotal = price\n", "  total = prize", "not found"),
        ("2: 'a',\n", "1: 'a',", "not found"),
    ],
)
async def test_nothing_is_guessed(box, workspace, before, old, message):
    put(workspace / "a.txt", before)
    with pytest.raises(ToolError, match=message):
        await box.prepare("edit_file", path="a.txt", old=old, new="y")


@pytest.mark.parametrize(
    "comment",
    [
        "# ... rest of the file unchanged ...",
        "// ... existing code ...",
        "/* other functions remain the same */",
        "<!-- rest of the content -->",
        "# (unchanged)",
        "# ...",
        "pass  # same as before",
        "[Rest of the document unchanged]",
        "# Your existing code goes here",
    ],
)
async def test_a_placeholder_never_replaces_code(box, workspace, comment):
    file = put(workspace / "a.txt", CODE)
    await box.run("read_file", path="a.txt")
    short = f"def f0():\n    return 9\n{comment}\n"
    for tool, arguments in (("write_file", {"content": short}), ("edit_file", {"old": CODE, "new": short})):
        with pytest.raises(ToolError, match="take the place of real code"):
            await box.run(tool, path="a.txt", **arguments)
    await box.run("write_file", path="a.txt", content=f"{CODE}{comment}\n")
    await box.run("write_file", path="a.txt", content=short)
    assert file.read_text() == short


@pytest.mark.parametrize(
    "line", ["# Return the list unchanged if it is empty", "f(...rest)", "...rest,", "[a, ...rest]", "..."]
)
async def test_ordinary_lines_are_no_placeholders(box, workspace, line):
    put(workspace / "a.txt", CODE)
    assert (await box.run("edit_file", path="a.txt", old="return 1", new=line)).ok


@pytest.mark.parametrize(
    ("name", "sent", "written", "remark"),
    [
        ("a.py", r"if 1:\n\tprint('a\n')\n", "if 1:\n\tprint('a\\n')\n", "taken as a line break"),
        ("a.py", r"import os\nprint(\"a\\n\")\n", 'import os\nprint("a\\n")\n', "taken as a line break"),
        ("a.sh", r"#!/bin/sh\necho a\necho b\n", "#!/bin/sh\necho a\necho b\n", "taken as a line break"),
        ("a.tex", r"\noindent a\newpage", None, "send real ones"),
        ("a.json", r'{"a": "1\n2\n3"}', None, ""),
        ("a.py", r"print('1\n2\n')", None, ""),
    ],
)
async def test_a_program_sent_as_one_line(box, workspace, name, sent, written, remark):
    result = await box.run("write_file", path=name, content=sent)
    assert (workspace / name).read_text() == (written or sent)
    assert remark in result.content and ("\\n" in result.content) == bool(remark)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "x = 1\ny = [7]\n"),
        ("a.json", '{"x":\n[7]}'),
        ("a.ipynb", '{"x":\n[7]}'),
        ("tsconfig.json", '{ // why\n"x": [7],}'),
        ("a.toml", "x = 1\ny = [7]\n"),
        ("a.yml", "x: !Ref a\ny: [7]\n"),
        ("a.sh", "x=1\ny=(7)\n"),
        ("a.c", "int x;\nint y[7];\n"),
        ("a.cpp", "int x;\nint y[7];\n"),
        ("a.cs", "class A {\nint y = f(7);\n}\n"),
        ("a.go", "package a\nvar y = f(7)"),
        ("A.java", "class A {\nint y = f(7);\n}\n"),
        ("a.js", "let x;\nlet y = [7];\n"),
        ("a.php", "<?php\n$y = [7];\n"),
        ("a.rb", "x = 1\ny = [7]\n"),
        ("a.rs", "fn a() {\nf(7);\n}\n"),
        ("a.ts", "let x: number;\nlet y = [7];\n"),
        ("a.tsx", "let x = <a />;\nlet y = [7];\n"),
    ],
)
async def test_an_edit_that_breaks_a_file_is_told_where(box, workspace, name, text):
    assert "syntax" not in (await box.run("write_file", path=name, content=text)).content
    put(workspace / name, "\ufeff" + text.replace("\n", "\r\n"))
    broken = await box.run("edit_file", path=name, old="7", new="7 ) }")
    assert broken.ok and "syntax error at line 2" in broken.content and "7 ) }" in broken.content
    assert "syntax" not in (await box.run("edit_file", path=name, old="7", new="8")).content
    anew = await box.run("write_file", path=f"new/{name}", content=text.replace("7", "7 ) }"))
    assert "syntax error at line 2" in anew.content


def test_the_compilers_warnings_stay_off_the_screen():
    code = "from tui.tools.files.syntax import first_error; print(first_error('a.py', 'x = 1 is 1'))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("None\n", "")


async def test_a_syntax_error_does_not_quote_a_credential_file(box, workspace):
    put(workspace / "secrets.json", '{"a": 1, "key": "hunter2"}')
    result = await box.run("edit_file", path="secrets.json", old="1,", new="1")
    assert "syntax error" in result.content and "hunter2" not in result.content


@pytest.mark.parametrize(
    ("stored", "written"),
    [("api说明.md", "api 说明.md"), ("at 9\u202fAM", "at 9 AM"), ("my notes", "mynotes"), ("a", " a ")],
)
async def test_a_path_that_differs_in_its_spaces_means_the_file(box, workspace, stored, written):
    file = put(workspace / stored, "old")
    await box.run("edit_file", path=written, old="old", new="new")
    assert (file.read_text(), os.listdir(workspace)) == ("new", [stored])


async def test_a_path_like_two_files_means_neither(box, workspace):
    for name in ("a bc", "ab c"):
        put(workspace / name, name)
    assert (await box.run("read_file", path="ab c")).content == "ab c"
    with pytest.raises(ToolError, match="does not exist"):
        await box.run("read_file", path="abc")


async def test_a_missing_path_is_pointed_to_its_namesake(box, workspace):
    for name in ("shop/models/booking.py", "build/booking.py"):
        put(workspace / name)
    put(workspace / ".gitignore", "build/")
    with pytest.raises(ToolError, match=r"Did you mean shop/models/booking\.py\?"):
        await box.run("read_file", path="./src/Booking.py")
