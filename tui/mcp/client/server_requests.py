"""What we do with a server's own messages: forms, roots, its log, and notices of changed lists."""

import json

import anyio
import mcp_types as types
from mcp.client.session import ClientRequestContext, IncomingMessage

from tui.core.messages import Json
from tui.mcp.client.pausable_timeout import PausableTimeout
from tui.mcp.types import ConnectionCallbacks
from tui.text.json_values import mapping

_CHANGES = (
    types.ToolListChangedNotification,
    types.PromptListChangedNotification,
    types.ResourceListChangedNotification,
)


class ServerRequestHandler:
    """Handles the requests and notifications that a server sends to us."""

    def __init__(self, callbacks: ConnectionCallbacks, timeouts: PausableTimeout) -> None:
        self._callbacks = callbacks
        self._timeouts = timeouts
        self._forms: set[anyio.CancelScope] = set()

    def withdraw_forms(self) -> None:
        for form in self._forms:
            form.cancel()

    async def elicit(
        self, context: ClientRequestContext, params: types.ElicitRequestParams
    ) -> types.ElicitResult:
        schema, url = (params.requested_schema, None) if params.mode == "form" else (None, params.url)
        with anyio.CancelScope() as form, self._timeouts.paused():
            self._forms.add(form)
            try:
                action, values = await self._callbacks.elicit(params.message, schema, url)
            finally:
                self._forms.remove(form)
            if action != "accept" or schema is None:
                return types.ElicitResult(action=action)
            return types.ElicitResult(action=action, content=_defaults(schema) | (values or {}))
        return types.ElicitResult(action="cancel")

    async def roots(self, context: ClientRequestContext) -> types.ListRootsResult:
        folder = self._callbacks.roots
        roots = [{"uri": folder.as_uri(), "name": folder.name}] if folder else []
        return types.ListRootsResult.model_validate({"roots": roots})

    async def notice(self, message: IncomingMessage) -> None:
        if isinstance(message, _CHANGES):
            self._callbacks.lists_changed()
        elif isinstance(message, types.LoggingMessageNotification):
            data = message.params.data
            text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
            self._callbacks.log(f"{message.params.level}: {text}")


def _defaults(schema: Json) -> Json:
    fields = {name: mapping(field) for name, field in mapping(schema.get("properties")).items()}
    return {name: field["default"] for name, field in fields.items() if field.get("default") is not None}
