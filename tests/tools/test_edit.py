import codecs
import os
import random
import subprocess

import pytest

from tests.support.real import program
from tests.support.tools import put, text_of
from tui.core.errors import ToolError
from tui.text.diff import unified

TEXT = "café\nprice = 1\nnaïve\n"
FORMS = {
    "LF": lambda text: text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "Latin-1": lambda text: text.encode("latin-1"),
    "Latin-1 CRLF": lambda text: text.replace("\n", "\r\n").encode("latin-1"),
    "UTF-16": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "stray bytes": lambda text: b"\x81\xfe\n" + text.encode() + b"\xc3",
    "no last line end": lambda text: text.encode()[:-1],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("old", "new"),
    [("= 1", "= 2"), ("café\nprice = 1\n", "a café\nprice = 1\ntea\n"), ("café\n", ""), ("caf", "th")],
)
async def test_an_edit_changes_its_bytes_and_no_others(box, workspace, form, old, new):
    file = put(workspace / "a.txt", FORMS[form](TEXT))
    await box.run("edit_file", path="a.txt", old=old, new=new)
    assert file.read_bytes() == FORMS[form](TEXT.replace(old, new))


async def test_any_one_line_of_a_file_with_mixed_line_ends(box, workspace):
    rng = random.Random(5)
    for _ in range(40):
        lines = [
            b"<%d>" % n + rng.choice([b"", b"\xe9", b"\r."]) + rng.choice([b"\n", b"\r\n"]) for n in range(6)
        ]
        file = put(workspace / "a.txt", b"".join(lines))
        seen = await text_of(box, "a.txt")
        n = rng.randrange(6)
        await box.run("edit_file", path="a.txt", old=seen, new=seen.replace(f"<{n}>", "new"))
        assert file.read_bytes() == b"".join(lines).replace(b"<%d>" % n, b"new")


@pytest.mark.parametrize(
    ("content", "old", "new", "message"),
    [
        ("a\nx\nx\n", "x", "y", r"2 times in a.txt \(lines 2, 3\)"),
        ("aaa", "aa", "b", "2 times"),
        ("a  = 1\n", "a = 1", "x", r"spacing differs.*line 1:\na  = 1"),
        ("total = price\n", "total = 0", "total = price", "already holds new"),
        ("one\ntotal = price * 2\n", "total = price * 3", "x", r"line 2:\ntotal = price \* 2"),
        ("one\n", "zzzzzz", "x", "Nothing there is like it"),
        ("one\n", "", "x", "old is empty"),
        ("one\n", "one", "one", "the same"),
        (b"caf\xe9", "caf", "茶", "not UTF-8"),
        (codecs.BOM_UTF16_LE + b"a\0b", "a", "cd", "byte-order mark"),
        (b"a\0b", "a", "c", "binary"),
    ],
)
async def test_a_bad_edit_says_what_to_do(box, workspace, content, old, new, message):
    put(workspace / "a.txt", content)
    with pytest.raises(ToolError, match=message):
        await box.prepare("edit_file", path="a.txt", old=old, new=new)


async def test_all_replaces_every_match(box, workspace):
    file = put(workspace / "a.txt", "x\r\ny\r\nx\n")
    result = await box.run("edit_file", path="a.txt", old="x", new="a\nb", all="true")
    assert file.read_bytes() == b"a\r\nb\r\ny\r\na\nb\n"
    assert (result.summary, result.files) == ("+4 −2", ("a.txt",))


async def test_edits_of_one_file_wait_together_and_depend_on_each_other(box, workspace):
    planned = {}
    first = await box.prepare("write_file", planned, path="new/a.txt", content="one\n")
    second = await box.prepare("edit_file", planned, path="new/a.txt", old="one", new="two")
    assert not (workspace / "new").exists()
    with pytest.raises(ToolError, match="nothing was written"):
        await second.run()
    await first.run()
    await second.run()
    assert (workspace / "new/a.txt").read_text() == "two\n"


@pytest.mark.parametrize("existed", [True, False])
async def test_a_file_saved_since_the_diff_is_left_alone(box, workspace, existed):
    if existed:
        put(workspace / "a.txt", "old")
        await box.run("read_file", path="a.txt")
    action = await box.prepare("write_file", path="a.txt", content="the agent's")
    file = put(workspace / "a.txt", "the user's")
    with pytest.raises(ToolError, match="nothing was written"):
        await action.run()
    assert file.read_text() == "the user's"


async def test_a_link_made_since_approval_is_not_followed(box, workspace):
    write = await box.prepare("write_file", path="sub/a.txt", content="x")
    reads = [await box.prepare("read_file", path="sub"), await box.prepare("grep", pattern="x", path="sub")]
    (workspace / "sub").symlink_to(workspace.parent)
    for action in (write, *reads):
        with pytest.raises(ToolError, match="leads to another file"):
            await action.run()
    assert not (workspace.parent / "a.txt").exists()


@pytest.mark.parametrize(
    "path", ["../x", "a/../../x", "{outside}/x", "out/x", "dangling", "out/../x", "~/x", "../shop2/x"]
)
async def test_nothing_is_written_outside(box, workspace, path):
    (workspace / "out").symlink_to(workspace.parent)
    (workspace / "dangling").symlink_to(workspace.parent / "x")
    path = path.format(outside=workspace.parent)
    with pytest.raises(ToolError, match="outside the project"):
        await box.prepare("write_file", path=path, content="x")
    with pytest.raises(ToolError, match="outside the project"):
        await box.prepare("edit_file", path=path, old="", new="x")


