"""`-p`: one turn with no screen. Whatever would need an answer is declined, with how to allow it."""

import asyncio
import contextlib
import gc
import signal
from collections.abc import Iterator

from tui.core.approval import Answer, ApprovalRequest
from tui.core.errors import UsageError, UserError
from tui.core.events import Changed, Event, Notice, Recorded
from tui.core.messages import AssistantMessage, Attachment, TurnEnd
from tui.headless.printers import JsonPrinter, PlainPrinter
from tui.headless.stdin import SILENCE_SECONDS, read_piped
from tui.session.options import Options
from tui.session.session import MessageNotSent, Runtime
from tui.text.sanitize import one_line

_EXIT_CODES = {"done": 0, "failed": 1, "stopped": 130}


def run(options: Options, prompt: str, *, as_json: bool, wait_for_stdin: bool) -> int:
    session = _Session(options, JsonPrinter() if as_json else PlainPrinter())
    piped, gave_up = read_piped(to_the_end=wait_for_stdin)
    if gave_up:
        session.show(
            Notice(f"stdin sent nothing for {SILENCE_SECONDS} s, so going on. --stdin waits for its end.")
        )
    if not prompt.strip():
        prompt, piped = piped, ""
    if not prompt.strip():
        raise UsageError('There is no prompt. Give one, as in: gbs-tui -p "Explain @main.py"')
    # As an attachment it is only data: an @name in it attaches nothing.
    attachments = (Attachment("stdin", piped.rstrip("\n")),) if piped.strip() else ()
    return _EXIT_CODES[asyncio.run(session.turn(prompt, attachments)).status]


class _Session:
    def __init__(self, options: Options, printer: JsonPrinter | PlainPrinter) -> None:
        self._printer = printer
        self._unwritten: OSError | None = None
        self._runtime = Runtime(options, self.show)

    async def turn(self, prompt: str, attachments: tuple[Attachment, ...]) -> TurnEnd:
        runtime = self._runtime
        starting = asyncio.create_task(runtime.start())
        interrupted = asyncio.Event()

        def interrupt() -> None:
            interrupted.set()
            starting.cancel()
            runtime.stop()

        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            with contextlib.suppress(AttributeError, NotImplementedError):  # Windows
                asyncio.get_running_loop().add_signal_handler(getattr(signal, name), interrupt)
        try:
            await starting
            # A signal just as the start ends finds neither it nor a turn to stop.
            end = TurnEnd("stopped") if interrupted.is_set() else await runtime.turn(prompt, attachments)
        except asyncio.CancelledError:
            end = TurnEnd("stopped")
        except UsageError:
            raise
        except UserError as problem:
            self.show(Notice(str(problem), "error"))
            end = TurnEnd(problem.status if isinstance(problem, MessageNotSent) else "failed")
        finally:
            await runtime.close()
        with self._writing():
            self._printer.finish(end, runtime.conversation.id)
        if isinstance(self._unwritten, BrokenPipeError):
            raise self._unwritten
        if self._unwritten and not interrupted.is_set():
            raise UserError(f"Could not write the output: {self._unwritten.strerror}.")
        return end

    def show(self, event: Event) -> None:
        with self._writing():
            if event == Changed("cards"):
                for pending in self._runtime.approvals.waiting:
                    self._runtime.approvals.answer(pending, Answer("unanswered"))
                    self._printer.show(Notice(_declined(pending.card), "warning"))
            elif (
                isinstance(event, Recorded)
                and isinstance(event.entry, AssistantMessage)
                and not gc.isenabled()
            ):
                gc.freeze()  # the first reply is in, so the imports are over
                gc.enable()
            self._printer.show(event)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:  # no one is reading any more, or the disk is full
            self._unwritten = error
            self._runtime.stop()


def _declined(card: ApprovalRequest) -> str:
    title = one_line(card.title)
    if card.kind == "consent":
        remedy = card.remedy or "--trust, or `gbs-tui trust`"
        return f"Not used, as no one is here to answer “{title}” To consent: {remedy}"
    if card.kind == "question":
        return f"Declined a question from {one_line(card.asker)}, as no one is here to answer it: {title}"
    shown = [one_line(passage.text, 120) for passage in card.body if passage.syntax == "shell"]
    reasons = [f"({one_line('; '.join(card.flags))})"] if card.flags else []
    return f"Denied, as it needs approval: {' '.join([title, *shown, *reasons])}. To allow it: {card.remedy}"
