"""Files in encodings that are never guessed."""

import contextlib
import random

import pytest

from tests.support.tools import put, text_of
from tui.assist.project import Project
from tui.code.index import CodeIndex
from tui.code.places import Place
from tui.core.errors import ToolError
from tui.text.tokens import estimate
from tui.tools.files.mentions import Mentions
from tui.tools.files.text_file import NOT_UTF8_NOTE, TextFile

# Some of these end in a byte that looks like ASCII, and some are valid UTF-8 by chance.
WORDS = {
    "gbk": ("单位", "元", "丂丄"),
    "gb18030": ("单位", "😀", "ß"),
    "shift_jis": ("表示", "ソート", "合計"),
    "big5": ("許功蓋", "中文", "一"),
    "cp1251": ("цена", "и", "итог"),
    "latin-1": ("é", "üß", "à"),
}
CODE = "# {}\na = 1  # {}\nb = 2  # {}\n"


@pytest.fixture(params=WORDS)
def encoding(request):
    return request.param


@pytest.fixture
def file(workspace, encoding):
    return put(workspace / "a.py", CODE.format(*WORDS[encoding]).encode(encoding))


async def test_whatever_shows_the_file_says_that_it_is_not_utf_8(box, workspace, file):
    shown = [(await box.run("grep", pattern="#")).content, Mentions("@a.py", workspace).attach(300)[0].text]
    for tool, arguments in [("write_file", {"content": "x"}), ("edit_file", {"old": "c = 3", "new": "x"})]:
        with pytest.raises(ToolError) as refusal:
            await box.run(tool, path="a.py", **arguments)
        shown.append(str(refusal.value))
    shown.append((await box.run("read_file", path="a.py")).content)
    project = Project(CodeIndex(workspace, lambda: lambda _: False), lambda _: False)
    shown.append(project.source("a.py").show(Place("a.py", 1, 1)))
    assert [text for text in shown if NOT_UTF8_NOTE not in text] == []
    assert "not UTF-8" in (await box.run("run_command", command="cat a.py")).content


async def test_ascii_changes_on_both_sides_of_other_text(box, file, encoding):
    expected = file.read_bytes().decode(encoding).replace(" = ", " += ").encode(encoding)
    seen = await text_of(box, "a.py")
    await box.run("edit_file", path="a.py", old=seen, new=seen.replace(" = ", " -= "))
    await box.run("write_file", path="a.py", content=seen.replace(" = ", " += "))
    assert file.read_bytes() == expected


@pytest.mark.parametrize("added", ["新的", "é", "à", "—", "\ufffd"])
async def test_nothing_but_ascii_is_added(box, file, added):
    seen = await text_of(box, "a.py")
    with pytest.raises(ToolError, match=r"not UTF-8.*iconv"):
        await box.prepare("edit_file", path="a.py", old="a = 1", new=f"a = '{added}'")
    with pytest.raises(ToolError, match=r"not UTF-8.*iconv"):
        await box.prepare("write_file", path="a.py", content=f"{seen}# {added}\n")


async def test_half_a_character_is_not_taken_for_a_backslash(box, workspace):
    put(workspace / "a.c", 'puts("表\\n");'.encode("shift_jis"))
    with pytest.raises(ToolError, match="not UTF-8"):
        await box.prepare("edit_file", path="a.c", old="\\", new="/", all=True)


def test_no_edit_leaves_a_broken_or_a_new_character(file, encoding):
    rng, document, made = random.Random(2), TextFile(file.read_bytes()), 0
    characters = set(file.read_bytes().decode(encoding))
    for _ in range(500):
        start, other = (rng.randrange(len(document.text)) for _ in range(2))
        old = document.text[start : start + rng.randint(1, 12)]
        new = rng.choice(["", "x", "\n", "é"]) + document.text[other : other + rng.choice([0, 0, 3])]
        with contextlib.suppress(ToolError):
            after = document.replace([start], old, new).decode(encoding)
            assert {c for c in after if not c.isascii()} <= characters, (old, new)
            made += 1
    assert made > 50


async def test_grep_names_the_files_that_its_pattern_cannot_match(box, workspace, file, encoding):
    put(workspace / "plain.txt", "茶\r\n\n")
    for pattern in (WORDS[encoding][0], "^# .*$"):
        assert "can match: a.py.]" in (await box.run("grep", pattern=pattern)).content
    assert (await box.run("grep", pattern="茶", path="plain.txt")).content == "plain.txt:1:茶"


async def test_a_page_and_its_note_fit_the_budget(box, workspace):
    put(workspace / "a.txt", "合計 total\n".encode("shift_jis") * 500)
    box.budget = 300
    page = (await box.run("read_file", path="a.txt", offset=100)).content
    assert estimate(page) <= 300 and "Continue with" in page and page.endswith(NOT_UTF8_NOTE)
