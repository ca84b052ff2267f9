"""What the conversation view and the composer cost, and how that grows.

Run `python -m tests.benchmarks.transcript [stream] [growth] [long] [echo] [files]` from the project's root.
The screen is 120x40. Every update is turned into escape codes, but no terminal reads them. Times are the
process's CPU time, but for key echo, which is by the clock. Those of `growth` and `long` are medians of
interleaved runs.
"""

import asyncio
import gc
import os
import random
import statistics
import sys
import tempfile
import time
import tracemalloc
from contextlib import asynccontextmanager
from pathlib import Path

from textual import events
from textual.geometry import Size

from tests.view.stage import Stage
from tui.app.composer.fuzzy import FuzzyMatcher
from tui.core.events import Recorded, TextDelta
from tui.core.messages import AssistantMessage, Result, ToolCall, ToolMessage, UserMessage

WORDS = ["cart", "price", "tax", "is", "the", "a", "rounded", "twice", "when", "order", "discount", "of"]
RUNS = 11  # a short answer has only some 16 frames, whose cost varies with what each has to highlight
DELTAS_A_SECOND = 25_000  # 100 KB a second: far above any model, and enough for many frames


def words(chance, count):
    return " ".join(chance.choices(WORDS, k=count))


def code(chance):
    return f"    {chance.choice(WORDS)}_sum = round(price * {chance.randrange(99)}, 2)  # to cents\n"


def section(chance):
    items = "".join(f"- {words(chance, 10)}\n" for _ in range(4))
    fence = "```python\n" + "".join(code(chance) for _ in range(6)) + "```"
    prose = f"{words(chance, 30)} **{words(chance, 2)}** {words(chance, 20)} `total` {words(chance, 20)}."
    return f"## {words(chance, 3)}\n\n{prose}\n\n{items}\n{fence}\n\n{words(chance, 35)}\n\n"


SHAPES = {
    "mixed": ("", section),
    "prose": ("", lambda chance: f"{words(chance, 40)} **bold** {words(chance, 40)}\n\n"),
    "fence": ("```python\n", code),
    "table": ("| A | B | C |\n|---|---|--:|\n", lambda c: f"| `{words(c, 1)}` | {words(c, 6)} | 12 |\n"),
    "line": ("", lambda chance: f"{words(chance, 12)} `total` "),
}


def answer(shape, size):
    chance, (opening, more) = random.Random(1), SHAPES[shape]
    parts, length = [opening], 0
    while length < size:
        parts.append(more(chance))
        length += len(parts[-1])
    return "".join(parts)


