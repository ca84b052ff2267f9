"""A real Ollama on a port of its own, with the models in GBS_TEST_OLLAMA_MODELS."""

import contextlib
import hashlib
import json
import os
import shutil
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from tests.support.real import free_port, missing, program, running

SMALL, LARGE = "smollm2-135m", "smollm2-1.7b"
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def _store():
    folder = Path(os.environ.get("GBS_TEST_OLLAMA_MODELS", ""))
    return folder if (folder / "manifests").is_dir() else missing("GBS_TEST_OLLAMA_MODELS names no models")


def gguf(model=SMALL):
    """The model's weights: a plain GGUF file, which the built-in engine can serve."""
    manifest = _store() / "manifests/registry.ollama.ai/library" / model / "latest"
    if not manifest.is_file():
        missing(f"{model} is not in GBS_TEST_OLLAMA_MODELS")
    layers = json.loads(manifest.read_text())["layers"]
    digest = next(layer["digest"] for layer in layers if layer["mediaType"].endswith(".model"))
    return _store() / "blobs" / digest.replace(":", "-")


@dataclass
class Ollama:
    root: str
    log: Path

    @property
    def url(self):
        return f"{self.root}/v1"

    def model(self, name=SMALL):
        """The name, once the model is known to be installed."""
        gguf(name)
        return name

    def create(self, name, weights, template):
        """Make a model of a GGUF file and a template."""
        data = weights.read_bytes()
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        _OPENER.open(f"{self.root}/api/blobs/{digest}", data, timeout=120).close()
        recipe = {"model": name, "files": {weights.name: digest}, "template": template, "stream": False}
        self.api("/api/create", recipe)

    def api(self, path, body=None):
        with _OPENER.open(self.root + path, body and json.dumps(body).encode(), timeout=120) as response:
            return json.load(response)


@contextlib.contextmanager
def serve(scratch):
    """Its store is a copy with linked blobs, so that aliases and pruning never touch the shared one."""
    store = scratch / "models"
    shutil.copytree(_store() / "manifests", store / "manifests")
    shutil.copytree(_store().resolve() / "blobs", store / "blobs", copy_function=os.symlink)
    with serve_store(store, scratch) as server:
        yield server


@contextlib.contextmanager
def serve_store(store, scratch):
    executable = program("ollama")
    host = f"127.0.0.1:{free_port()}"
    server = Ollama(f"http://{host}", scratch / "ollama.log")
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(scratch),
        "OLLAMA_HOST": host,
        "OLLAMA_MODELS": str(store),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NOPRUNE": "1",
        "OLLAMA_DEBUG": "1",  # for its figures on the prompt cache
    }
    with running([executable, "serve"], environment, server.log, "Listening on"):
        server.api("/api/version")
        yield server