async def test_a_write_keeps_mode_and_link_and_flags_shrinking(box, workspace):
    file = put(workspace / "run.sh", "line\n" * 100)
    file.chmod(0o751)
    (workspace / "link").symlink_to("run.sh")
    await box.run("read_file", path="run.sh")
    action = await box.prepare("write_file", path="link", content="x\n")
    await action.run()
    assert action.flags == ("shrinks the file from 500 to 2 bytes",)
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("x\n", 0o751)
    assert (workspace / "link").is_symlink()
    assert sorted(os.listdir(workspace)) == ["link", "run.sh"]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (".", "is a folder"),
        ("new/", "is a folder"),
        ("file/a", "is a file"),
        ("pipe", "not a regular"),
        ("a\0", "valid"),
        ("loop", "cannot be"),
        ("n" * 300, "cannot be"),
    ],
)
async def test_paths_that_cannot_be_written(box, workspace, path, message):
    put(workspace / "file")
    os.mkfifo(workspace / "pipe")
    (workspace / "loop").symlink_to("loop")
    with pytest.raises(ToolError, match=message):
        await box.run("write_file", path=path, content="x")


async def test_a_failed_edit_of_a_credential_file_tells_nothing_before_approval(box, workspace):
    put(workspace / ".env", "KEY=hunter2\n")
    assert await box.verdict("edit_file", path=".env", old="KEY=hunter3", new="x") == "ask"
    with pytest.raises(ToolError, match="not found"):
        await box.run("edit_file", path=".env", old="KEY=hunter3", new="x")


def test_git_applies_our_diffs(workspace):
    rng = random.Random(1)
    patch, expected = "", {}
    for n in range(60):
        before = [rng.choice("abc") + "\n" for _ in range(rng.randrange(30))]
        after = list(before)
        for _ in range(2):
            at = rng.randrange(len(after) + 1)
            after[at : at + rng.randrange(3)] = ["new\n"]
        put(workspace / str(n), "".join(before))
        expected[str(n)] = "".join(after).removesuffix(rng.choice(["", "\n"]))
        patch += unified(str(n), "".join(before), expected[str(n)]).text
    subprocess.run([program("git"), "apply", "-"], input=patch.encode(), cwd=workspace, check=True)
    assert {name: (workspace / name).read_text() for name in expected} == expected


@pytest.mark.parametrize("form", FORMS)
async def test_a_write_keeps_what_reading_hides(box, workspace, form):
    file = put(workspace / "a.txt", FORMS[form](TEXT))
    seen = await text_of(box, "a.txt")
    same = await box.run("write_file", path="a.txt", content=seen)
    assert same.summary == "unchanged"
    assert ("only a command" in same.content) == (form not in ("LF", "no last line end"))
    result = await box.run("write_file", path="a.txt", content=seen.replace("price = 1", "tea\nprice = 2"))
    assert file.read_bytes() == FORMS[form](TEXT.replace("price = 1", "tea\nprice = 2"))
    assert result.summary == "+2 −1"


@pytest.mark.parametrize(
    ("before", "content", "after"),
    [
        (b"a\r\nb\nc\r\n", "new\nb\na\nc\n", b"new\r\nb\na\r\nc\r\n"),
        (b"a\nb\r\nc\n", "new\nb\nend", b"new\nb\r\nend"),
        (b"}\n}\r\nx\n}\n}\r\n", "}\n}\nnew\n}\n", b"}\n}\r\nnew\n}\r\n"),
        (b"a\r\nb\r\n", "a\r\nc\nd\r\n", b"a\r\nc\r\nd\r\n"),
        (b"a\nb\n", "a\r\nb\r\n", b"a\r\nb\r\n"),
        (b"a\r\nb\r\nc\n", "a\r\nb\r\nc\r\n", b"a\r\nb\r\nc\r\n"),
        (b"1\n\xc3\xa9\n\xe9!\n2\n", "3\né\né!\n4\n", b"3\n\xc3\xa9\n\xe9!\n4\n"),
        (codecs.BOM_UTF8 + b"a\n", "\ufeffb\n", codecs.BOM_UTF8 + b"b\n"),
    ],
)
async def test_a_write_over_an_odd_file_and_its_diff_agree(box, workspace, before, content, after):
    file = put(workspace / "a", before)
    await box.run("read_file", path="a")
    action = await box.prepare("write_file", path="a", content=content)
    result = await action.run()
    assert file.read_bytes() == after
    assert action.preview[0].text == result.diff
    if (before + after).isascii() and before != b"a\r\nb\r\n":  # line ends that are all alike are not shown
        put(file, before)
        subprocess.run([program("git"), "apply", "-"], input=result.diff.encode(), cwd=workspace, check=True)
        assert file.read_bytes() == after


async def test_a_write_neither_changes_the_encoding_nor_adds_a_mark_unseen(box, workspace):
    put(workspace / "a", b"caf\xe9\n")
    await box.run("read_file", path="a")
    with pytest.raises(ToolError, match="not UTF-8"):
        await box.prepare("write_file", path="a", content="café 茶\n")
    put(workspace / "a", "x\n")
    await box.run("read_file", path="a")
    assert (await box.card("write_file", path="a", content="\ufeffx\n")).flags == ("adds a byte-order mark",)


@pytest.mark.parametrize(("stored", "written"), [("cafe\u0301", "caf\xe9"), ("caf\udce9", "caf\ufffd")])
async def test_a_name_is_found_as_the_model_can_spell_it(box, workspace, stored, written):
    file = put(workspace / stored / stored, "old")
    assert (await box.run("read_file", path=f"{written}/{written}")).content == "old"
    await box.run("write_file", path=f"{written}/{written}", content="new")
    assert (file.read_text(), os.listdir(workspace)) == ("new", [stored])
