"""Search by meaning with the real model: ranking, the cache, and what a user of `-p` and `doctor` meets."""

import os
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.hub import Hub
from tests.support.mcp_server import entry
from tests.support.model_server import call, say
from tests.support.project import user_skills, write_settings, write_skill
from tests.support.waiting import until
from tui.system.app_dirs import cache_folder
from tui.text.keyword_search import SearchIndex

pytestmark = pytest.mark.slow

DOCUMENTS = [
    ("code-owners", "Who reviews pull requests here, and how."),
    ("findHomes", "Lists houses and apartments for sale."),
    ("release-notes", "Writes the changelog for a new version."),
    ("forecast", "Tells the weather for a city."),
]
TOOLS = [{"name": name, "description": description} for name, description in DOCUMENTS]
MANY = DOCUMENTS + [(f"job{number}", f"Runs batch number {number}.") for number in range(100)]
CONDO = "I want to buy a condo"


def cache_file():
    return cache_folder() / "vectors-v1.sqlite"


def sql(statement):
    with closing(sqlite3.connect(cache_file())) as database, database:
        return database.execute(statement).fetchall()


def cached():
    try:
        return sql("select count(*) from vectors")[0][0]
    except sqlite3.Error:
        return 0


def test_meaning_finds_what_shares_no_word_and_nothing_that_is_far(load_meaning):
    index = SearchIndex(DOCUMENTS, load_meaning())
    assert SearchIndex(DOCUMENTS).search(CONDO) == []
    assert index.search(CONDO)[0].name == "findHomes"
    assert index.search("release notes")[0].name == "release-notes"
    assert index.search("photosynthesis") == index.search("") == index.search("\ud800") == []
    assert index.search("weather " * 10_000)[0].name == "forecast"


@pytest.mark.parametrize("count", [1, 2, 4])
def test_only_a_close_match_is_clear(load_meaning, count):
    index = SearchIndex(DOCUMENTS[:count], load_meaning())
    for query, clear in {
        "Who has to approve my pull request?": ["code-owners"],
        "Who must sign off on the code review?": ["code-owners"],
        "fix the failing test": [],
        "thanks, that was great": [],
    }.items():
        assert [hit.name for hit in index.search(query) if hit.clear] == clear


def test_a_script_that_the_model_does_not_know_goes_by_words(load_meaning):
    documents = [("a", "查询城市的天气预报"), ("b", "Отправляет письмо клиенту"), *DOCUMENTS]
    for query in ("明天的天气怎么样", "你好", "Исправь ошибку в тесте", "отправь письмо"):
        assert SearchIndex(documents, load_meaning()).search(query) == SearchIndex(documents).search(query)


async def test_a_search_does_not_wait_for_many_vectors_and_a_later_run_has_them(load_meaning):
    assert SearchIndex(MANY, load_meaning()).search(CONDO) == []
    await until(lambda: cached() == len(MANY))
    assert SearchIndex(MANY, load_meaning()).search(CONDO)[0].name == "findHomes"


@pytest.mark.parametrize(
    "damage",
    [
        lambda: cache_file().unlink(),
        lambda: cache_file().write_bytes(b"rubbish" * 1000),
        lambda: os.truncate(cache_file(), 5000),
        lambda: sql("update vectors set vector = zeroblob(length(vector))"),
        lambda: sql("update vectors set vector = 'short'"),
        lambda: sql("alter table vectors drop column crc"),
    ],
)
def test_a_damaged_cache_is_made_again(load_meaning, damage):
    sound = SearchIndex(DOCUMENTS, load_meaning()).search(CONDO)
    rows = sql("select * from vectors order by key")
    damage()
    assert SearchIndex(DOCUMENTS, load_meaning()).search(CONDO) == sound
    assert sql("select * from vectors order by key") == rows and len(rows) == len(DOCUMENTS)


def test_a_cache_that_cannot_be_written_is_done_without(load_meaning):
    cache_file().mkdir(parents=True)
    assert SearchIndex(DOCUMENTS, load_meaning()).search(CONDO)[0].name == "findHomes"


async def test_the_app_makes_vectors_from_the_first_key_on_and_not_before(start, embedding_model):
    write_skill(user_skills(), "zebra")
    write_settings(embeddings=str(embedding_model), mcpServers={"shop": entry(tools=TOOLS)})
    session = await start(interactive=True)
    await session.workspace.search.embeddings.loaded()
    assert not cache_file().exists()
    session.warm_up()
    await until(lambda: cached() == 1 + len(TOOLS))


def test_find_tools_goes_by_meaning_in_a_first_run(gbs, model_server, embedding_model):
    servers = {"shop": entry(tools=TOOLS, generate=200)}
    write_settings(embeddings=str(embedding_model), toolSearch="always", mcpServers=servers)
    model_server.script(call("find_tools", query=CONDO), say("Found."))
    gbs("-p", "Go")
    assert model_server.requests[-1]["messages"][-1]["content"].startswith("mcp__shop__findHomes")
    assert "By words and meaning" in gbs("doctor").stdout


def test_nothing_of_it_is_imported_while_it_is_off(gbs, model_server):
    write_skill(user_skills(), "zebra")
    write_settings(toolSearch="always", mcpServers={"shop": entry(tools=TOOLS)})
    model_server.script(call("find_tools", query="weather"), say("Found."))
    imported = gbs("-p", "Go", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "tui.text.keyword_search" in imported
    assert not re.findall(r"\| +(numpy|onnxruntime|tokenizers|huggingface_hub)\b", imported)


def test_a_model_that_is_not_there_is_never_fetched_unasked(gbs, embedding_model, monkeypatch):
    write_settings(embeddings=True)
    with Hub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        run = gbs("-p", "Go")
        assert "Okay." in run.stdout and "not downloaded yet. /embeddings" in run.stderr
        assert "! search   By words alone. The embedding model Xenova/" in gbs("doctor").stdout
    assert hub.paths == []


@pytest.mark.parametrize("file", ["tokenizer.json", "onnx/model_quantized.onnx"])
def test_a_damaged_model_is_named_and_search_goes_by_words(
    gbs, model_server, embedding_model, tmp_path, file
):
    folder = shutil.copytree(embedding_model, tmp_path / "model")
    os.truncate(folder / file, 1000)
    write_settings(embeddings=str(folder), toolSearch="always", mcpServers={"shop": entry(tools=TOOLS)})
    model_server.script(call("find_tools", query="weather"), say("Found."))
    assert f"{folder / file} cannot be used" in gbs("-p", "Go").stderr
    assert "mcp__shop__forecast" in model_server.requests[-1]["messages"][-1]["content"]
