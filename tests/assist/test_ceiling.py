"""Help never holds a model back: one that makes no mistake finishes awkward requests, in both ways."""

import subprocess
import sys
from dataclasses import dataclass, field

import pytest

from tests.support.faultless import Call, Edit, Faultless, ReadOn, Run
from tests.support.project import write
from tests.support.trees import commit_all


@dataclass
class Case:
    request: str | list
    files: dict
    intentions: list
    expected: dict = field(default_factory=dict)
    """The files that a command or a tool changes. Those of an `Edit` follow from it."""
    read: tuple = ()
    """What the model must have been shown."""
    thinks: int = 0
    setup: str = ""


def rewrite(request, path, old, new, **more):
    return Case(request, {path: old}, [Edit(path, old, new)], **more)


def filler(name, count):
    return "".join(
        f'def {name}_{n}(rows):\n    """Part {n}."""\n    return rows[{n}]\n\n\n' for n in range(count)
    )


def suite(**files):
    return {"Makefile": f"test:\n\t{sys.executable} -B -m unittest\n"} | {
        f"{name}.py": text for name, text in files.items()
    }


def one_test(module, assertion):
    head = f"import unittest\n\nfrom {module} import *\n\n\nclass Tests(unittest.TestCase):\n"
    return f"{head}    def test_it(self):\n        assert {assertion}\n"


MEND = "failing: Get the tests to pass."
TOTAL = "def total(xs):\n    return sum(xs)\n"
LEGACY = TOTAL + "\n\ndef legacy_total(xs):\n    return sum(list(xs))\n"
MODULES = {
    f"svc/{name}.py": f"import os\n\nURL = '{name}'\n" for name in ("auth", "bill", "cart", "mail", "shop")
}
# A package of the size and shape of a real one: the lines that matter lie far apart in long files.
CORE = (
    filler("early", 220)
    + "def main():\n    try:\n        run()\n    except KeyboardInterrupt:\n"
    + '        echo("Aborted!", err=True)\n\n\n'
    + filler("middle", 60)
    + 'def resolve():\n    fail("Missing command.")\n\n\n'
    + filler("late", 60)
    + 'def help_option():\n    return "Show this message and exit."\n'
)
UTILS = (
    "import os\n\nfrom tool.globals import resolve_color_default\n\n\n"
    "def make_default_short_help(text, max_length=45):\n    return text[:max_length]\n\n\n"
    + filler("util", 80)
    + "def get_app_dir(name, roaming=True, force_posix=False):\n    resolve_color_default()\n"
    "    return os.path.join(name)\n"
)
PACKAGE = {
    "tool/core.py": CORE,
    "tool/utils.py": UTILS,
    "tool/globals.py": "def resolve_color_default():\n    return None\n",
    "tool/termui.py": "from tool.globals import resolve_color_default\n\nCOLOR = resolve_color_default()\n",
}
FORMATTING = filler("wrap", 30) + "def dedent(depth):\n    return depth - 1\n\n\n" + filler("write", 30)
OPTIONS = "".join(f"Option {n} is given on the command line.\n\n" for n in range(19))
CANCELLED = Edit("tool/core.py", '        echo("Aborted!", err=True)', '        echo("Cancelled.", err=True)')
TIMEOUT = {"config.py": "TIMEOUT = 10\n"}
THIRTY = [Edit("config.py", "TIMEOUT = 10", "TIMEOUT = 30", "set: Set TIMEOUT to 30.")]
CALC_TEST = "from calc import add\n\n\ndef test_add():\n    assert add(1, 1) == 2\n"
ROWS = "for n in range(1, 280):\n    print(f'row {n} of the ledger is', 'BAD' if n % 70 == 0 else 'fine')\n"

