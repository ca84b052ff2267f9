"""The real embedding model, from the folder that GBS_TEST_EMBEDDINGS names."""

import os
from pathlib import Path

import pytest

from tests.support.real import missing
from tui.model.embeddings.meaning import Embeddings


@pytest.fixture
def embedding_model():
    return Path(os.environ.get("GBS_TEST_EMBEDDINGS") or missing("GBS_TEST_EMBEDDINGS is not set")).resolve()


@pytest.fixture
def load_meaning(embedding_model):
    """Each call is as a new run of the program: it shares only the cache with the others."""
    made = []

    def load():
        made.append(meaning := Embeddings())
        meaning.use(str(embedding_model))
        return meaning

    yield load
    for meaning in made:
        meaning.use(None)
