"""One loaded model's vectors of skills and tools: from memory, else from the cache, else made."""

import re
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tui.model.embeddings.cache import VectorCache
from tui.model.embeddings.encoder import Encoder, Vector
from tui.text.keyword_search import Document

_SAVED_TOGETHER = 32
_JOINT = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


def _text(document: Document) -> str:
    name, description = document
    return f"{_JOINT.sub(' ', name)}: {description}"


class Vectors:
    """The vectors of documents, and their similarity to a query. Blocking. Any thread may use it."""

    def __init__(self, tokenizer: Path, weights: Path, stop: threading.Event) -> None:
        """No more vectors are made once `stop` is set. Raises UserError."""
        self._encoder = Encoder(tokenizer, weights)
        self._cache = VectorCache(self._encoder.version)
        self._stop = stop
        self._known: dict[Document, Vector] = {}

    def recall(self, documents: Sequence[Document]) -> list[Document]:
        """Take what the cache has, and return the documents that still lack a vector."""
        lacking = {document: _text(document) for document in documents if document not in self._known}
        stored = self._cache.read(lacking.values()) if lacking else {}
        for document, text in lacking.items():
            if text in stored:
                self._known[document] = np.frombuffer(stored[text], np.float32)
        return [document for document in lacking if document not in self._known]

    def make(self, documents: Sequence[Document]) -> None:
        for start in range(0, len(documents), _SAVED_TOGETHER):
            made = {}
            for document in documents[start : start + _SAVED_TOGETHER]:
                if document not in self._known and not self._stop.is_set():
                    vector = self._known[document] = self._encoder.encode(text := _text(document))
                    made[text] = vector.tobytes()
            if made:
                self._cache.write(made)

    def cosines(self, query: str, documents: Sequence[Document]) -> list[float]:
        """Empty unless every document has its vector."""
        if not all(document in self._known for document in documents):
            return []
        matrix = np.stack([self._known[document] for document in documents])
        return list(map(float, matrix @ self._encoder.encode(query)))