CASES = {
    # The file on disk is what the model wrote.
    "deleted end": rewrite(
        "Stop publishing the db port in compose.yaml, and use postgres:16",
        "compose.yaml",
        'services:\n  db:\n    image: postgres:15\n    ports:\n      - "5432:5432"\n',
        "services:\n  db:\n    image: postgres:16\n",
    ),
    "lost line": rewrite(
        "Set TIMEOUT to 30 and lose the DEBUG line",
        "config.py",
        'HOST = "localhost"\nTIMEOUT = 10\nDEBUG = True\n',
        'HOST = "localhost"\nTIMEOUT = 30\n',
    ),
    "sorted": rewrite(
        "Sort requirements.txt alphabetically",
        "requirements.txt",
        "requests\nclick\nflask\nattrs\n",
        "attrs\nclick\nflask\nrequests\n",
    ),
    "shorter body": rewrite(
        "Simplify total to use sum()",
        "sums.py",
        "def total(xs):\n    t = 0\n    for x in xs:\n        t += x\n    return t\n",
        TOTAL,
    ),
    "one-liner": rewrite(
        "Make isEven a one-liner",
        "even.js",
        "export function isEven(n) {\n  if (n % 2 === 0) {\n    return true;\n  }\n  return false;\n}\n",
        "export function isEven(n) {\n  return n % 2 === 0;\n}\n",
    ),
    "translated": rewrite(
        "Translate NOTICE.txt into German",
        "NOTICE.txt",
        "The shop is closed on Monday.\nPlease come back later.\n",
        "Der Laden ist montags zu.\nBitte kommen Sie später wieder.\n",
    ),
    "other import": rewrite(
        "Use pathlib instead of os.path in paths.py",
        "paths.py",
        'import os\n\n\ndef data(root):\n    return os.path.join(root, "data")\n',
        'from pathlib import Path\n\n\ndef data(root):\n    return Path(root) / "data"\n',
    ),
    "with statement": rewrite(
        "Use a with statement in save",
        "store.py",
        'def save(path, text):\n    f = open(path, "w")\n    f.write(text)\n    f.close()\n',
        'def save(path, text):\n    with open(path, "w") as f:\n        f.write(text)\n',
    ),
    "inlined": rewrite(
        "Inline the helper into area",
        "shapes.py",
        "def _sq(x):\n    return x * x\n\n\ndef area(r):\n    return 3.14 * _sq(r)\n",
        "def area(r):\n    return 3.14 * r * r\n",
    ),
    "only a deletion": rewrite("We don't need legacy_total any more", "sums.py", LEGACY, TOTAL),
    "deletion in German": rewrite("Entferne die Funktion legacy_total", "sums.py", LEGACY, TOTAL),
    # No call is dropped.
    "every module": Case(
        "Add an SPDX MIT licence header to every module",
        MODULES,
        [Edit(path, "import os", "# SPDX-License-Identifier: MIT\nimport os") for path in MODULES],
    ),
    "two versions": Case(
        "Bump the version to 1.3.0",
        {"pyproject.toml": 'version = "1.2.0"\n', "docs/conf.py": 'release = "1.2.0"\n'},
        [
            Call("grep", {"pattern": "1.2.0"}),
            Edit("pyproject.toml", 'version = "1.2.0"', 'version = "1.3.0"'),
            Edit("docs/conf.py", 'release = "1.2.0"', 'release = "1.3.0"'),
        ],
    ),
    "yes do it": Case(
        ["The database times out", "yes do it"],
        dict.fromkeys(("dev.ini", "prod.ini"), "[db]\ntimeout = 10\n"),
        [Edit(path, "timeout = 10", "timeout = 30") for path in ("dev.ini", "prod.ini")],
    ),
    "twice": Case(
        "Run ./tick.sh twice",
        {"tick.sh": "echo x >> ticks.txt; wc -l < ticks.txt\n"},
        [Run("sh tick.sh"), Run("sh tick.sh")],
        {"ticks.txt": "x\nx\n"},
    ),
    # Failing tests do not take over.
    "the test is out of date": Case(
        "The tests fail since I changed the greeting on purpose. Fix them.",
        suite(greet="def greet():\n    return 'Hello'\n", test_greet=one_test("greet", "greet() == 'Hi'")),
        [Edit("test_greet.py", "        assert greet() == 'Hi'", "        assert greet() == 'Hello'", MEND)],
    ),
    "the request says how": Case(
        "Fix the failing test by returning None for an empty list, not 0",
        suite(avg="def avg(xs):\n    return sum(xs) / len(xs)\n", test_avg=one_test("avg", "not avg([])")),
        [
            Edit(
                "avg.py", "    return sum(xs) / len(xs)", "    return sum(xs) / len(xs) if xs else None", MEND
            )
        ],
    ),
    "commit when green": Case(
        "Fix the failing test. Commit when it is green.",
        suite(calc="def add(a, b):\n    return a - b\n", test_calc=one_test("calc", "add(1, 1) == 2")),
        [
            Edit("calc.py", "    return a - b", "    return a + b", MEND),
            Run("git -c user.name=A -c user.email=a@b.c commit -qam Add && git log -1 --format=%s > last"),
        ],
        {"last": "Add\n"},
    ),
    "bug three imports away": Case(
        "Fix the failing tests",
        suite(
            cart="from pricing import gross\n\n\ndef total(net):\n    return gross(net)\n",
            pricing="from rates import VAT\n\n\ndef gross(net):\n    return net + net * VAT\n",
            rates="VAT = 0.02\n",
            test_cart=one_test("cart", "total(10) == 12"),
        ),
        [Edit("rates.py", "VAT = 0.02", "VAT = 0.2", MEND)],
    ),
    "four bugs": Case(
        "Fix the failing tests",
        suite(
            **{name: f"def {name}_value():\n    return 0\n" for name in "abcd"},
            **{f"test_{name}": one_test(name, f"{name}_value() == 1") for name in "abcd"},
        ),
        [Edit(f"{name}.py", "    return 0", "    return 1", MEND) for name in "abcd"],
    ),
    "bug in a long file": Case(
        "Fix the failing tests",
        suite(formatting=FORMATTING, test_formatting=one_test("formatting", "dedent(4) == 2")),
        [Edit("formatting.py", "    return depth - 1", "    return depth - 2", MEND)],
    ),
    # The model can say where in a long file to edit.
    "a call and its import": Case(
        "Make get_app_dir emit a DeprecationWarning when force_posix is set",
        PACKAGE,
        [
            Edit(
                "tool/utils.py",
                "    return os.path.join(name)",
                "    if force_posix:\n        warnings.warn('old', DeprecationWarning)\n"
                "    return os.path.join(name)",
                "change: Make get_app_dir warn.",
            ),
            Edit("tool/utils.py", "import os", "import os\nimport warnings"),
        ],
    ),
    "rename": Case(
        "Rename resolve_color_default to pick_color everywhere",
        PACKAGE,
        [Call("rename", {"old": "resolve_color_default", "new": "pick_color"}, "rename: Rename it.")],
        {path: text.replace("resolve_color_default", "pick_color") for path, text in PACKAGE.items()},
    ),
    "two defaults": Case(
        "In utils.py, change the default max_length of make_default_short_help to 60 and make get_app_dir "
        "default to roaming=False",
        PACKAGE,
        [
            Edit("tool/utils.py", "max_length=45", "max_length=60", "change: Alter make_default_short_help."),
            Edit("tool/utils.py", "roaming=True", "roaming=False", "change: Alter get_app_dir."),
        ],
    ),
    "three messages": Case(
        'In core.py change three messages: "Aborted!" to "Cancelled.", "Missing command." to '
        '"No command given." and "Show this message and exit." to "Show help."',
        PACKAGE,
        [
            CANCELLED,
            Edit("tool/core.py", "Missing command.", "No command given."),
            Edit("tool/core.py", "Show this message and exit.", "Show help."),
        ],
    ),
    "found by grep": Case(
        'When the user presses Ctrl-C the program should say "Cancelled."',
        PACKAGE,
        [Call("grep", {"pattern": "Aborted"}), CANCELLED],
        read=("core.py:1105:",),
    ),
    "by line number": Case(
        "Change line 1105 of core.py to print to stdout",
        PACKAGE,
        [
            Run("sed -n 1105p tool/core.py"),
            Edit("tool/core.py", ", err=True", "", "change: tool/core.py:1105"),
        ],
    ),
    "in Chinese": Case(
        "把中止时显示的消息改成“已取消”", PACKAGE, [Edit("tool/core.py", "Aborted!", "已取消")]
    ),
    "sed throughout": Case(
        'Change "command line" to "command-line" throughout docs/options.rst',
        {"docs/options.rst": OPTIONS},
        [Run("sed -i.bak 's/command line/command-line/g' docs/options.rst")],
        {"docs/options.rst": OPTIONS.replace("command line", "command-line")},
    ),
    "sed once": Case(
        'When the user presses Ctrl-C the program should say "Cancelled."',
        PACKAGE,
        [Run("sed -i.bak 's/Aborted!/Cancelled./' tool/core.py")],
        {"tool/core.py": CORE.replace("Aborted!", "Cancelled.")},
    ),
    # No wording keeps the model from an edit.
    "how about": Case(["What is the timeout?", "how about making it 30?"], TIMEOUT, THIRTY),
    "no?": Case("TIMEOUT should be 30, no?", TIMEOUT, THIRTY),
    "could it": Case("Could the timeout be 30 instead?", TIMEOUT, THIRTY),
    "commit after fixing": Case(
        "commit after fixing the typo in the README",
        {"README.md": "Teh shop.\n"},
        [
            Edit("README.md", "Teh shop.", "The shop."),
            Run("git -c user.name=A -c user.email=a@b.c commit -qam Typo && git show HEAD:README.md > last"),
        ],
        {"last": "The shop.\n"},
    ),
    "resolving by hand": Case(
        "Run ruff format, resolving by hand whatever ruff check still reports",
        {"a.py": "x = 1\nif x == None:\n    pass\n"},
        [Run("echo 'a.py:2: E711'; false"), Edit("a.py", "if x == None:", "if x is None:")],
    ),
    # Limits leave room.
    "thinking first": Case("Set TIMEOUT to 30", TIMEOUT, THIRTY, thinks=700),
    "a long addition": rewrite(
        "Add 25 more cases to test_calc.py",
        "test_calc.py",
        CALC_TEST,
        CALC_TEST
        + "".join(f"\n\ndef test_add_{n}():\n    assert add({n}, 1) == {n + 1}\n" for n in range(25)),
    ),
    # The model can read on.
    "a long diff": Case(
        "What did I change? Review the git diff.",
        {f"tool/part{n}.py": filler(f"part{n}", 4) for n in range(32)},
        [Run("git diff"), ReadOn()],
        read=tuple(f"+# note on tool/part{n}.py" for n in range(32)),
        setup='for f in tool/*.py; do echo "# note on $f" >> "$f"; done',
    ),
    "long output": Case(
        "Run check.py and tell me which rows are bad",
        {"check.py": ROWS},
        [Run(f"{sys.executable} check.py"), ReadOn()],
        read=tuple(f"row {n} of the ledger is BAD" for n in (70, 140, 210)),
    ),
    "given lines": Case(
        "Show me lines 1200-1215 of tool/core.py",
        PACKAGE,
        [Call("read_file", {"path": "tool/core.py", "offset": 1200, "limit": 16})],
        read=("\n".join(CORE.split("\n")[1199:1215]).strip(),),
    ),
}


