"""The fields of a request that steer generation: the user's, the request's and the model's own."""

from tui.core.messages import Json
from tui.core.model import CodeBlock, Request
from tui.core.settings import Effort
from tui.model.vendors import Traits
from tui.settings.schema import Settings


def sampling(request: Request, settings: Settings, server: Traits, own: Json) -> Json:
    """`own` holds the model's values, for a server that would not apply them unasked."""
    temperature = request.temperature if settings.temperature is None else settings.temperature
    chosen = {"temperature": temperature, "top_p": settings.top_p}
    fields = own | {name: value for name, value in chosen.items() if value is not None}
    if effort := request.reasoning or settings.reasoning:
        fields |= _reasoning(effort, server)
    if request.schema is not None:
        schema = {"name": "reply", "schema": request.schema}
        fields["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.code and server.takes_grammar and effort == "off":
        fields["grammar"] = _grammar(request.code)
    if server.reports_progress:
        fields |= {"return_progress": True, "timings_per_token": True}
    return fields


def _grammar(code: CodeBlock) -> str:
    """In llama.cpp's GBNF. It leaves no room for reasoning."""
    start = "".join(f"\\U{ord(character):08x}" for character in code.start)
    first = f'"{start}" [^\\n]* "\\n"' if start else "line" if code.one_line else ""
    return (
        f'root ::= "```" [a-z+#]* "\\n" {first} {"" if code.one_line else "line*"} "```" "\\n"?\n'
        'line ::= ("`"? "`"? [^`\\n] [^\\n]*)? "\\n"'
    )


def _reasoning(effort: Effort, server: Traits) -> Json:
    for_server = {"reasoning_effort": "none" if effort == "off" else effort}
    if server.reasoning_switch == "server":
        return for_server
    # Most templates know only a switch, and a few a level.
    level = {} if effort == "off" else {"reasoning_effort": effort}
    for_template = {"chat_template_kwargs": {"enable_thinking": effort != "off", **level}}
    return for_template | (for_server if server.reasoning_switch == "either" else level)
