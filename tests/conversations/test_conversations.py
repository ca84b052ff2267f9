"""The conversation log: what is written opens again, whatever befell the process or the disk."""

import os
import stat

import pytest

from tui.conversations.store import Conversation, list_conversations
from tui.core.errors import UserError
from tui.core.messages import (
    AssistantMessage,
    Attachment,
    Compaction,
    FileChange,
    Result,
    SkillLoad,
    Todo,
    ToolCall,
    ToolMessage,
    TurnEnd,
    Usage,
    UserMessage,
)
from tui.system.app_dirs import workspace_folder

LOAD = SkillLoad("review", "abc", 40, "notes.md", 2, 3)
ENTRIES = [
    UserMessage(
        "Mend\nthe 购物车 \x1b[31m\u2028\\\udcff", (Attachment("a.py", "x", (LOAD,)),), ("plan",), True
    ),
    AssistantMessage("", (ToolCall("1", "edit", {"a": [1, None], "n": 99}), ToolCall("2", "x", {}, "cut"))),
    ToolMessage(
        "1", "edit", Result("ok", "ok", "+1", "@@", (LOAD,), (Todo("a", "doing"),), ("a.py",)), "a", 0.5
    ),
    ToolMessage("2", "x", Result("", "failed", todos=())),
    Compaction(1, 2, "so far"),
    AssistantMessage("Done.", reasoning="hm", reasoning_details=({"type": "text"},)),
    TurnEnd("done", Usage(1, 2, 3), (FileChange("a.py", 1, 0),)),
]


def store(workspace, entries=ENTRIES):
    conversation = Conversation(workspace)
    for entry in entries:
        conversation.append(entry)
    conversation.close()
    return workspace_folder(workspace) / "conversations" / f"{conversation.id}.jsonl"


def read(workspace, id):
    conversation = Conversation.open(workspace, id)
    conversation.close()
    return conversation.entries


@pytest.mark.parametrize("line_end", [b"\r", b"\r\n"])
def test_other_line_ends_open_list_and_go_on(workspace, line_end):
    path = store(workspace)
    listed = [(each.title, each.messages) for each in list_conversations(workspace)]
    path.write_bytes(path.read_bytes().replace(b"\n", line_end))
    assert [(each.title, each.messages) for each in list_conversations(workspace)] == listed
    conversation = Conversation.open(workspace, path.stem)
    conversation.append(UserMessage("More"))
    conversation.close()
    assert read(workspace, path.stem) == [*ENTRIES, UserMessage("More")]


def test_every_field_comes_back_from_a_private_file(workspace):
    path = store(workspace)
    assert read(workspace, path.stem[:4]) == ENTRIES
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)] == [0o600, 0o700]


def test_an_empty_conversation_leaves_no_file(workspace):
    assert not store(workspace, []).parent.exists()
    assert list_conversations(workspace) == []


def test_a_file_cut_anywhere_opens_with_its_whole_lines_and_goes_on(workspace):
    path = store(workspace)
    data = path.read_bytes()
    ends = [position for position, byte in enumerate(data) if byte == 10]
    for size in {*range(0, len(data), 17), *(end + step for end in ends for step in (-1, 0, 1))}:
        path.write_bytes(data[:size])
        whole = ENTRIES[: max(data[:size].count(b"\n") - 1, 0)]
        messages = sum(not isinstance(entry, Compaction | TurnEnd) for entry in whole)
        assert sum(summary.messages for summary in list_conversations(workspace)) == messages
        conversation = Conversation.open(workspace, path.stem)
        assert (conversation.entries, conversation.notices) == (whole, [])
        conversation.append(UserMessage("more"))
        conversation.close()
        assert read(workspace, path.stem) == [*whole, UserMessage("more")]


