"""The user in the soak, who presses keys by chance and then sees each turn to its end."""

import asyncio
import contextlib
import time
from collections import Counter, deque

import psutil

from tui.app.dialogs.dialog import Dialog

KEYS = [
    *"ynarwl @茶",
    *["enter", "enter", "escape", "tab", "shift+tab", "backspace", "ctrl+j", "ctrl+u", "ctrl+c"],
    *["up", "down", "left", "right", "home", "end", "shift+left", "pageup", "pagedown"],
    *["ctrl+up", "ctrl+down", "ctrl+home", "ctrl+end", "ctrl+o", "ctrl+t", "ctrl+r", "ctrl+s"],
    *["f1", "f2", "f3", "f4", "ctrl+p"],
]
PHRASES = [
    ["f2", "down", "space"],
    ["f2", "enter", "pagedown"],
    ["f2", "/", "r", "enter", "r"],
    ["f3", "r"],
    ["f3", "down", "space", "space"],
    ["f3", "l"],
    ["f3", "enter"],
    ["ctrl+p", "r", "down", "enter"],
    ["ctrl+t", "up", "enter", "up", "enter"],
    ["ctrl+u", "/", "down", "tab"],
    ["f4", "right", "y"],
]
COMMANDS = [
    *["/help", "/new", "/resume", "/retry", "/model", "/enlarge", "/mode", "/mode full-auto", "/context"],
    *["/compact", "/diff", "/undo", "/undo", "/redo", "/copy", "/export", "/skills", "/mcp", "/reload"],
    *["/trust", "/permissions", "/theme", "/nothing", "And do this as well"],
]
ANSWERS = [*[["y"]] * 8, ["n"], ["a", "enter"], ["w", "enter"], ["r", "x", "enter"], ["right"]]
SIZES = [(1, 1), (2, 40), (200, 2), (20, 5), (40, 12), (80, 24), (80, 24), (120, 36), (200, 50)]
PATIENCE = 40


class Monkey:
    def __init__(self, user, world, chance):
        self._user, self._app, self._world, self._chance = user, user.app, world, chance
        self.done = Counter()
        self.trail = deque(maxlen=40)
        """The latest gestures, for a failure's message."""

    async def turn(self, number):
        chance = self._chance
        gestures = {
            self._keys: 5,
            self._phrase: 3,
            self._command: 3,
            self._answer: 4,
            self._resize: 2,
            self._paste: 0.5,
            self._kill_server: 0.7,
            self._world.edit_config: 0.7,
            self._world.edit_skill: 1,
            self._world.edit_file: 0.5,
        }
        during, after = (chance.choices([*gestures], [*gestures.values()], k=k) for k in (4, 1))
        stop = chance.random() < 0.2
        message = self._world.next_turn(number)
        self.trail.append(f"send {message}")
        await self._user.send(message)
        await self._make(during[: chance.randint(0, 4)])
        await (self.stop() if stop else self.finish())
        await self._make(after)
        await self.stop()

    async def _make(self, gestures):
        for gesture in gestures:
            await asyncio.sleep(self._chance.choice([0, 0, 0.005, 0.02, 0.08]))  # to land at any moment
            self.done[name := gesture.__name__.lstrip("_")] += 1
            self.trail.append(name)
            if pending := gesture():
                await pending

    async def _press(self, keys):
        """In one burst or one by one, since each finds other faults."""
        self.trail.append(" ".join(keys))
        if self._chance.random() < 0.5:
            await self._user.press(*keys)
        else:
            for key in keys:
                self._user.key(key)

    async def _keys(self):
        await self._press(self._chance.choices(KEYS, k=self._chance.randint(1, 5)))

    async def _phrase(self):
        await self._press(self._chance.choice(PHRASES))

    async def _answer(self):
        await self._press(self._chance.choice(ANSWERS))

    async def _command(self):
        self.trail.append(command := self._chance.choice(COMMANDS))
        await self._user.send(command)
        if self._chance.random() < 0.7:
            await asyncio.sleep(0.05)  # its dialog may or may not be there by then
            await self._press(self._chance.choice([["enter"], ["down", "enter"]]))

    async def _paste(self):
        await self._user.paste(self._chance.choice(["", "y", "two\nlines", "long " * 3000]))

    async def _resize(self):
        self.trail.append(size := self._chance.choice(SIZES))
        await self._user.pilot.resize_terminal(*size)

    def _kill_server(self):
        pids = {server.pid for server in self._user.session.workspace.servers.listing()}
        if ours := [child for child in psutil.Process().children() if child.pid in pids]:
            with contextlib.suppress(psutil.NoSuchProcess):
                self._chance.choice(ours).kill()

    async def _repeat(self, step, done, what):
        deadline = time.monotonic() + PATIENCE
        while await self._user.settle() or not done():
            if self._app.failure:
                raise self._app.failure
            assert time.monotonic() < deadline, f"{what}; cards: {self._user.cards}\n{self._user.screen}"
            await step()
            await asyncio.sleep(0.01)

    def _at_work(self):
        return self._user.busy or self._user.cards

    async def finish(self):
        """With no stop: each card must come up by itself, take an answer, and let the turn end."""
        app, user = self._app, self._user

        async def step():
            if isinstance(app.screen, Dialog) or (app.sidebar.opened and not app.approvals.is_open):
                user.key("escape")
            elif app.composer.text:
                app.composer.clear()
            elif app.approvals._hidden:
                user.key("f4")
            elif app.approvals.is_open and app.focused:
                await user.press("x", "escape")
            elif app.approvals.is_open:
                await user.press(*self._chance.choice(ANSWERS))

        self.trail.append("finish")
        self._world.release()
        await self._repeat(step, lambda: not self._at_work(), "The turn does not end")

    async def stop(self):
        """Esc alone must lead from anywhere to the draft, with nothing running."""
        app = self._app

        async def step():
            self._user.key("escape")

        def calm():
            commands = [worker for worker in app.workers if not worker.is_finished and worker.node is app]
            at_draft = app.screen is app.main and app.focused is app.composer.input
            return at_draft and not (self._at_work() or commands)

        self.trail.append("stop")
        await self._repeat(step, calm, "Esc does not lead back to the draft")
