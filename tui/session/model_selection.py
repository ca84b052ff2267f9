"""Which model is in use, and remembering the user's pick."""

from dataclasses import replace
from typing import Any

from tui.core.errors import UsageError
from tui.core.settings import Settings
from tui.model.chat_model import ChatModel
from tui.settings.load import edit_settings, load_settings
from tui.system.logs import keep_out


class Models:
    def __init__(self, settings: Settings) -> None:
        keep_out(settings.api_key)
        chosen = settings.base_url or settings.local is not None
        self.main = ChatModel(settings) if chosen else None
        self.subagent = self.main
        if self.main and settings.subagent_model:
            self.subagent = self.main.sibling(settings.subagent_model)

    async def close(self) -> None:
        for model in {self.subagent, self.main}:
            if model:
                await model.close()


def switched(
    settings: Settings, base_url: str | None, model: str | None, api_key_env: str | None, local: str | None
) -> Settings:
    """The settings with another model. With neither `base_url` nor `local`, it is on the same server."""
    if local is None and not api_key_env and base_url in (None, settings.base_url):
        return replace(settings, model=model)
    fresh, _ = load_settings(base_url=base_url, api_key_env=api_key_env, local=local)
    key_env = api_key_env or (fresh.api_key_env if fresh.api_key else None)
    return replace(
        settings,
        base_url=fresh.base_url,
        api_key=fresh.api_key,
        api_key_env=key_env,
        local=fresh.local,
        model=model,
        subagent_model=None,
    )


def remember(settings: Settings) -> None:
    """Store the model in use as the default."""
    with edit_settings() as stored:
        values: dict[str, Any] = {
            "baseUrl": settings.base_url,
            "model": settings.model,
            "local": settings.local,
        }
        if stored.get("baseUrl") != settings.base_url:
            # These were set for the other server, and its key must not go to this one.
            values |= {"apiKeyEnv": settings.api_key_env if settings.api_key else None, "subagentModel": None}
        elif settings.api_key_env:
            values["apiKeyEnv"] = settings.api_key_env
        for key, value in values.items():
            if value is None:
                stored.pop(key, None)
            else:
                stored[key] = value


async def only_choice(settings: Settings) -> Settings:
    """With no one to ask: the one model that is running here. Raises UsageError if there is not just one."""
    from tui.model.servers.find_local import find_servers

    found = [(server.base_url, name) for server in await find_servers() for name in server.models]
    named = [
        (url, name) for url, name in found if settings.model in (None, name, name.removesuffix(":latest"))
    ]
    if len(named) == 1:
        return switched(settings, *named[0], None, None)
    if found:
        lines = "".join(f"\n  --base-url {url} --model {name}" for url, name in found[:20])
        raise UsageError(f"No model is chosen. Run gbs-tui to pick one, or add one of these:{lines}")
    raise UsageError(
        "No model server is set, and none was found on this machine. "
        "Run gbs-tui to set one up, or give --base-url URL --model NAME, or --local FILE.gguf."
    )
