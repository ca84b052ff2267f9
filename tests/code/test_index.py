"""The code index, through `find_code` and `read_file` as a model calls them."""

import re

import pytest

from tests.support.model_server import call, say
from tests.support.project import write
from tui.code.index import CodeIndex
from tui.code.search import frames
from tui.code.store import FILE_NAME
from tui.system.app_dirs import workspace_folder

FILLER = "".join(f"def step_{n}(rows):\n    return rows[{n}]\n\n\n" for n in range(2000))
FARES = "def fare_for(age):\n    return 4 if age < 12 else 9\n"


@pytest.fixture
def use(start, model_server):
    """`await use(call(…), …)` gives the results' texts."""

    async def use(*calls, **options):
        model_server.script(*calls, say("Done."))
        session = await start(mode="full-auto", trust=True, **options)
        await session.submit("Look")
        return [result.content for result in session.results]

    return use


def find(query):
    return call("find_code", query=query)


def headings(result):
    return re.findall(r"(?m)^\S+:\d+-\d+.*", result)


def stored(workspace):
    return b"".join(file.read_bytes() for file in workspace_folder(workspace).glob(f"{FILE_NAME}*"))


async def test_a_name_gives_its_definition_and_then_its_uses(use, workspace):
    write(workspace / "fares.py", FARES)
    write(workspace / "tests/test_fares.py", "def test_it():\n" + "    assert fare_for(3)\n" * 9)
    write(workspace / "desk.py", "def sell(age):\n    return fare_for(age)\n\n\ndef fare():\n    pass\n")
    (result,) = await use(find("fare_for"))
    assert headings(result) == [
        "fares.py:1-2 fare_for",
        "desk.py:1-2 sell",
        "tests/test_fares.py:1-10 test_it",
    ]
    assert "  2: return fare_for(age)" in result


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("where are sailings cancelled?", "sea.js:1-3 cancelSailing"),
        ('File "/srv/app/desk.py", line 5, in <lambda>\nKeyError: 3', "desk.py:4-5 b"),
        ("    at Object.<anonymous> (C:\\app\\sea.js:5:3)", "sea.js:4-6 moor"),
        ("天气", "sea.js:4-6 moor"),
        ("note the sailing in the changelog", "CHANGELOG.md:1-2 1.0"),
        ('" OR NEAR( * cancel', "sea.js:1-3 cancelSailing"),
    ],
)
async def test_words_and_tracebacks_lead_to_a_place(use, workspace, query, first):
    write(workspace / "desk.py", "def a():\n    pass\n\ndef b():\n    pass\n")
    write(
        workspace / "sea.js",
        "function cancelSailing() {\n  stop();\n}\nfunction moor() {\n  // 看天气预报\n}\n",
    )
    write(workspace / "CHANGELOG.md", "# 1.0\nFirst.\n")
    write(workspace / "PKG-INFO", "sailings cancelled\n" * 3)
    (result,) = await use(find(query))
    assert headings(result)[0] == first and "PKG-INFO" not in result


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + FARES.encode(),
        FARES.replace("\n", "\r\n").encode(),
        FARES.encode("utf-16"),
        FARES.replace("9", "9  # año").encode("latin-1"),
        FARES.rstrip().encode(),
    ],
)
async def test_a_file_is_found_however_it_was_saved(use, workspace, saved):
    (workspace / "Fares.PY").write_bytes(saved)
    found, read = await use(find("fare_for"), call("read_file", path="Fares.PY", symbol="fare_for"))
    assert headings(found) == ["Fares.PY:1-2 fare_for"] and read.startswith(FARES[:40])


async def test_it_follows_changes_within_a_turn_and_between_runs(use, workspace):
    write(workspace / "a.py", FARES)
    move = call("run_command", command="mv a.py b.py")
    assert [headings(r) for r in await use(find("fare_for"), move, find("fare_for"))][::2] == [
        ["a.py:1-2 fare_for"],
        ["b.py:1-2 fare_for"],
    ]
    write(workspace / "b.py", FARES.replace("fare", "cost"))  # of the same size
    assert headings((await use(find("cost_for")))[0]) == ["b.py:1-2 cost_for"]


