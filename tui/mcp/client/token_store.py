"""One server's OAuth tokens on disk, in a private file that several instances can share."""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import Callable

from mcp.client.oauth import Challenge, StoredTokens, StoreKey
from pydantic import ValidationError

from tui.core.errors import UserError
from tui.core.messages import Json
from tui.system.app_dirs import data_folder
from tui.system.state_file import StateFile
from tui.text.json_values import mapping


class TokenStore:
    """One server's OAuth tokens. The file is named by the server's URL, so no other URL gets them."""

    def __init__(self, url: str, secret: Callable[[str], None] = lambda _: None) -> None:
        name = hashlib.sha256(url.encode(errors="replace")).hexdigest()
        self._file = StateFile(data_folder() / "mcp-logins" / f"{name}.json")
        self._secret = secret
        self._reported: str | None = None

    async def get(self, key: StoreKey, /) -> str | None:
        # Every request reads this small file. A thread would cost more than the read.
        value = _value(self._file.read(), key)
        self._report_secrets(key, value)
        return value

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        def swap() -> bool:
            with self._file.edit() as data:
                if _value(data, key) != expected:
                    return False
                records = data["records"] = _live(data)
                records[str(key)] = {"value": value, "expires": None if ttl is None else time.time() + ttl}
                if value is None:
                    del records[str(key)]
                return True

        self._report_secrets(key, value)
        return await asyncio.to_thread(swap)

    def challenge(self) -> Challenge | None:
        """What the server last asked for, which a later login, perhaps in another run, must obtain."""
        try:
            return Challenge.model_validate(self._file.read().get("challenge"))
        except ValidationError:
            return None

    def keep_challenge(self, challenge: Challenge | None) -> None:
        """Blocking."""
        with contextlib.suppress(UserError), self._file.edit() as data:
            data["challenge"] = challenge and challenge.model_dump(mode="json")

    def delete(self) -> bool:
        """Whether there was a login. Raises UserError."""
        try:
            had_tokens = any("/tokens/" in key for key in _live(self._file.read()))
        except UserError:
            had_tokens = True
        try:
            self._file.path.unlink(missing_ok=True)
        except OSError as error:
            raise UserError(f"Could not delete {self._file.path}: {error.strerror}.") from None
        return had_tokens

    def _report_secrets(self, key: StoreKey, value: str | None) -> None:
        if key.kind != "tokens" or value in (None, self._reported):
            return
        self._reported = value
        with contextlib.suppress(ValidationError):
            if tokens := StoredTokens.model_validate_json(value or "").tokens:
                client_secret = tokens.client.client_secret if tokens.client else None
                for secret in filter(None, (tokens.access_token, tokens.refresh_token, client_secret)):
                    self._secret(secret)


def _live(data: Json) -> Json:
    return {
        key: record
        for key, record in mapping(data.get("records")).items()
        if isinstance(mapping(record).get("value"), str)
        and (record.get("expires") or float("inf")) > time.time()
    }


def _value(data: Json, key: StoreKey) -> str | None:
    record = _live(data).get(str(key)) if data else None
    return str(record["value"]) if record else None
