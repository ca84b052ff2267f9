"""Semantic search: an embedding model that loads, and makes its vectors, in a thread of its own."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from tui.core.errors import UserError
from tui.model.embeddings.files import require
from tui.system.background_import import import_now
from tui.text.keyword_search import Document

# Every launch imports this module, so numpy and onnxruntime are imported only once a model is wanted.
if TYPE_CHECKING:
    from tui.model.embeddings.vectors import Vectors

# How many missing vectors a search makes itself. With more, it goes by words while the thread makes them.
_FEW = 32
_MANY = 1000


class Embeddings:
    """A `Meaning` that is off until `use` names a model."""

    def __init__(self) -> None:
        self._spec: str | None = None
        self._loading: Future[Vectors | UserError] | None = None
        self._stop = threading.Event()
        self._thread = ThreadPoolExecutor(1)

    def use(self, spec: str | None) -> None:
        """Begin to load a model, unless it is in use already. None switches off. It never downloads."""
        if spec != self._spec or self._problem:
            self._stop.set()
            self._spec, self._stop = spec, threading.Event()
            self._loading = None if spec is None else self._thread.submit(_load, spec, self._stop)

    async def loaded(self) -> None:
        """Raises UserError if the model cannot be used."""
        if self._loading:
            await asyncio.shield(asyncio.wrap_future(self._loading))
        if self._problem:
            raise self._problem

    @property
    def _problem(self) -> UserError | None:
        outcome = self._loading.result() if self._loading and self._loading.done() else None
        return outcome if isinstance(outcome, UserError) else None

    def prepare(self, documents: Sequence[Document]) -> None:
        def make(loading: "Future[Vectors | UserError]") -> None:
            if not isinstance(vectors := loading.result(), UserError):
                vectors.make(vectors.recall(documents))

        if loading := self._loading:
            self._thread.submit(make, loading)

    def cosines(self, query: str, documents: Sequence[Document], patient: bool) -> list[float]:
        loading = self._loading
        if not loading or not documents or isinstance(vectors := loading.result(), UserError):
            return []
        if len(lacking := vectors.recall(documents)) <= (_MANY if patient else _FEW):
            vectors.make(lacking[::-1])  # the thread works from the other end
        else:
            self.prepare(lacking)
        return vectors.cosines(query, documents)


def _load(spec: str, stop: threading.Event) -> "Vectors | UserError":
    try:
        files = require(spec)
        import_now("tui.model.embeddings.vectors")
        from tui.model.embeddings.vectors import Vectors

        return Vectors(*files, stop)
    except ImportError as error:
        return UserError(f"Embeddings cannot start: {error}. Install gbs-tui[local] again.")
    except UserError as problem:
        return problem
