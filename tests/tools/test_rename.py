"""`rename`: what it changes, what it leaves and refuses, and that no guard on edits is bypassed."""

import pytest

from tests.support.hook_files import answers, logged, on
from tests.support.model_server import call, say
from tests.support.project import write_settings
from tests.support.tools import put
from tui.core.approval import Answer
from tui.core.errors import ToolError
from tui.core.events import ApprovalRequested
from tui.tools.files import rewrite

FARES = {"fares.py": "def fare(x):\n    return x\n", "desk.py": "from fares import fare\n\nfare(1)\n"}
TWO_CLASSES = "class Basket:\n    def total(self): ...\n\n\nclass {}:\n    def total(self): ...\n"


def fill(workspace, files):
    for name, content in files.items():
        put(workspace / name, content)


def held(workspace, names):
    return {name: (workspace / name).read_text() for name in names}


@pytest.mark.parametrize(
    ("path", "marked"),
    [
        ("a.py", '__all__ = ["§"]\ndef §(): ...\nfare_two = f"é{§()} fare"  # fare\nx = ["fare"]\nx.fare\n'),
        (
            "a.py",
            "import lib\nfrom lib import fare as f\ndef §(): return lib.sub.fare(fare=1), dict(fare=2)\n",
        ),
        ("a.py", "from lib import fare\nclass A:\n    def §(self): return fare(self.§)\n"),
        ("fare.py", "from fare import §\nimport fare as m\ndef §(): return m.§\n"),
        ("a.js", "function §() {}\nconst $fare = `${§()} fare`;\nmodule.exports = { § };\n"),
        (
            "a.js",
            "const l = require('lib'), { fare: f } = require('lib');\nfunction §() { l.fare(Math.fare) }\n",
        ),
        ("a.ts", "import { fare as f } from 'lib';\nexport class A { §(): number { return this.§() } }\n"),
        ("a.rb", "class A\n  def §; @§; end\n  def fare?; end\n  private :§\nend\n"),
        ("a.go", 'package fare\nimport "strings"\nfunc §() { §(); strings.fare() }\n'),
        ("a.rs", "fn §() { §(); } // fare\n"),
        ("A.java", 'class A { int §() { return this.§() + "fare".length(); } }\n'),
        ("A.java", "class A { int §(A a) { return Math.fare(a.§(), System.out.fare()); } }\n"),
        ("A.cs", "class A { int §(A a) { return Math.fare(a.§()); } }\n"),
        pytest.param(
            "a.js", f"const {'[' * 1200}a{']' * 1200} = require('l');\nfunction §() {{}}\n", id="deep"
        ),
        ("a.c", "int §(void) { return §(); }\n"),
        ("a.php", "<?php function §() { §(); }\n"),
        ("a.sh", "§() { echo fare; }\n§\n"),
    ],
)
async def test_only_the_projects_own_identifiers_change(box, workspace, path, marked):
    file = put(workspace / path, marked.replace("§", "fare"))
    await box.run("rename", old="fare", new="price")
    assert file.read_text() == marked.replace("§", "price")


async def test_bytes_are_kept_and_what_is_left_is_named(box, workspace):
    files = {
        "z.py": b"\xef\xbb\xbfdef fare():\r\n    pass\n",
        "latin.py": b"# caf\xe9 fare\r\nfrom z import fare\r\n",
        "wide.py": "from z import fare\n".encode("utf-16"),
    }
    left = {"README.md": "\nfare\n", "a.js": "fare()\n", ".env": "fare=1\n", "big.py": "fare\n" * 250_000}
    fill(workspace, files | left)
    result = await box.run("rename", old="z.fare", new="price")
    assert [(workspace / name).read_bytes() for name in files] == [
        b"\xef\xbb\xbfdef price():\r\n    pass\n",
        b"# caf\xe9 fare\r\nfrom z import price\r\n",
        "from z import price\n".encode("utf-16"),
    ]
    assert held(workspace, left) == left and result.files == tuple(files) and result.summary == "+3 −3"
    assert result.content.splitlines() == [
        "Renamed z.fare to price at 3 places, in z.py, latin.py, wide.py.",
        "Left in strings, comments and other files: README.md:2, a.js:1, latin.py:1.",
        "Left in files that are very large, generated or for agents: big.py.",
        "Left in files that you may not read. Tell the user.",
    ]


