"""A scripted MCP server on stdio. It needs only the standard library, so it starts in a few milliseconds.

    entry(tools=["echo", "hang"], record=tmp_path / "seen")   # {"command": ..., "args": [...]}
    recorded(tmp_path / "seen", "tools/call")                 # the params of each call so far

Options, all JSON (as `entry`'s keywords, or as a JSON object or a JSON file's path in argv[1]):

    tools         A list of names and definitions. Default: ["echo"]. A definition is sent as it is, but that
                  `does` names its behaviour (default: its name if that is below, else echo), `result` is its
                  literal result, and `read_only` / `destructive` become hints. `description` and
                  `inputSchema` have defaults. `{"raw": X}` lists X untouched, however malformed.
    generate      Adds this many tools, tool_0 and so on.
    instructions  Text for the handshake.
    prompts       [{"name", "description", "arguments": [{"name", "required"}], "text": "Hi {who}"}]
    resources     [{"uri", "name", "text" or "blob"}]; with "uriTemplate" in place of "uri", a template.
    page_size     Lists come in pages of this size. With `repeat_cursor`, the last page points to itself.
    endless       A method whose pages never end: each has the same items, and a new cursor.
    cursors       {cursor: [names, next cursor]} is the list of tools. "first" stands for no cursor.
    broken        Methods that are answered with an error.
    record        A file that gets a JSON line {"method", "params"} for every message received, and the
                  events "start" (pid, cwd, env), "grandchild" (pid) and "answer" (to our own requests).
    revision      Default "2025-11-25". "2026-07-28" is stateless.
    probe         What an older revision does with server/discover: "error" (default), "ignore" or "exit".
    start         "exit" (after a line on stderr, with code 3), "silent", or seconds to sleep.
    wait_for      A file that must exist before the server reads its input.
    noise         Lines that are not JSON-RPC go to stdout, before every answer.
    stderr        Text written to stderr at the start.
    grandchild    Starts a process in a session of its own, which holds our pipes and outlives us.
    stubborn      Ignores SIGTERM and the end of its input.

Behaviours of a tool, with the arguments that they take:

    echo(text)              `text`, or else all arguments as JSON
    fail(text)              a result with isError
    error()                 a JSON-RPC error
    hang()                  never answers
    wait(path)              answers once that file exists
    exit()                  exits in mid-call, with code 7
    big(size)               that many bytes of text (default 20 MB)
    flood(size)             that many bytes on stderr (default 20 MB), then answers
    progress(steps)         reports "step 1" and so on, then answers
    pid(), env(name)        its pid; a variable's value
    write(path, text)       writes a file
    change(tools)           replaces the tool list, and announces that
    log(text)               sends a log notification
    ask(method, params)     sends that request to the client; its result or error comes back as JSON
    elicit(message, schema) a form; the client's answer comes back as JSON
"""

import itertools
import json
import os
import sys
import threading
import time

STATELESS = "2026-07-28"
FORM = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}


def entry(**options):
    """A config entry that starts this server. For a list too long for argv, see `entry_from`."""
    return entry_from(json.dumps(options, default=str))


def entry_from(path):
    """A config entry whose options are read from a JSON file, anew at each start."""
    return {"command": sys.executable, "args": ["-IS", os.path.abspath(__file__), str(path)]}


def recorded(path, method):
    """The params of every message or event of this name in a `record` file."""
    if not os.path.exists(path):
        return []
    with open(path, encoding="utf-8") as file:
        lines = [json.loads(line) for line in file if line.endswith("\n")]
    return [line["params"] for line in lines if line["method"] == method]


def text(value):
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]}


class Refusal(Exception):
    """Becomes a JSON-RPC error: (code, message)."""