async def test_it_holds_only_what_may_be_read_unasked(use, workspace, tmp_path):
    write(workspace / "fares.py", FARES)
    write(workspace / "vault/pay.py", "def fare_for():\n    return 'canaryone'\n")
    write(workspace / ".env", "FARE_FOR=canarytwo\n")
    write(workspace / "deploy", "-----BEGIN RSA PRIVATE KEY-----\nfare_for canarytwo\n")
    write(workspace / "AGENTS.md", "fare_for canarytwo\n")
    (workspace / "link.py").symlink_to(write(tmp_path / "outside.py", "fare_for = 'canarytwo'\n"))
    assert len(headings((await use(find("fare_for")))[0])) == 2
    assert b"canaryone" in stored(workspace) and b"canarytwo" not in stored(workspace)

    (result,) = await use(find("fare_for"), deny=["read_file(vault/**)"])
    assert headings(result) == ["fares.py:1-2 fare_for"]
    assert headings((await use(find("fare_for"), deny=["read_file"]))[0]) == []


async def test_a_damaged_index_is_built_again(use, workspace):
    write(workspace / "fares.py", FARES)
    write(workspace_folder(workspace) / FILE_NAME, "no database " * 999)
    assert headings((await use(find("fare_for")))[0]) == ["fares.py:1-2 fare_for"]


async def test_an_index_that_cannot_be_kept_is_named(use, workspace):
    (workspace_folder(workspace) / FILE_NAME).mkdir(parents=True)
    (result,) = await use(find("fare_for"))
    assert FILE_NAME in result and "grep" in result


async def test_many_files_are_indexed_by_a_child_that_imports_nothing_of_theirs(workspace, monkeypatch):
    for number in range(200):
        write(workspace / f"deck/cabin_{number}.py", f"def cabin_{number}():\n    pass\n")
    write(workspace / "sqlite3.py", "open('imported', 'w')\n")
    monkeypatch.chdir(workspace)
    index = CodeIndex(workspace, lambda: lambda _: False)
    await index.begin()
    assert index.building
    assert str((await index.search("cabin_199"))[0]) == "deck/cabin_199.py:1-2 cabin_199"
    assert not index.building and not (workspace / "imported").exists()


async def test_one_definition_is_read_and_a_long_file_brings_its_outline(use, workspace):
    write(workspace / "long.py", f"{FILLER}class Desk:\n    def sell(self):\n        return 7\n")
    one, wrong, first, later = await use(
        call("read_file", path="long.py", symbol="Desk.sell"),
        call("read_file", path="long.py", symbol="sel"),
        call("read_file", path="long.py"),
        call("read_file", path="long.py", offset=9),
    )
    assert one == "    def sell(self):\n        return 7\n[Lines 8002-8003 of 8003.]"
    assert wrong == "long.py does not define sel. Did you mean sell?"
    assert "read one with symbol: step_0 1-2, step_1 5-6" in first and "symbol" not in later


async def test_the_index_catches_up_once_in_a_step_and_else_at_each_question(workspace):
    index = CodeIndex(workspace, lambda: lambda _: False)
    write(workspace / "a.py", FARES)
    with index.one_step():
        assert await index.files() == ["a.py"]
        write(workspace / "b.py", FARES)
        assert await index.files() == ["a.py"]
    with index.one_step():
        assert await index.files() == ["a.py", "b.py"]
    write(workspace / "c.py", FARES)
    assert await index.files() == ["a.py", "b.py", "c.py"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("see größe.py:3", ("größe.py", 3)),
        ("в файле цены.js", ("цены.js", 0)),
        ("给fares.py加", ("fares.py", 0)),
    ],
)
def test_a_files_name_is_read_in_any_script(text, found):
    assert list(frames(text)) == [found]
