"""Choosing the model: from a server that runs here, from one at a URL, or in the built-in engine."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, get_args

from tui.core.errors import UserError
from tui.core.events import Activity, Notice
from tui.core.settings import Effort
from tui.settings.load import load_settings

if TYPE_CHECKING:
    from tui.app.app import GbsApp
    from tui.app.dialogs.picker import Option

Step = Callable[[], Awaitable[bool]]
"""One way to a model. False if the user went back."""
IN_USE = "in use"
WINDOWS = (8192, 16384, 32768, 65536)
EFFORTS: dict[str, Effort | None] = {"default": None} | {effort: effort for effort in get_args(Effort)}


async def first_run(gbs: "GbsApp") -> None:
    """At launch, with no model chosen or with the built-in engine's, which may not be downloaded yet."""
    from tui.model.engine.model_files import DEFAULT_MODEL, locate

    if (spec := gbs.runtime.settings.local) is None:
        options = await _found(gbs)
        if not (gbs.runtime.model or _occupied(gbs)):
            await _offer(gbs, options)
    elif not await asyncio.to_thread(locate, spec):
        from tui.app.commands.engine import set_up_engine

        if _occupied(gbs):
            gbs.emit(Notice(f"{spec or DEFAULT_MODEL} is not on this machine. /model sets it up.", "warning"))
        else:
            await set_up_engine(gbs, spec)


def _occupied(gbs: "GbsApp") -> bool:
    """A dialog that opened now would take keys that were meant for something else."""
    return bool(gbs.composer.text or len(gbs.screen_stack) > 1 or gbs.sidebar.opened)


async def choose(gbs: "GbsApp", name: str) -> None:
    settings = gbs.runtime.settings
    if name.lower().endswith(".gguf"):
        from tui.app.commands.engine import set_up_engine

        await set_up_engine(gbs, name)
    elif name and settings.base_url and settings.local is None:
        await _use(gbs, settings.base_url, name)
        await _warn_if_unlisted(gbs, settings.base_url, name)
    else:
        await _offer(gbs, await _found(gbs))


async def _warn_if_unlisted(gbs: "GbsApp", url: str, name: str) -> None:
    """Only a warning, as some servers answer to names that they do not list."""
    from tui.model.errors import choose_from
    from tui.model.servers.find_local import list_models

    with contextlib.suppress(UserError):  # the next message will say what is wrong with the server
        names = await list_models(url, gbs.runtime.settings.api_key)
        if names and not {name, f"{name}:latest"} & set(names):
            gbs.emit(Notice(f"The server does not list {name}. {choose_from(names)}", "warning"))


async def _found(gbs: "GbsApp") -> "list[Option[Step]]":
    from tui.app.dialogs.picker import Option
    from tui.model.servers.find_local import find_servers, list_models

    settings, model = gbs.runtime.settings, gbs.runtime.model
    gbs.emit(Activity("Looking for models"))
    try:
        servers = {
            s.base_url: (f"{s.kind} at {s.base_url}".removeprefix("unknown at "), s.models)
            for s in await find_servers()
        }
        if (url := settings.base_url) and url not in servers:
            servers = {url: (url, await list_models(url, settings.api_key)), **servers}
    except UserError as problem:
        gbs.emit(Notice(str(problem), "warning"))
    finally:
        gbs.emit(Activity())
    current = (settings.base_url, model.name) if model else None
    return [
        Option(partial(_use, gbs, url, name), name, place, IN_USE * ((url, name) == current))
        for url, (place, names) in servers.items()
        for name in names
    ]


async def _offer(gbs: "GbsApp", found: "list[Option[Step]]") -> None:
    from tui.app.commands.engine import set_up_engine
    from tui.app.dialogs.picker import Option, Picker

    options: list[Option[Step]] = [
        *found,
        Option(
            partial(set_up_engine, gbs, gbs.runtime.settings.local or ""),
            "Built-in engine",
            "Run a model here, with no server",
        ),
        Option(partial(_other_server, gbs), "Another server", "Any OpenAI-compatible URL"),
    ]
    text = "" if found else "No model was found here on Ollama, LM Studio, llama.cpp or vLLM."
    start = next((index for index, option in enumerate(options) if option.note == IN_USE), 0)
    while step := await gbs.ask(Picker("Choose a model", options, text, start=start)):
        if await step():
            return


async def _other_server(gbs: "GbsApp") -> bool:
    from tui.app.dialogs.form import FormDialog
    from tui.app.dialogs.picker import Option, Picker
    from tui.model.servers.find_local import list_models

    fields = {
        "url": {"title": "URL", "description": "Such as http://localhost:8000/v1"},
        "variable": {"title": "Key's variable", "description": "Its name, such as MY_API_KEY; not the key"},
        "model": {"title": "Model", "description": "Leave it empty to pick from the server's list"},
    }
    text = ""
    while values := await gbs.ask(
        FormDialog("Another server", text, {"properties": fields, "required": ["url"]})
    ):
        for name, field in fields.items():
            field["default"] = values.get(name, "").strip()
        url, variable, model = (field["default"] for field in fields.values())
        try:
            if variable and variable not in os.environ:
                # Never echoed, as it may be the key itself.
                fields["variable"]["default"] = ""
                raise UserError("No environment variable has that name. Export it, and start gbs-tui again.")
            settings, _ = await asyncio.to_thread(load_settings, base_url=url, api_key_env=variable or None)
            url = settings.base_url or url
            if not model:
                if not (names := await list_models(url, settings.api_key)):
                    raise UserError(f"{url} lists no model. Type the name of one.")
                picker = Picker(f"Models at {url}", [Option(name, name) for name in names])
                model = names[0] if len(names) == 1 else await gbs.ask(picker) or ""
            if model:
                return await _use(gbs, url, model, variable or None)
        except UserError as problem:
            text = f"✕ {problem}"
    return False


async def _use(gbs: "GbsApp", url: str, name: str, variable: str | None = None) -> bool:
    await gbs.runtime.use_model(base_url=url, model=name, api_key_env=variable)
    gbs.emit(Notice(f"Using {name} at {url}."))
    return True


async def reasoning(gbs: "GbsApp", name: str) -> None:
    from tui.app.dialogs.picker import Option, Picker

    if name and name not in EFFORTS:
        raise UserError(f"There is no level {name}. Choose from {', '.join(EFFORTS)}.")
    start = list(EFFORTS.values()).index(gbs.runtime.settings.reasoning)
    options = [Option(level, level) for level in EFFORTS]
    if chosen := name or await gbs.ask(Picker("Reasoning", options, start=start)):
        gbs.runtime.set_reasoning(EFFORTS[chosen])
        gbs.emit(Notice(f"Reasoning: {chosen}."))


async def enlarge(gbs: "GbsApp", _: str) -> None:
    from tui.app.dialogs.picker import Option, Picker

    if not (model := gbs.runtime.model):
        raise UserError("No model is chosen yet. Pick one with /model.")
    await model.prepare(gbs.emit)
    sizes = sorted({min(size, model.largest_window) for size in WINDOWS})
    options = [Option(size, f"{size:,} tokens") for size in sizes if size > model.window]
    if not model.can_enlarge or not options:
        raise UserError(
            f"The window of {model.name} cannot be enlarged from here. Set it where it is served."
        )
    text = f"{model.name} has {model.window:,} tokens. An alias takes no disk space, but more memory to run."
    if size := await gbs.ask(Picker("A larger window", options, text, verb="make the alias")):
        alias = await model.enlarge(size)
        await gbs.runtime.use_model(model=alias)
        gbs.emit(Notice(f"Using {alias}."))
