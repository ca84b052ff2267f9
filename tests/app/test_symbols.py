"""Completing `@` with the project's definitions."""

import asyncio

from tests.support.app import running
from tests.support.project import write
from tests.support.waiting import until

BASKET = "SECOND = 2\n\n\nclass Basket:\n    def total(self):\n        return 41\n"


async def test_a_chosen_definition_is_attached_alone(workspace, model_server):
    write(workspace / "my shop.py", BASKET)
    async with running(workspace, model_server) as user:
        await user.press(*"@Basket.total")
        await user.see("my shop.py:5-6")
        await user.press("enter")
        await until(lambda: user.app.composer.text == '@"my shop.py":5-6 ')
        await user.press("enter")
        await until(lambda: model_server.requests)
        sent = model_server.requests[0]["messages"][-1]["content"]
        assert "return 41" in sent and "SECOND" not in sent


async def test_files_complete_while_the_index_is_slow(workspace, model_server):
    write(workspace / "basket.py", BASKET)
    async with running(workspace, model_server) as user:
        asked = asyncio.Event()

        async def never(start, limit):
            asked.set()
            await asyncio.Event().wait()

        user.app.workspace.code.completions = never
        await user.press(*"@bas")
        await until(lambda: asked.is_set() and user.app.composer.menu.choices)
        await user.press("tab")
        await until(lambda: user.app.composer.text == "@basket.py ")