def conversation(messages):
    chance = random.Random(2)
    for number in range(messages // 4):
        yield UserMessage(words(chance, 12))
        yield AssistantMessage(calls=(ToolCall(str(number), "grep", {"pattern": "tax"}),))
        yield ToolMessage(str(number), "grep", Result(words(chance, 200)), "tax", 0.1)
        yield AssistantMessage(section(chance))


class Measured(Stage):
    awaited, seen = "", None

    def _display(self, screen, renderable):
        if renderable is not None:
            output = renderable.render_segments(self.console)
            if self.awaited and self.awaited in output and not self.seen.done():
                self.seen.set_result(time.perf_counter())
        super()._display(screen, renderable)

    async def shows(self, text):
        self.awaited, self.seen = text, asyncio.get_running_loop().create_future()
        return await asyncio.wait_for(self.seen, 60)


@asynccontextmanager
async def running(messages=0, workspace=None):
    app = Measured(workspace or Path.home())
    async with app.run_test(size=(120, 40)) as pilot:
        app.transcript.load(conversation(messages))
        await pilot.pause()
        gc.collect()
        gc.freeze()
        yield app


async def stream(app, text, rate=DELTAS_A_SECOND):
    batch = max(rate // 100, 1) * 4
    for start in range(0, len(text), batch):
        for at in range(start, min(start + batch, len(text)), 4):
            app.feed(TextDelta(text[at : at + 4]))
        await asyncio.sleep(batch / 4 / rate)
    app.feed(Recorded(AssistantMessage(text)), Recorded(AssistantMessage("Ω")))
    await app.shows("Ω")


async def cpu(work):
    start = time.process_time()
    await work
    return time.process_time() - start


async def type_keys(app, pause=0.04):
    delays = []
    for number in range(40):
        letter, start = chr(0x430 + number), time.perf_counter()
        app.burst(letter)
        delays.append(await app.shows(letter) - start)
        await asyncio.sleep(pause)
    return delays


async def scroll(app):
    for rows in [-3] * 20 + [3] * 20:
        app.transcript.scroll_lines(rows)
        await asyncio.sleep(0.04)


async def resize(app):
    for width in range(119, 99, -1):
        app._driver._size = size = Size(width, 40)
        app.post_message(events.Resize(size, size))
        await asyncio.sleep(0.1)


async def measure_stream():
    async with running() as app:
        seconds = await cpu(stream(app, answer("mixed", 100_000)))
    print(f"100 KB of Markdown in 4-character deltas, imports included: {seconds:.2f} s")


async def streaming_cost(text):
    async with running() as app:
        await stream(app, text[:500])
        return await cpu(stream(app, text))


async def measure_growth():
    for shape, small in [("prose", 100_000), ("fence", 100_000), ("table", 10_000), ("line", 10_000)]:
        texts = [answer(shape, size) for size in (small, small * 10)]
        rounds = [[await streaming_cost(text) for text in texts] for _ in range(RUNS)]
        times, peaks = [statistics.median(column) for column in zip(*rounds, strict=True)], []
        for text in texts:
            async with running() as app:
                tracemalloc.start()
                await stream(app, text, DELTAS_A_SECOND * 10)
                peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
                tracemalloc.stop()
        print(
            f"{shape}, {small // 1000} KB and ten times that: {times[0]:.2f} s, {times[1]:.2f} s"
            f" ({times[1] / times[0]:.1f}x);"
            f" {peaks[0]:.1f} MB, {peaks[1]:.1f} MB ({peaks[1] / peaks[0]:.1f}x)"
        )


async def measure_long():
    """An empty conversation has nothing to scroll or wrap, so one of three screens is measured too."""
    works = {"echo": type_keys, "scroll": scroll, "resize": resize}
    works["stream"] = lambda app: stream(app, answer("mixed", 100_000))
    async with running(4) as app:
        await stream(app, answer("mixed", 1000))
    costs = {0: [], 20: [], 5000: []}
    for _ in range(RUNS):
        for messages, runs in costs.items():
            async with running(messages) as app:
                runs.append({name: await cpu(work(app)) for name, work in works.items()})
    for name in works:
        empty, short, long = (statistics.median(run[name] for run in runs) for runs in costs.values())
        print(
            f"{name}, 5,000 messages: {long:.2f} s, {long / empty:.2f}x none, {long / short:.2f}x 20 messages"
        )
    async with running() as app:
        for messages in (500, 5000):
            entries = [*conversation(messages), AssistantMessage("Ω")]
            start = time.process_time()
            app.transcript.load(entries)
            await app.shows("Ω")
            print(f"showing {messages:,} messages: {(time.process_time() - start) * 1000:.0f} ms")


async def measure_echo():
    async with running() as app:
        streaming = asyncio.create_task(stream(app, answer("mixed", 30_000), rate=200))
        delays = await type_keys(app, pause=0.213)
        streaming.cancel()
    median, worst = statistics.median(delays) * 1000, max(delays) * 1000
    print(f"key echo at 200 deltas a second: median {median:.1f} ms, worst {worst:.1f} ms")


async def measure_files():
    chance = random.Random(3)
    names = FuzzyMatcher(f"{words(chance, 4).replace(' ', '/')}_{number}.py" for number in range(100_000))
    for query in ("c", "ca", "car", "zzz", "taxrnd99"):
        start = time.process_time()
        names.best(query, 50)
        print(f"@{query} in 100,000 files, off the event loop: {(time.process_time() - start) * 1000:.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(HOME=home, XDG_DATA_HOME=home)
        for name in sys.argv[1:] or ["stream", "growth", "long", "echo", "files"]:
            asyncio.run(globals()[f"measure_{name}"]())