def test_a_full_disk_is_said_once_and_caught_up_on(workspace, child):
    process = child("""
import resource
from tui.core.errors import UserError
from tui.core.messages import UserMessage
from tui.conversations.store import Conversation
conversation = Conversation(workspace)
hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
resource.setrlimit(resource.RLIMIT_FSIZE, (600, hard))
for number in range(6):
    try:
        conversation.append(UserMessage(str(number) * 100))
    except UserError as problem:
        print(problem)
print(conversation.id)
input()
resource.setrlimit(resource.RLIMIT_FSIZE, (hard, hard))
conversation.append(UserMessage("6" * 100))
""")
    assert "Could not save the conversation" in process.stdout.readline()
    id = process.stdout.readline().strip()
    expected = [UserMessage(str(number) * 100) for number in range(7)]
    assert read(workspace, id) == expected[:2]
    process.communicate("\n")
    assert read(workspace, id) == expected


def test_kill_9_keeps_every_finished_entry_and_frees_the_conversation(workspace, child):
    process = child("""
import itertools
from tui.core.messages import UserMessage
from tui.conversations.store import Conversation
conversation = Conversation(workspace)
for number in itertools.count():
    conversation.append(UserMessage(f"{number} " * 5000))
    print(conversation.id)
""")
    id = [process.stdout.readline().strip() for _ in range(20)][0]  # noqa: RUF015 - all 20 must be read
    process.kill()
    finished = 20 + len(process.stdout.readlines())
    process.wait()
    conversation = Conversation.open(workspace, id)
    conversation.close()
    assert conversation.id == id
    assert conversation.entries[:finished] == [UserMessage(f"{n} " * 5000) for n in range(finished)]


def test_a_second_instance_goes_on_in_a_copy(workspace):
    id = store(workspace).stem
    first, second = Conversation.open(workspace, id), Conversation.open(workspace, id)
    for conversation, text in ((first, "one"), (second, "two")):
        conversation.append(UserMessage(text))
        conversation.close()
    assert first.notices == []
    assert "another gbs-tui" in second.notices[0]
    assert read(workspace, id) == [*ENTRIES, UserMessage("one")]
    assert read(workspace, second.id) == [*ENTRIES, UserMessage("two")]


@pytest.mark.parametrize("junk", [b"\0\0\0", b"\xff", b"[]", b'{"type":"user","text":5}', b'{"type":"x"}'])
@pytest.mark.parametrize("line", [2, 3])
def test_a_damaged_line_leaves_a_valid_history_and_the_file_untouched(workspace, junk, line):
    path = store(workspace)
    lines = path.read_bytes().split(b"\n")
    lines[line] = junk
    path.write_bytes(b"\n".join(lines))
    conversation = Conversation.open(workspace, path.stem)
    conversation.append(UserMessage("more"))
    conversation.close()
    calls = [call.id for e in conversation.entries if isinstance(e, AssistantMessage) for call in e.calls]
    assert sorted(e.call_id for e in conversation.entries if isinstance(e, ToolMessage)) == calls
    assert conversation.entries[-3:-1] == ENTRIES[-2:]
    assert f"line {line + 1}" in conversation.notices[0]
    assert path.read_bytes() == b"\n".join(lines)


def test_wrong_ids_and_later_formats_are_named(workspace):
    path = store(workspace)
    for name in ("zz1", "zz2"):
        path.with_stem(name).write_text('{"version": 4}\n')
    for id, message in [("zz", "zz1 or zz2"), ("zz1", "newer"), ("../x", "no conversation"), ("", "no conv")]:
        with pytest.raises(UserError, match=message):
            Conversation.open(workspace, id)


def test_history_lists_the_last_used_first(workspace):
    old, new = store(workspace), store(workspace, [UserMessage("hello"), AssistantMessage("x" * 50_000)])
    with new.open("ab") as file:
        file.write(b'{"type":"user","text":"' + b"torn" * 5000)
    os.utime(old, (1000, 1000))
    rows = [(s.id, s.title, s.messages) for s in list_conversations(workspace)]
    assert rows == [(new.stem, "hello", 2), (old.stem, "Mend the 购物车 \\\ufffd", 5)]