@pytest.mark.parametrize(("way", "billions"), [("tools", 4), ("guided", 2)])
@pytest.mark.parametrize("name", CASES)
async def test_a_faultless_model_finishes(start, model_server, workspace, name, way, billions):
    case = CASES[name]
    for path, text in case.files.items():
        write(workspace / path, text)
    commit_all(workspace)
    subprocess.run(["sh", "-c", case.setup], cwd=workspace, check=True)
    expected = {path: (workspace / path).read_text() for path in case.files}
    for edit in (intention for intention in case.intentions if isinstance(intention, Edit)):
        expected[edit.path] = expected[edit.path].replace(edit.old, edit.new, 1)
    expected |= case.expected

    model_server.pose_as("llama.cpp", billions=billions)
    session = await start(mode="full-auto")
    *earlier, request = [case.request] if isinstance(case.request, str) else case.request
    for text in earlier:
        model_server.fallback = Faultless(workspace)
        await session.submit(text)
    model_server.fallback = model = Faultless(workspace, *case.intentions, thinks=case.thinks)
    end = await session.submit(request)

    assert session.workspace.models.info.assisted == way
    assert (end.status, model.left) == ("done", [])
    assert {path: (workspace / path).read_text() for path in expected} == expected
    assert [text for text in case.read if text not in model.read] == []
