"""How a project's tests are run, going by the request or else by its files."""

import re

from tui.assist.project import Project

RUNS_TESTS = re.compile(r"\b(?:pytest|unittest|test|jest|vitest|mocha|rspec|phpunit|ctest|tox)\b")
_MARKERS = (
    ("package.json", r'"test"\s*:', "npm test"),
    ("Cargo.toml", "", "cargo test -q"),
    ("go.mod", "", "go test ./..."),
    ("Makefile", r"(?m)^test\s*:", "make test"),
)


async def test_command(project: Project, request: str) -> str | None:
    for quoted in re.findall(r"`([^`\n]+)`", request):
        # Only a plain line: the request may quote a test's name, or what it printed.
        line = re.fullmatch(r"[a-z][\w.-]*(?: [\w./:=-]+)+|pytest|jest|tox", quoted)
        if line and RUNS_TESTS.search(quoted):
            return line[0]
    for name, sign, command in _MARKERS:
        if (text := project.text(name)) is not None and re.search(sign, text):
            return command
    files = await project.files()
    if not (tests := [path for path in files if re.search(r"(?:^|/)test\w*\.py$|_test\.py$", path)]):
        return None
    if await project.holding("pytest") or "unittest" not in (project.text(tests[0]) or ""):
        return "python3 -m pytest -q -x"
    folder = tests[0].rpartition("/")[0]
    loose = re.fullmatch(r"[\w/]+", folder) and f"{folder}/__init__.py" not in files
    return f"python3 -m unittest discover -s {folder}" if loose else "python3 -m unittest"
