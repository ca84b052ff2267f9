"""A scripted OpenAI-compatible server on loopback, which checks every history as strictly as real ones do.

    model_server.script(call("read_file", path="a.py"), say("Done."))
    ...
    assert model_server.requests[1]["messages"][-1]["role"] == "tool"

Each chat request takes the next step. A step may be a function of the request's body that returns a step.
With the script used up, `fallback` answers.
"""

import contextlib
import itertools
import json
import select
import socket
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.strict_history import fault_in

SERVERS = ("llama.cpp", "ollama", "vllm", "lm-studio")


@dataclass
class Stream:
    """A streamed reply: reasoning, text and calls, then an ending."""

    text: str = ""
    calls: tuple = ()
    """Pairs of a name and its arguments. Arguments given as a string are sent as they are."""
    reasoning: str = ""
    finish: str | None = None
    usage: dict | bool = True
    piece: int = 8
    """Characters per delta."""
    ending: str = "done"
    """`done`, `drop`, or `hold`, which sends `rest` and finishes once released."""
    rest: str = ""
    reached: threading.Event = field(default_factory=threading.Event)
    """Set once all that comes before the ending has been sent."""
    closed: threading.Event = field(default_factory=threading.Event)
    """Set if the client hung up during the hold."""
    released: threading.Event = field(default_factory=threading.Event)

    def release(self):
        self.released.set()


@dataclass
class Raw:
    """A response given byte for byte, written piece by piece."""

    status: int
    pieces: list
    headers: dict
    complete: bool = True


def say(text, **options):
    return Stream(text, **options)


def call(name, /, **arguments):
    return Stream(calls=((name, arguments),))


def calls(*pairs, text="", **options):
    return Stream(text, pairs, **options)


def hold(text="", rest="", **options):
    """Sends `text`, then waits for `.release()` or for the client to hang up."""
    return Stream(text, ending="hold", rest=rest, **options)


def drop(text="", **options):
    """Sends `text`, then breaks the connection."""
    return Stream(text, ending="drop", **options)


def fail(status, body="scripted failure", headers=None):
    """An error response. A string is wrapped as OpenAI wraps its messages."""
    return answer({"error": {"message": body}} if isinstance(body, str) else body, status, headers)


def answer(body, status=200, headers=None):
    return Raw(status, [json.dumps(body).encode()], {"Content-Type": "application/json", **(headers or {})})


def raw(*pieces, status=200, content_type="text/event-stream", complete=True):
    data = [piece.encode() if isinstance(piece, str) else piece for piece in pieces]
    return Raw(status, data, {"Content-Type": content_type}, complete)


def typed(message):
    """A sent message's text, without the note on the date and the system."""
    return message["content"].partition("\n\n[Today is ")[0]


def event(delta, finish=None):
    """One line of a stream, for `raw`."""
    return f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta, 'finish_reason': finish}]})}\n\n"


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    """Names are in lower case."""
    body: object
    data: bytes


