import os
import re
import time

import pytest

from tests.support.tools import put
from tui.core.errors import ToolError
from tui.core.messages import Result, Todo
from tui.system.app_dirs import results_folder
from tui.text.tokens import estimate
from tui.tools.files.mentions import Mentions
from tui.tools.truncate import prune, truncate_result

LINES = "".join(f"line {n} 茶\n" for n in range(1, 3001))


async def test_lines_and_folders(box, workspace):
    put(workspace / "src/a.txt", "one\r\ntwo\r\nthree")
    put(workspace / "empty")
    result = await box.run("read_file", path="src/a.txt")
    assert (result.content, result.summary, result.files) == ("one\ntwo\nthree", "3 lines", ("src/a.txt",))
    middle = await box.run("read_file", path="src/a.txt", offset="2", limit=1)
    assert middle.content == "two\n[Lines 2-2 of 3. Continue with offset=3.]"
    assert (await box.run("read_file", path=".")).content == "empty\nsrc/\n"
    assert (await box.run("read_file", path="empty")).content == "[empty is empty.]"


@pytest.mark.parametrize("budget", [1000, 8192])
@pytest.mark.parametrize("text", [LINES, "a\n" + "word " * 9000 + "\n\nb\n"], ids=["lines", "one long line"])
async def test_pages_fit_and_add_up_to_the_file(box, workspace, text, budget):
    put(workspace / "a.txt", text)
    box.budget, seen, position = budget, "", {"offset": 1}
    while position:
        result = await box.run("read_file", path="a.txt", **position)
        assert truncate_result(result, budget, workspace) == result
        page, _, footer = result.content.rpartition("\n")
        position = dict(re.findall(r"(offset|column)=(\d+)", footer))
        seen += page if "column" in position else page + "\n"
    assert seen == text


async def test_what_is_not_text(box, workspace):
    put(workspace / "site.zip", b"PK\3\4\0\0")
    put(workspace / "cart.py", "x")
    os.mkfifo(workspace / "pipe")
    assert "application/zip, 6 bytes" in (await box.run("read_file", path="site.zip")).content
    for path, message in [("pipe", "pipe"), ("/dev/zero", "device"), ("crat.py", "Did you mean cart.py")]:
        with pytest.raises(ToolError, match=message):
            await box.run("read_file", path=path)
    with pytest.raises(ToolError, match="it has 1 line"):
        await box.run("read_file", path="cart.py", offset=2)


@pytest.mark.parametrize("budget", [300, 8192])
async def test_a_long_result_keeps_its_ends_and_can_be_opened_unasked(box, workspace, budget):
    content = truncate_result(Result(LINES), budget, workspace).content
    assert len(content) <= 20_000 and estimate(content) <= budget
    first, last, path = re.search(r"\[Cut: lines (\d+)-(\d+) .* on (.+)\]", content).groups()
    kept = [int(n) for n in re.findall(r"^line (\d+) 茶$", content, re.MULTILINE)]
    assert kept == [*range(1, int(first)), *range(int(last) + 1, 3001)] and kept[0] == 1 and kept[-1] == 3000
    assert await box.verdict("read_file", path=path) == "allow"
    assert (await box.run("grep", pattern="line 1500", path=path)).content == "1500:line 1500 茶"
    assert os.stat(os.path.expanduser(path)).st_mode & 0o777 == 0o600


def test_a_result_that_cannot_be_saved_is_still_cut(workspace):
    put(results_folder(workspace))
    assert "could not be saved" in truncate_result(Result(LINES), 300, workspace).content


def test_only_old_results_are_pruned(workspace):
    prune(workspace)
    old, new = put(results_folder(workspace) / "old"), put(results_folder(workspace) / "new")
    os.utime(old, (0, time.time() - 15 * 86400))
    prune(workspace)
    assert list(results_folder(workspace).iterdir()) == [new]


def test_mentions(workspace):
    put(workspace / "a.py", "alpha\n")
    put(workspace / "my notes.md", LINES)
    put(workspace / ".env", "hunter2")
    (workspace / "link").symlink_to(put(workspace.parent / "private", "hunter2"))
    text = 'See @a.py, @"my notes.md" and @a.py. Not me@link or @nobody or @db:x. @.env @link'
    small, large, *withheld = Mentions(text, workspace).attach(300)
    assert (small.label, small.text) == ("a.py", '<file path="a.py">\nalpha\n</file>')
    assert estimate(large.text) <= 300 and "Continue with offset" in large.text
    assert len(withheld) == 2 and not any("hunter2" in attachment.text for attachment in withheld)


@pytest.mark.parametrize(
    ("mention", "shown"),
    [
        ("@a.py:10-12", [10, 11, 12]),
        ("@a.py:12-10).", [10, 11, 12]),
        ("@a.py#L2-L3", [2, 3]),
        ("@a.py:7:15:", [7]),
        ("@a.py:0-1 and @a.py:2999-9999", [1, 2999, 3000]),
        ('@"my notes.md":4-5, and', [4, 5]),
        ("@odd:3", [77]),
        ("@.env:1", []),
    ],
)
def test_a_mention_of_lines(workspace, mention, shown):
    for name in ("a.py", "my notes.md", "odd", ".env"):
        put(workspace / name, LINES)
    put(workspace / "odd:3", "line 77 茶")
    text = "".join(attachment.text for attachment in Mentions(mention, workspace).attach(300))
    assert text and [int(n) for n in re.findall(r"line (\d+) 茶", text)] == shown


def test_lines_that_are_not_there_are_reported(workspace):
    put(workspace / "a.py", "one\n")
    mentions = Mentions("@a.py:5 @gone.py:1-2 @db:5", workspace)
    assert mentions.missing == ["gone.py"] and "it has 1 line" in mentions.attach(300)[0].text


async def test_the_checklist(box):
    result = await box.run("todo_write", items='[{"text": "look", "status": "done"}, {"text": "mend"}]')
    assert result.todos == (Todo("look", "done"), Todo("mend"))
    assert (await box.run("todo_write", items=[])).todos == ()


async def test_a_negative_offset_counts_from_the_end(box, workspace):
    put(workspace / "log", "a\nb\nc\n")
    assert (await box.run("read_file", path="log", offset=-2)).content == "b\nc\n[Lines 2-3 of 3.]"
    assert (await box.run("read_file", path="log", offset=-9)).content == "a\nb\nc\n"


async def test_a_path_written_from_the_workspace_as_root_gets_a_hint(box, workspace):
    put(workspace / "shop-source/cart.py")
    with pytest.raises(ToolError, match=r"Did you mean shop-source/cart\.py"):
        await box.run("read_file", path="/shop-source/cart.py")
