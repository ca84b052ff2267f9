"""How one model's server wants its requests, learnt from its refusals."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from tui.core.messages import Json
from tui.model.errors import RequestFailure

_NO_TOOLS = (
    r"not support (tool|function)|support tool use|enable-auto-tool-choice|requires --jinja"
    r"|\b(tools?|function)[ _]?(use|calling|calls)? (is |are )?not (supported|enabled)"
    r"|(unsupported|unrecognized) [\w ]+: '?tools\b(?![.\[])"
)
_BAD_SCHEMA = r"schema|grammar|generate parser|function_declarations|tools.{0,40}parameters"
_OUTPUT_LIMIT = re.compile(r"(?:at most|less than or equal to|range of max_tokens is \[1,) `?(\d{3,9})")
_OPTIONAL = {
    "temperature": "temperature",
    "top_p": r"top.?p\b",
    "stream_options": "stream_options|include_usage",
    "response_format": r"response.format|schema|grammar|structured|guided|samplers|(for|invalid) format",
    "chat_template_kwargs": "chat_template_kwargs|enable_thinking",
    "reasoning_effort": r"reasoning(?!_content)|\bthink",
}
"""The fields that a request can do without, and the words in which servers refuse each."""


def _label(name: str, value: object) -> str:
    """A model that refuses one level of reasoning may take another."""
    return f"{name} {value}" if name in ("reasoning_effort", "chat_template_kwargs") else name


@dataclass(frozen=True)
class ServerQuirks:
    """The form of request that one model's server accepts, as learnt from its refusals."""

    protocol: Literal["native", "text"] = "native"
    limit_name: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    output_limit: int | None = None
    refused: frozenset[str] = frozenset()
    """Optional fields that are left out."""
    simple_schemas: bool = False
    short_ids: bool = False
    reasoning_content: bool = False
    """The server insists on the reasoning of every message."""
    thought_fields: tuple[str, ...] = ()
    """Where the server reads the reasoning of the current turn."""

    def accepted(self, fields: Json) -> Json:
        return {name: value for name, value in fields.items() if _label(name, value) not in self.refused}

    def adapted(self, failure: RequestFailure, body: Json, may_switch: bool) -> "ServerQuirks":
        """What to try after `body` met this refusal. Changes go one way only, so the tries come to an end."""
        if failure.status not in (400, 404, 422, 500, 501):
            return self
        if "tools" in body:
            if failure.mentions(_NO_TOOLS) or (self.simple_schemas and failure.mentions(_BAD_SCHEMA)):
                return replace(self, protocol="text") if may_switch else self
            if failure.mentions(_BAD_SCHEMA):
                return replace(self, simple_schemas=True)
        limit = _OUTPUT_LIMIT.search(failure.message)
        if limit and failure.mentions(r"max_\w*tokens") and 0 < int(limit[1]) < body[self.limit_name]:
            return replace(self, output_limit=int(limit[1]))
        if "max_tokens" in body and failure.mentions("max_completion_tokens"):
            return replace(self, limit_name="max_completion_tokens")
        if failure.mentions(r"tool.call.ids?\b.*(length|too long|pattern)"):
            return replace(self, short_ids=True)
        if failure.mentions(r"missing.{0,20}reasoning_content|reasoning_content.*(missing|passed back)"):
            return replace(self, reasoning_content=True)
        for name, value in self.accepted(body).items():
            if name in _OPTIONAL and failure.mentions(_OPTIONAL[name]):
                return replace(self, refused=self.refused | {_label(name, value)})
        return self