class ModelServer:
    """`window` is listed as vLLM lists it, unless `advertise` is off. It is enforced, and usage is
    reported, only with a `tokenizer` (the path of a tokenizer.json)."""

    def __init__(self, *, models=("scripted",), window=None, advertise=True, tokenizer=None, key=None):
        self.models, self.window, self.advertise, self.key = list(models), window, advertise, key
        self.fallback = say("Okay.")
        self.routes = {}
        """Other paths: a JSON body, a step, or a function of the request's body that returns either."""
        self.requests = []
        """The bodies of the chat requests."""
        self.seen = []
        """Every request, of any kind."""
        self.violations = []
        self.prompt_tokens = []
        self._steps = deque()
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._tokenizer = None
        if tokenizer:
            self.use_tokenizer(tokenizer)

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.port = self._http.server_port
        self.root = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.root}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """From now on connections are refused."""
        self._stopping.set()
        self._http.shutdown()
        self._http.server_close()

    def script(self, *steps):
        """Add steps to those that are still waiting."""
        self._steps.extend(steps)

    def pose_as(self, kind, billions=0, **details):
        """Be detected as one of `SERVERS`. `details` join Ollama's `/api/show` or llama.cpp's `/props`."""
        name, window, size = self.models[0], self.window or 32_768, f"{billions}B" if billions else ""
        meta = {"n_ctx": window, "n_params": int(billions * 1e9)}
        instances = [{"config": {"context_length": window}}]
        entry, routes = {
            "llama.cpp": ({"owned_by": "llamacpp", "meta": meta}, {"/props": details}),
            "vllm": ({"owned_by": "vllm", "max_model_len": window}, {}),
            "lm-studio": (
                {},
                {
                    "/api/v1/models": {
                        "models": [{"key": name, "params_string": size, "loaded_instances": instances}]
                    }
                },
            ),
            "ollama": (
                {},
                {
                    "/api/show": {"details": {"parameter_size": size}, **details},
                    "/api/generate": {"done": True},
                    "/api/ps": {"models": [{"name": name, "context_length": window}]},
                },
            ),
        }[kind]
        self.routes |= {"/v1/models": {"data": [{"id": name, **entry}]}, **routes}

    @property
    def unused(self):
        return len(self._steps)

    def use_tokenizer(self, path):
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(path)).compile()

    def count(self, body):
        """The prompt's tokens by the real tokenizer, with five around each message as in ChatML."""
        parts = [json.dumps(body["tools"], ensure_ascii=False)] if body.get("tools") else []
        for message in body["messages"]:
            parts.append(message.get("reasoning_content", "") + message["content"])
            parts += [
                c["function"]["name"] + c["function"]["arguments"] for c in message.get("tool_calls", ())
            ]
        return sum(len(self._tokenizer.encode(part).ids) for part in parts) + 5 * len(body["messages"]) + 3

    def _route(self, seen):
        self.seen.append(seen)
        if self.key and seen.headers.get("authorization") != f"Bearer {self.key}":
            return fail(401, f"Incorrect API key provided: {seen.headers.get('authorization', '')[7:]}")
        if seen.path in self.routes:
            step = self.routes[seen.path]
            step = step(seen.body) if callable(step) else step
            return step if isinstance(step, Raw | Stream) else answer(step)
        if seen.path == "/v1/models":
            size = {"max_model_len": self.window} if self.window and self.advertise else {}
            return answer({"data": [{"id": name, "owned_by": "tests", **size} for name in self.models]})
        return self._chat(seen.body) if seen.path == "/v1/chat/completions" else fail(404, "no such path")

    def _chat(self, body):
        with self._lock:
            self.requests.append(body)
            if fault := fault_in(body):
                self.violations.append(fault)
                return fail(400, fault)
            if self._tokenizer:
                self.prompt_tokens.append(used := self.count(body))
                if self.window and used > self.window:
                    message = (
                        f"This model's maximum context length is {self.window} tokens. "
                        f"However, your messages resulted in {used} tokens."
                    )
                    if self.advertise:
                        self.violations.append(message)
                    return fail(400, message)
            step = self._steps.popleft() if self._steps else self.fallback
        while callable(step):
            step = step(body)
        return step

    def _usage(self, step, body):
        if isinstance(step.usage, dict):
            return step.usage
        if not (step.usage and self._tokenizer):
            return None
        written = step.reasoning + step.text + step.rest + (json.dumps(step.calls) if step.calls else "")
        return {
            "prompt_tokens": self.count(body),
            "completion_tokens": len(self._tokenizer.encode(written).ids),
        }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        data = self.rfile.read(size := int(self.headers.get("Content-Length", 0)))
        if len(data) < size:  # the client was stopped while it sent
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = Seen(self.command, self.path, headers, json.loads(data) if data else None, data)
        step = self.server.owner._route(seen)
        self.close_connection = True
        with contextlib.suppress(ConnectionError):
            if isinstance(step, Raw):
                self._raw(step)
            else:
                self._stream(step, seen.body)

    do_POST = do_DELETE = do_GET

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in {**headers, "Transfer-Encoding": "chunked", "Connection": "close"}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _write(self, data):
        data = data.encode() if isinstance(data, str) else data
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def _raw(self, step):
        self._begin(step.status, step.headers)
        for piece in filter(None, step.pieces):
            self._write(piece)
        if step.complete:
            self._write(b"")

    def _stream(self, step, body):
        def pieces(text):
            return [text[i : i + step.piece] for i in range(0, len(text), step.piece)]

        owner = self.server.owner
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{"reasoning_content": piece} for piece in pieces(step.reasoning)]
        deltas += [{"content": piece} for piece in pieces(step.text)]
        for index, (name, arguments) in enumerate(step.calls):
            opening = {"index": index, "id": f"call{next(owner._ids):05d}", "function": {"name": name}}
            deltas.append({"tool_calls": [opening]})
            written = arguments if isinstance(arguments, str) else json.dumps(arguments)
            deltas += [
                {"tool_calls": [{"index": index, "function": {"arguments": p}}]} for p in pieces(written)
            ]
        self._begin(200, {"Content-Type": "text/event-stream"})
        self._write("".join(map(event, deltas)))
        step.reached.set()
        if step.ending == "drop" or (step.ending == "hold" and not self._wait(step)):
            return
        ending = [event({"content": piece}) for piece in pieces(step.rest)]
        ending.append(event({}, step.finish or ("tool_calls" if step.calls else "stop")))
        if usage := owner._usage(step, body):
            ending.append(f"data: {json.dumps({'choices': [], 'usage': usage})}\n\n")
        self._write("".join(ending) + "data: [DONE]\n\n")
        self._write(b"")

    def _wait(self, step):
        """True once released; False if the client hung up or the server stopped."""
        while not step.released.wait(0.01):
            if self.server.owner._stopping.is_set():
                return False
            if select.select([self.connection], [], [], 0)[0]:
                with contextlib.suppress(ConnectionError):
                    if self.connection.recv(1, socket.MSG_PEEK):
                        continue
                step.closed.set()
                return False
        return True
