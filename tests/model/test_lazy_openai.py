"""Each runs in a new process, since `openai` is imported once."""

import subprocess
import sys

from tests.support.model_server import fail, say
from tests.support.project import write


def run(code, *arguments):
    subprocess.run([sys.executable, "-c", code, *map(str, arguments)], check=True, timeout=120)


def test_a_request_loads_few_of_the_types_and_the_rest_can_still_be_had(model_server):
    model_server.script(fail(500), say("Hello."))
    run(
        """
import asyncio, sys
from tui.core.messages import UserMessage
from tui.core.model import Request
from tui.core.settings import Settings
from tui.model.chat_model import ChatModel

async def ask():
    model = ChatModel(Settings(base_url=sys.argv[1], model="scripted"))
    reply = await model.complete(Request("Be brief.", (), (UserMessage("Hi"),), 50), lambda event: None)
    await model.close()
    return reply.message.text

assert asyncio.run(ask()) == "Hello."
assert "openai" in sys.modules and "openai.types.responses.response" not in sys.modules
import openai
from openai.types.responses import Response
assert issubclass(Response, openai.BaseModel) and issubclass(openai.types.Batch, openai.BaseModel)
assert not hasattr(openai.types, "Nothing")
""",
        model_server.url,
    )


def test_a_version_that_needs_its_own_order_is_imported_in_that(tmp_path):
    for name, text in {
        "__init__": "from . import types\nfrom .types.first import First",
        "types/__init__": "from .base import Base\nfrom .first import First",
        "types/base": "class Base: ...",
        "types/first": "from . import Base\nclass First(Base): ...",
        "resources/chat/completions": "",
    }.items():
        write(tmp_path / "openai" / f"{name}.py", text)
    run(
        "import sys; sys.path.insert(0, sys.argv[1])\n"
        "from tui.model.http import lazy_openai\n"
        "import openai; assert openai.types.First and not lazy_openai._deferred",
        tmp_path,
    )