@pytest.mark.parametrize(
    ("extra", "arguments", "said"),
    [
        ({"a.py": "import os\nos.getcwd()\n"}, {"old": "getcwd"}, "defines no function"),
        ({}, {"old": "Desk.fare"}, r"There is: fare \(fares.py:1\)"),
        ({}, {"old": "fares.py"}, "To rename a file"),
        ({}, {"new": "two words"}, "not an identifier"),
        ({}, {"new": "class"}, "keyword"),
        ({"a.js": "function f() {}\n"}, {"old": "f", "new": "class"}, "keyword"),
        ({}, {"new": "a$b"}, "would no longer parse"),
        ({}, {"path": "fares.py"}, "also used outside fares.py, at desk.py:1"),
        ({}, {"path": ".."}, "outside the project"),
        ({"a.py": "from fares import fare\nprice = 1\n"}, {}, "in use at a.py:2"),
        ({"a.py": "import fares\ndef f(fare, price): ...\n"}, {}, "in use at a.py:2"),
        ({"a.py": "from fares import fare\ndef f(x): return sum(x)\n"}, {"new": "sum"}, "in use at a.py:2"),
        ({"a.py": "class A:\n    def f(self): self.price = 1\n"}, {"old": "A.f"}, "in use at a.py:2"),
        (
            {"a.go": "package a\nfunc f() {}\n", "b.go": "package a\nfunc price() {}\n"},
            {"old": "f"},
            "b.go:2",
        ),
        ({"a.py": TWO_CLASSES.format("Bill")}, {"old": "Basket.total"}, r"Bill.total \(a.py:6\)"),
    ],
)
async def test_it_refuses_rather_than_guess(box, workspace, extra, arguments, said):
    fill(workspace, FARES | extra)
    planned = {}
    with pytest.raises(ToolError, match=said):
        await box.prepare("rename", planned, **{"old": "fare", "new": "price"} | arguments)
    assert not planned


@pytest.mark.parametrize(("heading", "old"), [("Bill", "total"), ("Big(Basket)", "Basket.total")])
async def test_several_definitions_are_announced(box, workspace, heading, old):
    file = put(workspace / "a.py", TWO_CLASSES.format(heading))
    assert "renames 2 definitions" in (await box.card("rename", old=old, new="sum")).flags
    assert "2 definitions were renamed together" in (await box.run("rename", old=old, new="sum")).content
    assert file.read_text() == TWO_CLASSES.format(heading).replace("total", "sum")


@pytest.mark.parametrize(("module", "imported"), [("json.py", "price"), ("shop/json.py", "loads")])
async def test_a_module_hides_pythons_own_only_outside_a_package(box, workspace, module, imported):
    fill(workspace, {module: "def loads(): ...\n", "shop/__init__.py": "from json import loads\n"})
    await box.run("rename", old="loads", new="price")
    assert (workspace / "shop/__init__.py").read_text() == f"from json import {imported}\n"


async def test_a_path_picks_one_of_two_namesakes(box, workspace):
    fill(workspace, {f"{folder}/{name}": text for folder in "ab" for name, text in FARES.items()})
    result = await box.run("rename", old="fare", new="price", path="b")
    assert result.files == ("b/fares.py", "b/desk.py") and held(workspace / "a", FARES) == FARES
    assert "Left outside b: a/desk.py:1, a/desk.py:3, a/fares.py:1." in result.content


async def test_it_builds_on_the_earlier_calls_of_a_reply(box, workspace):
    fill(workspace, FARES)
    planned = {}
    first = await box.prepare("write_file", planned, path="new.py", content="from fares import fare\n")
    second = await box.prepare("rename", planned, old="fare", new="price")
    await first.run()
    await second.run()
    assert (workspace / "new.py").read_text() == "from fares import price\n"


