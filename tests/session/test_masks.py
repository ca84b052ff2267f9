"""Secrets are masked in all that the model reads, and a mask is never written."""

import json
import re
import subprocess

import pytest

from tests.support.hook_files import on
from tests.support.model_server import call, say
from tests.support.project import write_settings
from tests.support.tools import put
from tui.system.masks import Masks

SECRET = "Zx81kQp07Lm42vTe"
MASK = re.compile(r"\[masked:\w+\]")


@pytest.mark.parametrize(
    "text",
    [
        f"STRIPE_KEY={SECRET}",
        f"export API_TOKEN='{SECRET}'\r\n",
        f"url = https://{SECRET}@git.example/shop",
        f"Authorization: Bearer {SECRET}",
        f"SECRET_KEY = 'django-(x){SECRET}[#'",
        f"postgres://app:a/{SECRET}@db/shop",
        f"redis://:{SECRET}@cache:6379/0",
        f'{{"apiKey": "{SECRET}"}}',
        f"  password: {SECRET}",
        f"-API_TOKEN={SECRET}",
        f"deploy --token={SECRET}",
        f'client_secret = "{SECRET}"',
        f"//registry.example/:_authToken={SECRET}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET * 4}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_a_secret_is_masked_and_nothing_else(workspace, text):
    masks = Masks(workspace)
    masked = masks.apply(text)
    assert SECRET not in masked and len(MASK.findall(masked)) == 1
    assert masks.lift(masked, set()) == text


@pytest.mark.parametrize(
    "text",
    [
        "token = self.lexer.next_token()",
        "password = hashlib.sha256_digest",
        "def login(password: str, api_key: SecretStr2 = None):",
        "connect(password=settings.DB_PASSWORD2)",
        'cache_key = "users-v2-by-region"',
        "API_KEY=$OPENAI_API_KEY_2",
        "private_key: Ed25519PrivateKey",
        f"Password: {'_' * 600}.",
        "Listening on http://localhost:3000/@me",
        "MAX_TOKENS=100000000",
        "SSH_KEY=~/.ssh/id_ed25519",
        "postgres://user:password@localhost/db https://${USER}:${TOKEN}@host",
        "NODE_ENV=development uses postgres on us-east-1",
    ],
)
def test_code_is_left_as_it_is(workspace, text):
    put(workspace / ".env", "NODE_ENV=development\nDB_PASSWORD=postgres\nREGION=us-east-1\n")
    put(workspace / ".env.local", "AUTH_URL=http://localhost:3000\n")
    assert Masks(workspace).apply(text) == text


async def test_known_values_are_masked_wherever_they_stand(start, model_server, workspace, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", f"postgres://app:{SECRET}@db.invalid/shop")
    put(workspace / ".env", "STRIPE=sk_live_0123456789abcdef\n")
    put(workspace / "log", f"refused {SECRET}\n")
    model_server.script(call("run_command", command="cut -d= -f2 .env; echo $DATABASE_URL"), say("ok"))
    await (await start(mode="full-auto")).submit("See @log")
    sent = json.dumps(model_server.requests[-1])
    assert len(MASK.findall(sent)) == 3 and SECRET not in sent and "sk_live" not in sent


async def test_a_reviewer_gets_the_diff_masked(start, model_server, workspace):
    put(workspace / "settings.py", "TOKEN = None\n")
    for words in ("init -q", "add .", "-c user.name=A -c user.email=a@example.com commit -qm One"):
        subprocess.run(["git", *words.split()], cwd=workspace, check=True)
    put(workspace / "settings.py", f'TOKEN = "{SECRET}"\n')
    await (await start()).submit("/review")
    sent = json.dumps(model_server.requests[-1])
    assert MASK.search(sent) and SECRET not in sent


@pytest.mark.parametrize("event", ["PostToolBatch", "Stop", "SubagentStart", "SubagentStop"])
async def test_what_a_hook_says_within_a_turn_is_masked(start, model_server, workspace, event):
    put(workspace / ".env", f"STRIPE_KEY={SECRET}\n")
    put(workspace / "context.json", json.dumps({"hookSpecificOutput": {"additionalContext": SECRET}}))
    objects_once = "test -e objected && exit; touch objected; cut -d= -f2 .env >&2; exit 2"
    write_settings(hooks=on(event, objects_once if event.endswith("Stop") else "cat context.json"))
    model_server.script(call("task", prompt="Look"), say("Looked"))
    await (await start(mode="full-auto")).submit("Go")
    sent = json.dumps(model_server.requests)
    assert SECRET not in sent and MASK.search(sent)


async def test_an_edit_keeps_the_secret_and_no_call_moves_or_writes_a_mask(start, model_server, workspace):
    settings = put(workspace / "settings.py", f'TOKEN = "{SECRET}"  # old\n')
    session = await start(mode="full-auto")
    model_server.script(call("read_file", path="settings.py"), say("ok"))
    await session.submit("go")
    mask = MASK.search(session.results[0].content)[0]
    model_server.script(
        call("edit_file", path="settings.py", old=f'{mask}"  # old', new=f'{mask}"  # edited'),
        call("write_file", path="settings.py", content=f'TOKEN = "{mask}"  # written\n'),
        call("write_file", path="settings.py", content='TOKEN = "[masked:000000]"\n'),
        call("write_file", path="README.md", content=mask),
        call("run_command", command=f"echo '{mask}' > settings.py"),
        say("ok"),
    )
    await session.submit("go")
    assert [result.ok for result in session.results[1:]] == [True, True, False, False, False]
    assert (
        settings.read_text() == f'TOKEN = "{SECRET}"  # written\n' and not (workspace / "README.md").exists()
    )
