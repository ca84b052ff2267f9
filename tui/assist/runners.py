"""How a project's tests are run, going by the request or else by its files."""

import re

from tui.assist.project import Project

RUNS_TESTS = re.compile(
    r"(?:[\w./-]*/)?(?:(?:python[\d.]* -m|npx|uv run|poetry run|bundle exec) )*"
    r"(?:pytest|unittest|jest|vitest|mocha|rspec|phpunit|ctest|tox|node --test"
    r"|(?:npm|pnpm|yarn|bun|deno|cargo|go|make|mvn|gradlew?|dotnet|mix)(?: run)? test"
    r"|(?:python[\d.]*|node) [\w./-]*test[\w./-]*)(?: [\w./:=-]+)*"
)
"""A whole command that runs tests, and does nothing else."""
_MARKERS = (
    ("package.json", r'"test"\s*:', "npm test"),
    ("Cargo.toml", "", "cargo test -q"),
    ("go.mod", "", "go test ./..."),
    ("Makefile", r"(?m)^test\s*:", "make test"),
)


async def test_command(project: Project, request: str) -> str | None:
    for quoted in re.findall(r"`([^`\n]+)`", request):
        if line := RUNS_TESTS.fullmatch(quoted):
            return line[0]
    for name, sign, command in _MARKERS:
        if (text := project.text(name)) is not None and re.search(sign, text):
            return command
    files = await project.files()
    if not (tests := [path for path in files if re.search(r"(?:^|/)test\w*\.py$|_test\.py$", path)]):
        return None
    if await project.holding("pytest") or "unittest" not in (project.text(tests[0]) or ""):
        return "python3 -m pytest -q --tb=short"
    folder = tests[0].rpartition("/")[0]
    loose = re.fullmatch(r"[\w/]+", folder) and f"{folder}/__init__.py" not in files
    return f"python3 -m unittest discover -s {folder}" if loose else "python3 -m unittest"