class Script:
    """The server without its transport. `send` takes each message for the client."""

    def __init__(self, options):
        self.options = options
        self.stateless = options.get("revision") == STATELESS
        self.tools = list(options.get("tools", [] if "generate" in options else ["echo"]))
        self.tools += [f"tool_{n}" for n in range(options.get("generate", 0))]
        self.answers = {}
        self.ids = itertools.count(1)
        self.listeners = []
        self.stopped = threading.Event()

    def record(self, method, params):
        if "record" in self.options:
            with open(self.options["record"], "ab", buffering=0) as file:
                file.write(json.dumps({"method": method, "params": params}).encode() + b"\n")

    def receive(self, message, send):
        """Handle one message. A tools/call may block, so it wants a thread of its own."""
        method, params = message.get("method"), message.get("params") or {}
        self.record(method or "answer", params if method else message)
        if not method:
            self.answers[message["id"]] = message
        elif method == "subscriptions/listen" and self.stateless:
            meta = {"_meta": {"io.modelcontextprotocol/subscriptionId": message["id"]}}
            self.listeners.append((send, meta))
            accepted = {**meta, "notifications": params["notifications"]}
            send({"method": "notifications/subscriptions/acknowledged", "params": accepted})
        elif "id" in message:
            try:
                result = self.answer(method, params, send)
            except Refusal as refusal:
                send({"id": message["id"], "error": {"code": refusal.args[0], "message": refusal.args[1]}})
                return
            if result is not None:
                stamp = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
                send({"id": message["id"], "result": {**stamp, **result} if self.stateless else result})

    def answer(self, method, params, send):
        options = self.options
        if method in options.get("broken", ()):
            raise Refusal(-32603, f"{method} is broken")
        if method == "server/discover" and not self.stateless:
            if options.get("probe") == "exit":
                os._exit(1)
            if options.get("probe") == "ignore":
                return None
        elif method == ("server/discover" if self.stateless else "initialize"):
            return self.greeting()
        elif method == options.get("endless"):
            return {**self.page(LISTS[method], None), "nextCursor": str(next(self.ids))}
        elif method == "tools/list" and "cursors" in options:
            if (cursor := params.get("cursor", "first")) not in options["cursors"]:
                raise Refusal(-32602, "Invalid cursor")
            names, after = options["cursors"][cursor]
            return {"tools": [definition(name) for name in names], "nextCursor": after}
        elif method in LISTS:
            return self.page(LISTS[method], params.get("cursor"))
        elif method == "tools/call":
            return self.call(params, send)
        elif method == "prompts/get":
            prompt = self.find("prompts", "name", params["name"])
            filled = prompt.get("text", "").format(**params.get("arguments") or {})
            return {"messages": [{"role": "user", "content": {"type": "text", "text": filled}}]}
        elif method == "resources/read":
            return {"contents": [self.find("resources", "uri", params["uri"])]}
        elif method == "ping":
            return {}
        raise Refusal(-32601, "Method not found")

    def greeting(self):
        kinds = ["tools", *(kind for kind in ("prompts", "resources") if kind in self.options)]
        result = {"capabilities": {kind: {"listChanged": True} for kind in kinds}}
        if "instructions" in self.options:
            result["instructions"] = self.options["instructions"]
        if self.stateless:
            return {**result, "supportedVersions": [STATELESS]}
        revision = self.options.get("revision", "2025-11-25")
        return {**result, "protocolVersion": revision, "serverInfo": {"name": "scripted", "version": "1"}}

    def find(self, kind, key, value):
        for item in self.options.get(kind, ()):
            if item.get(key) == value:
                return item
        raise Refusal(-32602, f"No such thing: {value}")

    def page(self, kind, cursor):
        if kind == "tools":
            items = [definition(tool) for tool in self.tools]
        elif kind == "prompts":
            items = self.options.get("prompts", [])
        else:
            key = "uri" if kind == "resources" else "uriTemplate"
            items = [{"name": item[key], **item} for item in self.options.get("resources", ()) if key in item]
        start = int(cursor or 0)
        end = start + self.options.get("page_size", len(items))
        result = {kind: items[start:end]}
        if end < len(items) or self.options.get("repeat_cursor"):
            result["nextCursor"] = str(end if end < len(items) else start)
        return result

    def call(self, params, send):
        name, arguments = params["name"], params.get("arguments") or {}
        tools = ({"name": tool} if isinstance(tool, str) else tool for tool in self.tools)
        tool = next((tool for tool in tools if name == tool.get("name")), {"name": name})
        if "result" in tool:
            return tool["result"]
        match tool.get("does", name):
            case "fail":
                return {**text(arguments.get("text", "It failed.")), "isError": True}
            case "error":
                raise Refusal(-32603, "The tool broke.")
            case "hang":
                return None
            case "wait":
                self.wait(lambda: os.path.exists(arguments["path"]))
            case "exit":
                print("dying in mid-call", file=sys.stderr, flush=True)
                os._exit(7)
            case "big":
                return text("x" * arguments.get("size", 20_000_000))
            case "flood":
                print(("y" * 99 + "\n") * (arguments.get("size", 20_000_000) // 100), file=sys.stderr)
            case "progress":
                token, steps = params["_meta"]["progressToken"], arguments.get("steps", 3)
                for n in range(1, steps + 1):
                    report = {"progressToken": token, "progress": n, "total": steps, "message": f"step {n}"}
                    send({"method": "notifications/progress", "params": report})
            case "pid":
                return text(os.getpid())
            case "env":
                return text(os.environ.get(arguments["name"], "(unset)"))
            case "write":
                with open(arguments["path"], "w", encoding="utf-8") as file:
                    file.write(arguments["text"])
            case "change":
                self.tools = arguments["tools"]
                for listener, meta in self.listeners if self.stateless else [(send, {})]:
                    listener({"method": "notifications/tools/list_changed", "params": meta})
            case "log":
                send(
                    {
                        "method": "notifications/message",
                        "params": {"level": "info", "data": arguments["text"]},
                    }
                )
            case "ask":
                return self.ask(arguments["method"], arguments.get("params", {}), params, send)
            case "elicit":
                form = {
                    "message": arguments.get("message", "Who are you?"),
                    "requestedSchema": arguments.get("schema", FORM),
                }
                return self.ask("elicitation/create", form, params, send)
            case _:
                return text(arguments.get("text", arguments))
        return text("done")

    def ask(self, method, question, call, send):
        request = {"method": method, "params": question}
        if self.stateless:
            if "inputResponses" in call:
                return text(call["inputResponses"]["it"])
            return {"resultType": "input_required", "inputRequests": {"it": request}}
        key = f"ask-{next(self.ids)}"
        send({"id": key, **request})
        self.wait(lambda: key in self.answers)
        answer = self.answers.get(key, {})
        return text(answer.get("result", answer.get("error")))

    def wait(self, condition):
        while not condition() and not self.stopped.wait(0.005):
            pass


def definition(tool):
    tool = {"name": tool} if isinstance(tool, str) else dict(tool)
    if "raw" in tool:
        return tool["raw"]
    for option, hint in (("read_only", "readOnlyHint"), ("destructive", "destructiveHint")):
        if option in tool:
            tool["annotations"] = {**tool.get("annotations", {}), hint: tool.pop(option)}
    defaults = {"description": f"The {tool['name']} tool.", "inputSchema": {"type": "object"}}
    return defaults | {key: value for key, value in tool.items() if key not in ("does", "result")}


def misbehave_at_start(script):
    options = script.options
    if "stderr" in options:
        print(options["stderr"], file=sys.stderr, flush=True)
    if options.get("stubborn"):
        import signal

        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if options.get("grandchild"):
        import subprocess

        sleeper = [sys.executable, "-IS", "-c", "import time; time.sleep(300)"]
        script.record("grandchild", {"pid": subprocess.Popen(sleeper, start_new_session=True).pid})
    start = options.get("start", 0)
    if start == "exit":
        print("cannot start: the database is missing", file=sys.stderr, flush=True)
        os._exit(3)
    time.sleep(300 if start == "silent" else start)
    if "wait_for" in options:
        script.wait(lambda: os.path.exists(options["wait_for"]))


def main(argument="{}"):
    if not argument.startswith("{"):
        with open(argument, encoding="utf-8") as file:
            argument = file.read()
    script = Script(json.loads(argument))
    script.record("start", {"pid": os.getpid(), "cwd": os.getcwd(), "env": dict(os.environ)})
    misbehave_at_start(script)
    lock = threading.Lock()

    def send(message):
        with lock:
            if script.options.get("noise"):
                sys.stdout.buffer.write(b'Listening \x1b[31m[/tmp/x]\xff\n{"level": "info"}\n42\n\n')
            sys.stdout.buffer.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            sys.stdout.buffer.flush()

    for line in sys.stdin.buffer:
        message = json.loads(line)
        if message.get("method") == "tools/call":
            threading.Thread(target=script.receive, args=(message, send), daemon=True).start()
        else:
            script.receive(message, send)
    if script.options.get("stubborn"):
        time.sleep(300)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:2])
