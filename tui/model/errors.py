"""What went wrong with a request: whether to try again, and what to tell the user if not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tui.model.http.base_url import BaseUrl
from tui.model.loose_json import count, dig, parse, string, written
from tui.text.sanitize import one_line

_OVERFLOW = (
    r"context_length_exceeded|exceed_context_size|maximum context length|(prompt|input) is too long"
    r"|exceed\w* (\S+ ){0,4}context|context (\S+ ){0,2}(exceeded|overflows)|greater than the context"
    r"|maximum (model|prompt) length|exceeds the maximum number of tokens"
)
_UNPARSED_CALL = (
    r"pars\w+ (the )?(tool|function).?call|(tool|function).?call pars|failed to parse (input|json|xml)"
    r"|invalid diff|output that does not match|xml syntax error|expected element type|invalid character '"
    r"|unexpected end of json|tool '[^']*' not found"
)
_WINDOW = re.compile(
    r"(?:context (?:length|size|window)|(?:model|prompt) length|n_ctx|tokens allowed|tokens >)"
    r"(?: is| of| only|[ :=(])*(\d[\d,]{2,10})",
    re.IGNORECASE,
)
_MODELS_NAMED = 12


@dataclass(eq=False)
class RequestFailure(Exception):
    """One failed request to a model server, with what is known of its cause."""

    kind: Literal["status", "unreachable", "dropped", "silent", "garbled"]
    message: str = ""
    status: int = 0
    code: str = ""
    """The error's machine-readable names, such as its code, type and parameter."""
    window: int = 0
    retry_after: float | None = None

    @classmethod
    def reported(cls, body: Any, status: int = 0) -> "RequestFailure":
        """From an error's body, as text or decoded. Without a status, it came in mid-stream."""
        if isinstance(body, str):
            body = parse(body) or body
        if isinstance(body, list) and body:
            body = body[0]
        error = dig(body, "error") or dig(body, "detail") or body
        message = string(error) or string(dig(error, "message")) or (written(error) if error else "")
        if upstream := string(dig(error, "metadata", "raw")):  # a gateway's own message says little
            message += f": {upstream}"
        code = " ".join(string(dig(error, key)) for key in ("code", "type", "param"))
        if not status:
            named = count(dig(error, "code"))
            status = named if 400 <= named < 600 else 400 if "invalid_request" in code else 500
        return cls("status", message, status, code, count(dig(error, "n_ctx")))

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, f"{self.message[:4000]} {self.code}", re.IGNORECASE))

    @property
    def overflow(self) -> bool:
        return self.status != 429 and self.mentions(_OVERFLOW)

    @property
    def unparsed_call(self) -> bool:
        """The model's output was at fault, so the same request would fail in the same way."""
        return (self.status == 500 and self.mentions(_UNPARSED_CALL)) or "tool_use_failed" in self.code

    @property
    def named_window(self) -> int:
        match = _WINDOW.search(self.message)
        return self.window or (int(match[1].replace(",", "")) if match else 0)

    @property
    def loading(self) -> bool:
        return self.status == 503 and self.mentions(r"\bloading\b")

    @property
    def transient(self) -> bool:
        if self.status == 429:
            return not self.mentions("insufficient_quota")
        return self.kind == "dropped" or self.status == 408 or (self.status >= 500 and self.status != 501)

    @property
    def headline(self) -> str:
        if self.kind != "status":
            return "The connection to the model server was lost"
        return "The model server is rate limiting" if self.status == 429 else "The model server failed"

    def advice(self, address: BaseUrl, *, key: str, model: str = "", models: Sequence[str] = ()) -> str:
        """The whole message for the user. `key` names the variable whose key was sent, if one was."""
        said = one_line(self.message, 400).rstrip(".")
        server = f"The model server at {address}"
        if self.kind == "unreachable":
            return (
                f"Could not connect to the model server at {address} ({said}). "
                "Start it, or choose another with /model or --base-url."
            )
        if self.kind == "dropped":
            return f"{server} keeps dropping the connection ({said}). See its log, then try again."
        if self.kind == "silent":
            return f"{server} did not answer in time. See its log, then try again."
        if self.kind == "garbled":
            return f"{server} did not answer as an OpenAI-compatible API does: {said}. {_check_url(address)}"
        if 300 <= self.status < 400:
            return (
                f"{server} redirects to {said}. Redirects are not followed: use the final URL as --base-url."
            )
        answer = f"{server} answered {self.status}{': ' if said else ''}{said}."
        return f"{answer} {self._remedy(address, key, model, models)}"

    def _remedy(self, address: BaseUrl, key: str, model: str, models: Sequence[str]) -> str:
        if self.status in (401, 403):
            if key:
                return f"Check the key in {key}."
            return "No key was sent: put one in GBS_API_KEY, or name its variable in the apiKeyEnv setting."
        if self.status in (400, 404) and self.mentions(r"model\b.*(not.found|not exist)|invalid model"):
            return f"It has no model named {one_line(model)}. {choose_from(models)}"
        if self.status in (404, 405):
            return f"{_check_url(address)} Check the model's name (--model) too."
        if self.status in (402, 429):
            wait = f" It asks for a wait of {self.retry_after:.0f} s." if self.retry_after else ""
            return f"Try again later, or check the account's limits.{wait}"
        if self.mentions(r"tool call arguments"):
            return "It could not read a tool call. Try again, or start afresh with /new."
        if self.mentions(r"\btools?\b|schema"):
            return "If the model cannot call tools, set toolProtocol: text."
        return "Try again, or choose another model with /model."


def _check_url(address: BaseUrl) -> str:
    return f"Check the base URL (--base-url){'' if address.versioned else ', which usually ends in /v1'}."


def choose_from(models: Sequence[str]) -> str:
    if not models:
        return "Choose a model with /model or --model."
    names = ", ".join(one_line(name, 80) for name in models[:_MODELS_NAMED])
    more = f" and {len(models) - _MODELS_NAMED} more" if len(models) > _MODELS_NAMED else ""
    return f"Choose one with /model or --model: {names}{more}."
