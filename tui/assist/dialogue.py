"""The conversation as a constrained model reads it: plain turns, with one call in each reply."""

import json
from collections.abc import Sequence
from dataclasses import replace

from tui.assist.intent import intent
from tui.assist.menu import ANSWER, EDIT
from tui.assist.progress import Progress
from tui.core import tokens
from tui.core.messages import AssistantMessage, Message, Result, ToolCall, ToolMessage, UserMessage
from tui.core.model import Request

_DIFF_TOKENS = 150
_RESTATED_TOKENS = 80
_FRAME_TOKENS = 50
_REQUESTS = {
    "question": "Question: {}\n\nIf the text above tells, answer now. If not, call the tool that can tell.",
    "action": "Task: {}",
    "unknown": "{}",
}
_ONWARD = "If that is all that was asked, answer. If not, make the next call."


def as_text(messages: Sequence[Message]) -> tuple[Message, ...]:
    turns: list[Message] = []
    calls: dict[str, ToolCall] = {}
    start = 0
    for position, message in enumerate(messages):
        if isinstance(message, UserMessage):
            start = start if message.steering else position
            request = _REQUESTS[intent(message.text)].format(message.text) if message.text else ""
            parts = [*message.notes, *(attachment.text for attachment in message.attachments), request]
            if not message.text and turns and isinstance(last := turns[-1], UserMessage):
                parts.insert(0, last.text.removesuffix(_ONWARD).rstrip())  # a remark on the last result
                turns.pop()
            turns.append(UserMessage("\n\n".join(filter(None, parts))))
        elif isinstance(message, ToolMessage):
            turns += [reply_for(calls[message.call_id]), UserMessage(_result(message.result))]
        elif message.calls:
            calls = {call.id: call for call in message.calls}
        else:
            prompt = UserMessage(answer_prompt(Progress(messages[start:position])))
            turns += [reply_for(ToolCall("", ANSWER.name)), prompt, AssistantMessage(message.text)]
    return tuple(turns)


def reply_for(call: ToolCall) -> AssistantMessage:
    """The call in the form that the schema allows. An edit's text is left out: its result shows it."""
    name, arguments = call.name, call.arguments
    if name in ("read_file", "edit_file", "write_file"):
        name, arguments = name.replace("write_file", EDIT.name), {"path": arguments.get("path", "")}
    written = {"name": name} if name == ANSWER.name else {"name": name, "arguments": arguments}
    return AssistantMessage(json.dumps(written, ensure_ascii=False))


def answer_prompt(progress: Progress) -> str:
    if progress.planning:
        return f"Write a short plan, in plain words, for: {restated(progress)}"
    if progress.failing_tests and progress.edits:
        return "Tell me in plain words, briefly, what you tried, and that the tests still fail."
    if progress.intent == "action":
        return "Tell me in plain words, briefly, what you did and what came of it."
    loads = any(m.loads for m in progress.messages if isinstance(m, UserMessage))
    how = "Answer in plain words, briefly" + ", just as the skill says" * loads
    return f"{how}: {restated(progress)}"


def restated(progress: Progress) -> str:
    """The request once more, since a small model attends to what it read last."""
    start = tokens.head(progress.request, _RESTATED_TOKENS)
    return start if start == progress.request else f"{start}… (in full above)"


def asking(request: Request, prompt: str) -> Request:
    room = max(request.max_tokens - tokens.estimate(prompt) - _FRAME_TOKENS, 1)
    return replace(request, messages=(*request.messages, UserMessage(prompt)), max_tokens=room)


def _result(result: Result) -> str:
    changes = "\n".join(line for line in result.diff.split("\n")[2:] if line.startswith(("+", "-")))
    content = f"{result.content.rstrip()}\n{tokens.head(changes, _DIFF_TOKENS)}".rstrip()
    return f"Result:\n{content}\n\n{_ONWARD}"
