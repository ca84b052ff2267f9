"""What a call shows without being unfolded, and how a diff is coloured."""

import pytest

from tests.view.stage import laid_out
from tui.app.render.code import lexer_name
from tui.app.render.diffs import diff_lines
from tui.app.transcript.blocks import UserBlock, added_blocks
from tui.app.transcript.previews import preview
from tui.core.messages import Attachment, Result, ToolMessage, UserMessage
from tui.text.diff import hunks, unified
from tui.text.tool_labels import tool_label


def shown(tool, content="", **result):
    return [row[2:] for row in laid_out(preview(ToolMessage("1", tool, Result(content, **result))))]


def numbered(word, count):
    return "".join(f"{word} {n}\n" for n in range(count))


def test_a_command_shows_its_end_and_a_failure_also_the_errors_above_that():
    assert shown("run_command", numbered("ok", 50)) == ["ok 47", "ok 48", "ok 49"]
    assert shown("run_command", "[exit 0, no output]") == []
    output = f"start\nE   assert 1 == 2\n{numbered('warning', 20)}\n\x1b[31m1 failed\r\n[exit 1]"
    assert shown("run_command", output, status="failed", summary="exit 1") == [
        *("E   assert 1 == 2", "… 15 more lines · ctrl+o"),
        *(f"warning {n}" for n in range(14, 20)),
        "1 failed",
    ]
    rows = shown("run_command", "x" * 50_000, status="failed", summary="exit 1")
    assert len(rows) == 3 and rows[-1].endswith("…") and len(rows[-1]) == 58


def test_other_calls_say_only_why_they_failed():
    assert shown("read_file", "the file") == []
    assert shown("run_command", "For the model", status="denied", remark="“not there”") == ["“not there”"]
    assert shown("edit_file", "old is not in a.py.", status="failed") == ["old is not in a.py."]
    assert shown("run_command", "Not in plan mode.", status="refused") == ["Not in plan mode."]


def test_an_edit_shows_a_few_lines_of_both_sides():
    before = numbered("old", 30)
    one = unified("a.txt", before, before.replace("old 9\n", "new 9\n")).text
    assert shown("edit_file", diff=one) == [" 9  old 8", "10 -old 9", "10 +new 9", "11  old 10"]
    rows = shown("write_file", diff=unified("a.txt", before, numbered("new", 30)).text)
    assert rows[2:4] == [" 3 -old 2", " 1 +new 0"]
    assert rows[10:] == ["… 50 more changed lines · ctrl+o"]
    huge = unified("a.txt", None, numbered("new", 50_000)).text
    assert shown("write_file", diff=huge)[10:] == ["… 49,990 more changed lines · ctrl+o"]


def test_an_edit_of_several_files_names_each():
    diff = "".join(unified(f"{name}.txt", "-- a\nsame\n", "++ b/c\nsame\n").text for name in "abcd")
    rows = [row.strip() for row in shown("rename", diff=diff)]
    assert rows[:4] == ["a.txt", "1 --- a", "1 +++ b/c", "b.txt"]
    assert rows[8:] == ["1 +++ b/c", "… 2 more changed lines · ctrl+o"]
    assert list(hunks(diff)) == [(f"{name}.txt", "-- a\nsame\n", "++ b/c\nsame\n") for name in "abcd"]


def test_a_diff_has_syntax_colour_and_marks_words_only_in_lines_that_are_alike():
    diff = unified("a.py", "return price * 2\n", "import os\nreturn total * 2\n").text
    _, removed, unrelated, added = diff_lines(diff.rstrip())
    marked = [
        [text for text, roles in line.spans if "-word" in roles] for line in (removed, unrelated, added)
    ]
    assert marked == [["price"], [], ["total"]]
    assert {("return", "keyword"), ("2", "number")} <= set(added.spans)
    names = ["a/b.py", "x.H", "Makefile", "q.sql", "a.ts", "a.rs", "py", "x.unknown"]
    assert [lexer_name(name) for name in names] == ["py", "c", "make", "sql", "ts", "rs", "", ""]


def test_a_long_message_is_folded_to_its_ends():
    block = UserBlock(UserMessage(f"Look:\n{numbered('log', 99)}Why?"))
    assert laid_out(block.lines)[2:] == [
        "  log 1",
        "  … 95 more lines · ctrl+o",
        "  log 97",
        "  log 98",
        "  Why?",
    ]
    block.unfold(True)
    assert len(block.lines) == 101


def test_a_briefing_is_one_row_that_unfolds_to_all_its_texts():
    texts = {"files": "a.py", "hook: Start": "Hello", "[/a].py": "x = 1"}
    added = [Attachment(label, text, automatic=True) for label, text in texts.items()]
    hook, briefing = added_blocks(UserMessage("Why?", (*added, Attachment("mine.py", "y = 2"))))
    assert laid_out(hook.lines)[0].startswith("▸ hook Start ")
    (row,) = laid_out(briefing.lines)
    assert row.startswith("▸ assist files · [/a].py ")
    briefing.unfold(True)
    assert laid_out(briefing.lines)[1:] == ["│ files", "│ a.py", "│ [/a].py", "│ x = 1"]


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("mcp__git__git_status", "git · status"),
        ("mcp__git__git", "git · git"),
        ("mcp__git__github-issue_list", "git · github issue list"),
        ("find_tools", "Find tools"),
    ],
)
def test_tools_are_named_in_words(name, label):
    assert tool_label(name) == label