async def test_it_is_all_or_nothing(box, workspace, monkeypatch):
    fill(workspace, FARES)
    action = await box.prepare("rename", old="fare", new="price")
    put(workspace / "desk.py", "changed\n")
    with pytest.raises(ToolError, match="no longer what this edit was based on"):
        await action.run()
    assert held(workspace, FARES) == FARES | {"desk.py": "changed\n"}

    def full_disk(path, data, _mode):
        if path.name == "desk.py":
            raise OSError(28, "No space left on device")
        path.write_bytes(data)

    fill(workspace, FARES)
    monkeypatch.setattr(rewrite, "write_atomically", full_disk)
    with pytest.raises(ToolError, match="Nothing was changed"):
        await action.run()
    assert held(workspace, FARES) == FARES


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({"mode": "ask"}, "denied"),
        ({"mode": "plan"}, "refused"),
        ({"mode": "ask", "allow": ["edit_file(fares.py)"]}, "denied"),
        ({"mode": "ask", "allow": ["edit_file(*.py)"]}, "ok"),
        ({"deny": ["edit_file(desk.py)"]}, "refused"),
        ({"deny": ["write_file(desk.py)"]}, "refused"),
        ({"deny": ["rename(desk.py)"]}, "refused"),
        ({"deny": ["edit_file"]}, "failed"),
        ({"hooks": on("PreToolUse", "! grep -q desk.py || exit 2", matcher="Edit|Write")}, "refused"),
        ({"hooks": on("PreToolUse", "exit 2", matcher="Edit", **{"if": "Edit(desk.py)"})}, "refused"),
        ({"hooks": on("PreToolUse", answers({"updatedInput": {"new_string": "x"}}))}, "refused"),
        (
            {
                "mode": "ask",
                "hooks": on("PreToolUse", f"grep -q desk.py || {answers({'permissionDecision': 'allow'})}"),
            },
            "denied",
        ),
    ],
)
async def test_rules_and_hooks_for_edits_hold(start, model_server, workspace, settings, status):
    fill(workspace, FARES)
    write_settings(**settings)
    model_server.script(call("rename", old="fare", new="price"), say("Done."))
    session = await start(interactive=False)

    def decline(event):
        if isinstance(event, ApprovalRequested):
            session.answer(event.pending.id, Answer("no"))

    session.workspace.subscribe(decline)
    await session.submit("Rename it")
    assert session.results[0].status == status
    assert (held(workspace, FARES) == FARES) == (status != "ok")


async def test_a_protected_file_asks(box, workspace):
    fill(workspace, {".githooks/a.sh": "fare\n", ".husky/b.sh": "fare\n", "a.sh": "fare() { :; }\n"})
    assert await box.verdict("rename", old="fare", new="price") == "ask"


async def test_hooks_and_checks_see_every_file(start, model_server, workspace, tmp_path):
    fill(workspace, FARES)
    log = tmp_path / "log"
    write_settings(
        hooks=on("PostToolUse", f"cat >> {log}", matcher="Edit"), checks={"desk.py": "echo checked"}
    )
    model_server.script(call("rename", old="fares.fare", new="price"), say("Done."))
    session = await start()
    end = await session.submit("Rename it")
    assert [change.path for change in end.changed] == sorted(FARES)
    assert session.results[1].content == "checked"
    assert [seen["tool_input"] for seen in logged(log)] == [
        {"file_path": str(workspace / name), "old_string": "fare", "new_string": "price", "replace_all": True}
        for name in FARES
    ]


async def test_an_unsaved_buffer_stops_it(start, model_server, workspace):
    async def read_buffer(path):
        return "unsaved" if path.name == "desk.py" else None

    fill(workspace, FARES)
    model_server.script(call("rename", old="fare", new="price"), say("Done."))
    session = await start(read_buffer=read_buffer)
    await session.submit("Rename it")
    assert session.results[0].content.startswith("desk.py has unsaved") and held(workspace, FARES) == FARES
