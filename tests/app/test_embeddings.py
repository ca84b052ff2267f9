"""/embeddings, with the real model served by a stand-in for the hub."""

import pytest
import yaml

from tests.support.app import running
from tests.support.hub import Hub
from tests.support.mcp_server import entry
from tests.support.model_server import call, say
from tests.support.project import write_settings
from tui.model.embeddings.files import DEFAULT_MODEL
from tui.system.app_dirs import settings_file

pytestmark = pytest.mark.slow


def stored():
    return yaml.safe_load(settings_file().read_text()).get("embeddings") if settings_file().exists() else None


@pytest.fixture
def hub(embedding_model, monkeypatch):
    with Hub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
            hub.files[f"{DEFAULT_MODEL}:{name}"] = (embedding_model / name).read_bytes()
        yield hub


async def test_the_download_is_asked_for_and_search_changes_at_once(workspace, model_server, hub):
    homes = {"name": "homes", "description": "Lists houses and apartments for sale."}
    write_settings(toolSearch="always", mcpServers={"shop": entry(tools=[homes])})
    async with running(workspace, model_server) as user:

        async def found():
            model_server.script(call("find_tools", query="I want to buy a condo"), say("Done."))
            await user.turn("Go")
            return "mcp__shop__homes" in model_server.requests[-1]["messages"][-1]["content"]

        await user.send("/embeddings")
        await user.see("Download 23.7 MB", DEFAULT_MODEL)
        await user.press("down", "enter")
        await user.not_see("Download")
        assert not await found()
        assert hub.transfers == [] and stored() is None

        await user.send("/embeddings")
        await user.see("Download 23.7 MB")
        await user.press("enter")
        await user.see("by meaning too, with")
        assert await found()
        assert stored() is True

        await user.send("/embeddings off")
        await user.see("by words alone")
        assert not await found()
        assert stored() is False


async def test_a_model_that_cannot_be_used_is_not_saved(workspace, model_server, hub, embedding_model):
    hub.files |= {"odd/model:tokenizer.json": b"{}", "odd/model:onnx/model.onnx": b"rubbish"}
    async with running(workspace, model_server, size=(300, 36)) as user:
        for typed, told in {
            "nowhere": "There is no folder nowhere",
            ".": "holds no embedding model",
            "no/such": "the hub has no such file. Try again, or give /embeddings a folder",
        }.items():
            await user.send(f"/embeddings {typed}")
            await user.see(told)
        await user.send("/embeddings odd/model")
        await user.see("Download 0.0 MB")
        await user.press("enter")
        await user.see("tokenizer.json cannot be used")
        assert stored() is None

        (workspace / "mine").symlink_to(embedding_model)
        await user.send("/embeddings mine")
        await user.see("by meaning too, with")
        assert stored() == str(workspace / "mine")
