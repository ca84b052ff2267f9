"""What surrounds the app in the soak: replies, servers, skills and files that change by chance."""

import json
import shutil
from collections import deque

from tests.support.app import write, write_settings, write_skill
from tests.support.mcp_server import STATELESS, entry
from tests.support.model_server import calls, drop, fail, hold, raw, say
from tui.system.app_dirs import settings_file

TOOLS = ["echo", "fail", "error", "wait", "exit", "progress", "elicit", "change"]
SHOP = {
    "tools": TOOLS,
    "prompts": [{"name": "greet", "text": "Say hello"}],
    "resources": [{"uri": "note://one", "text": "A note"}],
}
SERVERS = {"shop": entry(**SHOP), "depot": entry(tools=TOOLS, revision=STATELESS, grandchild=True)}
VARIANTS = [
    entry(**SHOP, noise=True),
    entry(tools=TOOLS, generate=200),
    entry(start="exit"),
    entry(tools=TOOLS, start=0.2),
    {"command": "./no-such-program"},
    {"args": 3},
]
PARAGRAPHS = [
    "Plain words, **bold** ones and `code`, enough of them to wrap on a narrow screen. " * 3,
    "# A heading\n\n- one\n  - two\n\n> a quotation",
    "```python\ndef total(cart):\n    return sum(item.price for item in cart)\n```",
    "| item | price |\n|---|--:|\n| 茶 | 3 |\n| 🍰 | 4 |",
    "[red]no markup[/] \x1b[31mno colour\x1b[0m \u202eno turning\tround",
    "```\na fence that never closes",
]


class World:
    def __init__(self, chance, workspace, home, model_server):
        self._chance, self._workspace, self._model = chance, workspace, model_server
        self._skills = [home / ".agents/skills", workspace / ".agents/skills"]
        self._gate = workspace / "go"
        model_server.fallback = lambda _: self._steps.popleft() if self._steps else say("That is all.")
        self.reset()

    def reset(self):
        """The settings and skills as they were at the start."""
        self.forget()
        write_settings(mcpServers=SERVERS)
        write(self._workspace / ".mcp.json", "{}")
        write(self._workspace / "cart.py", "price = 1\n")
        for folder, name in zip(self._skills, ("review", "deploy"), strict=True):
            shutil.rmtree(folder, ignore_errors=True)
            write_skill(folder, name)

    def forget(self):
        """Drop the script, and the requests too, or the test's own memory would grow."""
        self._steps, self._held = deque(), []
        self._model.requests.clear()
        self._model.seen.clear()
        self._gate.unlink(missing_ok=True)

    def next_turn(self, number):
        """Script a turn, and return the message that starts it."""
        chance = self._chance
        self.forget()
        steps = [self._step(number) for _ in range(chance.randint(1, 3))]
        steps.append(say(self._prose(number), reasoning=chance.choice(["", "Let me think.\n" * 4])))
        self._steps, self._held = deque(steps), [s for s in steps if getattr(s, "ending", "") == "hold"]
        special = ["/skill:review", "/mcp:shop:greet", "See @cart.py for", "See @shop:note://one for"]
        return f"{chance.choice([*special, *['Do job'] * 8])} {number}"

    def release(self):
        """Let every held stream, command and server call go on."""
        self._gate.touch()
        for step in self._held:
            step.release()

    def _prose(self, number):
        return "\n\n".join([f"Answer {number}.", *self._chance.sample(PARAGRAPHS, 2)])

    def _step(self, number):
        chance = self._chance
        batch = [self._call(number) for _ in range(chance.choice([1, 1, 2, 3]))]
        if chance.random() < 0.7:
            return calls(*batch, text=chance.choice(["", "First this."]), piece=40)
        prose = self._prose(number)
        return chance.choice(
            [
                drop(prose),
                drop(),
                drop(calls=tuple(batch)),
                hold(prose, "The rest."),
                hold(prose, calls=tuple(batch)),
                fail(chance.choice([400, 429, 500])),
                raw("data: {not json\n\n"),
                say(prose, finish="length"),
                say(""),
            ]
        )

    def _call(self, number):
        chance = self._chance
        server, path = f"mcp__{chance.choice(list(SERVERS))}__", f"notes/{number % 5}.txt"
        return chance.choice(
            [
                ("read_file", {"path": "cart.py"}),
                ("write_file", {"path": path, "content": f"line of turn {number}\n" * 20}),
                ("write_file", {"path": f"notes/new-{number % 7}.py", "content": f"turn = {number}\n"}),
                ("edit_file", {"path": "cart.py", "old": "price = ", "new": f"price = {number} + "}),
                ("grep", {"pattern": "price"}),
                ("glob", {"pattern": "**/*.txt"}),
                ("todo_write", {"items": [{"text": f"Job {number}", "status": "doing"}]}),
                ("run_command", {"command": f"seq 3000; echo {number} > count.txt"}),
                ("run_command", {"command": "sleep 0.5 & echo left running; exit 3"}),
                ("run_command", {"command": "sleep 300 & wait", "timeout": 0.1}),
                ("run_command", {"command": "until test -e go; do echo waiting; sleep 0.05; done"}),
                ("skill", {"name": chance.choice(["review", "deploy", "extra"])}),
                ("task", {"prompt": "Look around", "kind": chance.choice(["explore", "general"])}),
                (server + chance.choice(["echo", "fail", "error", "progress", "exit"]), {}),
                (server + "echo", {"text": self._prose(number)}),
                (server + "elicit", {}),
                (server + "wait", {"path": str(self._gate)}),
                (server + "change", {"tools": [*TOOLS, f"new_{number % 3}"]}),
                (chance.choice(["read_file", "no_such_tool"]), '{"path": '),
            ]
        )

    def edit_config(self):
        chance = self._chance
        in_repository = chance.random() < 0.3
        name = "local" if in_repository else chance.choice([*SERVERS, "extra"])
        servers = {**({} if in_repository else SERVERS), name: chance.choice(VARIANTS)}
        if chance.random() < 0.2:
            del servers[name]
        text = json.dumps({"mcpServers": servers})
        half_saved = chance.random() < 0.2
        write(
            self._workspace / ".mcp.json" if in_repository else settings_file(),
            text[: -9 if half_saved else None],
        )

    def edit_skill(self):
        chance = self._chance
        folder, name = chance.choice(self._skills), chance.choice(["review", "deploy", "extra"])
        if (roll := chance.random()) < 0.2:
            shutil.rmtree(folder / name, ignore_errors=True)
        elif roll < 0.4:
            write(folder / name / "SKILL.md", "---\ndescription: [\n")
        else:
            write_skill(folder, name, f"Does thing {chance.randrange(1000)}", chance.choice(PARAGRAPHS))

    def edit_file(self):
        write(self._workspace / "cart.py", f"price = {self._chance.randrange(1000)}\n")
