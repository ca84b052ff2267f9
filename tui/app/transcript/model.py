"""Turns events and stored entries into the list of blocks. It knows no screen."""

from tui.app.transcript import blocks
from tui.app.transcript.blocks import Block, ReasoningBlock, ReplyBlock
from tui.app.transcript.calls import CallBlock
from tui.core import events
from tui.core.messages import AssistantMessage, Compaction, Entry, ToolCall, ToolMessage, TurnEnd, UserMessage


class TranscriptModel:
    """The conversation as a list of blocks, built from events or from stored entries."""

    def __init__(self, shown: list[Block]) -> None:
        """It fills `shown`, which starts empty."""
        self.blocks = shown
        self.last_answer = ""
        self.begun = False
        """Whether it holds more than notices."""
        self.unfolded = False
        """How new blocks start."""
        self.answer: ReplyBlock | None = None
        """The reply that is streaming."""
        self.plan: ReplyBlock | None = None
        """The reply that waits for approval."""
        self._plan_request = -1
        self._reasoning: ReasoningBlock | None = None
        self._calls: list[tuple[str, CallBlock]] = []
        """The calls without a result. A model may give several the same id."""

    def add(self, block: Block) -> None:
        self.begun = True
        block.unfold(self.unfolded)
        self.blocks.append(block)

    def handle(self, event: events.Event) -> bool:
        """Whether the event changed anything."""
        match event:
            case events.TextDelta(text):
                if self.answer is None:
                    if not text.strip():
                        return False
                    if self._reasoning:
                        self._reasoning.streaming = False
                        self._reasoning.changed()
                    self.answer = ReplyBlock()
                    self.add(self.answer)
                self.answer.append(text)
            case events.ReasoningDelta(text):
                if self._reasoning is None:
                    if not text.strip():
                        return False
                    self._reasoning = ReasoningBlock()
                    self.add(self._reasoning)
                self._reasoning.append(text)
            case events.ReplyDiscarded():
                self._settle("", "")
            case events.Recorded(entry):
                self.record(entry)
            case events.Notice():
                self.blocks.append(blocks.notice_block(event))
            case events.ApprovalRequested(pending) if pending.card.kind == "plan":
                self.plan = next((b for b in reversed(self.blocks) if type(b) is ReplyBlock), None)
                self._plan_request = pending.id
            case events.ApprovalResolved(self._plan_request):
                self.show_plan(on_card=False)
                self.plan = None
            case events.CallUpdated() if call := self._call(event.call.id):
                call.set_state(event.state, event.tool, event.subject)
            case events.CallOutput() if call := self._call(event.call_id):
                call.write(event.text)
            case events.CallProgress() if call := self._call(event.call_id):
                call.report(event.text)
            case _:
                return False
        return True

    def show_plan(self, *, on_card: bool) -> None:
        if self.plan:
            self.plan.on_card = on_card
            self.plan.changed()

    def record(self, entry: Entry) -> None:
        if isinstance(entry, UserMessage):
            if entry.text:
                self.add(blocks.UserBlock(entry))
            for added in blocks.added_blocks(entry):
                self.add(added)
        elif isinstance(entry, AssistantMessage):
            self._settle(entry.reasoning or None, entry.text)
            if entry.text.strip():
                self.last_answer = entry.text
            for call in entry.calls:
                self._open(call)
        elif isinstance(entry, ToolMessage):
            block = self._call(entry.call_id) or self._open(ToolCall(entry.call_id, entry.name))
            block.finish(entry)
            self._calls.remove((entry.call_id, block))
        elif isinstance(entry, Compaction):
            self.add(blocks.CompactionBlock(entry))
        elif isinstance(entry, TurnEnd):
            self._settle(None, None)
            while self._calls:
                self._calls.pop()[1].finish(None)
            if ending := blocks.ending_block(entry):
                self.add(ending)

    def _open(self, call: ToolCall) -> CallBlock:
        block = CallBlock(call)
        self._calls.append((call.id, block))
        self.add(block)
        return block

    def _call(self, call_id: str) -> CallBlock | None:
        return next((block for known, block in self._calls if known == call_id), None)

    def _settle(self, reasoning: str | None, text: str | None) -> None:
        """End the stream, with the final texts. None keeps what was streamed."""
        for block, kind, final in (
            (self._reasoning, ReasoningBlock, reasoning),
            (self.answer, ReplyBlock, text),
        ):
            if final is not None and not final.strip():
                if block:
                    self.blocks.remove(block)
            elif block:
                block.finish(final)
            elif final:
                block = kind()
                block.finish(final)
                self.add(block)
        self._reasoning = self.answer = None
