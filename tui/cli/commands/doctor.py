"""`gbs-tui doctor`: checks each thing that a turn depends on, and says how to mend what is wrong."""

import argparse
import asyncio
import json
import shutil
from collections.abc import AsyncIterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from tui.cli.arguments import options_from
from tui.core.errors import UserError
from tui.core.events import Event
from tui.core.messages import UserMessage
from tui.core.model import Request
from tui.core.settings import Settings
from tui.core.tool import ToolSpec
from tui.model.chat_model import SMALL_WINDOW, ChatModel
from tui.model.embeddings.files import DEFAULT_MODEL
from tui.session.extensions import Extensions
from tui.session.model_selection import Models, only_choice
from tui.session.session import Runtime
from tui.system.ripgrep import ripgrep
from tui.text.sanitize import clean, plural

_SIGNS = {"ok": "✓", "warning": "!", "failed": "✕"}
_TRIAL = Request(
    "You are a coding agent. Do what the user asks by calling tools.",
    (
        ToolSpec(
            "read_file",
            "Read a file.",
            {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
        ),
    ),
    (UserMessage("Read the file notes.txt"),),
    max_tokens=512,
)


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str


def run(args: argparse.Namespace, workspace: Path, settings: Settings) -> int:
    async def examine() -> list[Check]:
        checks = []
        for group in (
            _model(settings),
            _extensions(Runtime(options_from(args, workspace), _ignore)),
            _programs(),
        ):
            async for check in group:
                checks.append(check)
                if not args.json:
                    detail = clean(check.detail).replace("\n", "\n" + " " * 11)
                    print(f"{_SIGNS[check.status]} {check.name:<8} {detail}", flush=True)
        return checks

    checks = asyncio.run(examine())
    if args.json:
        print(json.dumps({"checks": [asdict(check) for check in checks]}, indent=2))
    return int(any(check.status == "failed" for check in checks))


def _ignore(event: Event) -> None:
    """What matters of the events is in the checks' results."""


async def _model(settings: Settings) -> AsyncIterator[Check]:
    models = Models(settings)
    try:
        if models.main is None:
            settings = await only_choice(settings)
            models = Models(settings)
        assert models.main
        await models.main.prepare(_ignore)
        reply = await models.main.complete(_TRIAL, _ignore)
        yield Check(
            "model", "ok", f"{models.main.name} answers at {settings.base_url or 'the built-in engine'}"
        )
        yield _window(models.main)
        if any(call.name == "read_file" and not call.problem for call in reply.message.calls):
            yield Check("tools", "ok", f"The model made a trial call, by the {models.main.protocol} protocol")
        else:
            other = "native" if models.main.protocol == "text" else "text"
            cure = f"Try a model that is trained for tools, or `toolProtocol: {other}` in the settings."
            yield Check("tools", "warning", f"The model made no call when asked for one. {cure}")
    except UserError as error:
        yield Check("model", "failed", str(error))
    finally:
        await models.close()


def _window(model: ChatModel) -> Check:
    size = f"{model.window:,} tokens"
    if not model.window_known:
        cure = "Set contextWindow in the settings, or pass --context N."
        return Check("window", "warning", f"The server does not say, so {size} are assumed. {cure}")
    if model.window >= SMALL_WINDOW:
        return Check("window", "ok", size)
    cure = "Start the server with a larger context, and raise contextWindow or --context if you set it."
    if model.can_enlarge:
        cure = "/model in the app can make a larger alias, or start Ollama with OLLAMA_CONTEXT_LENGTH=16384."
    return Check("window", "warning", f"{size} is small, so long tasks will compact often. {cure}")


async def _extensions(runtime: Runtime) -> AsyncIterator[Check]:
    try:
        await runtime.extensions.load()
        runtime.servers.begin()
        await runtime.servers.settled()
        skills, servers = runtime.skills.listing(), runtime.servers.listing()
        search = await _search(runtime.extensions)
    finally:
        await runtime.close()
    usable = sum(skill.status in ("ready", "manual") for skill in skills)
    yield Check(
        "skills",
        "ok",
        f"{usable:,} of {len(skills):,} usable" if skills else "None. `gbs-tui skills new NAME` starts one",
    )
    for skill in skills:
        if skill.status == "invalid":
            yield Check("skills", "warning", f"{skill.name}: {skill.problem}")
    if waiting := sum(skill.status == "needs-consent" for skill in skills):
        yield Check("skills", "warning", f"{plural(waiting, 'skill')} without consent. Run `gbs-tui trust`.")
    for problem in runtime.servers.problems:
        yield Check("servers", "warning", problem)
    if not servers:
        yield Check("servers", "ok", "None. `gbs-tui mcp add NAME -- COMMAND` adds one")
    for server in servers:
        if server.state in ("ready", "disabled"):
            state = plural(len(server.tools), "tool") if server.state == "ready" else "switched off"
            yield Check("servers", "ok", f"{server.name}: {state}")
        else:
            cure = {
                "needs-consent": "Run `gbs-tui trust`.",
                "needs-login": f"Run `gbs-tui mcp login {server.name}`.",
            }.get(server.state, f"Mend its entry ({server.source}), or switch it off with `enabled: false`.")
            yield Check("servers", "warning", f"{server.name}: {server.problem or server.state}\n{cure}")
    yield search


async def _search(extensions: Extensions) -> Check:
    if (spec := extensions.embedding_model) is None:
        return Check("search", "ok", "By words. /embeddings in the app adds search by meaning")
    try:
        await extensions.embeddings.loaded()
    except UserError as error:
        return Check("search", "warning", f"By words alone. {error}")
    return Check("search", "ok", f"By words and meaning, with {spec or DEFAULT_MODEL}")


async def _programs() -> AsyncIterator[Check]:
    if git := shutil.which("git"):
        yield Check("git", "ok", git)
    else:
        yield Check("git", "warning", "git is not on PATH, so changes cannot be undone. Install git.")
    try:
        yield Check("ripgrep", "ok", ripgrep())
    except UserError as error:
        yield Check("ripgrep", "warning", str(error))
