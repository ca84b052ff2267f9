"""The client that the conformance suite starts: the product's Connection, used as a person would use it."""

import asyncio
import json
import os
import sys

from tests.support.auth_server import Browser
from tui.mcp.client.connection import Connection
from tui.mcp.client.oauth import login
from tui.mcp.types import ConnectionCallbacks, Endpoint, NeedsLogin, OAuthClient

PATIENCE = 3  # logins, before the person gives up
DOCUMENT = "https://conformance-test.local/client-metadata.json"  # an identifier, which nothing fetches


async def accept_defaults(message, schema, url):
    return "accept", {}


async def use(connection, context):
    if "toolCalls" in context:
        calls = [(call["name"], call["arguments"]) for call in context["toolCalls"]]
    else:
        calls = [(tool.name, example(tool.schema)) for tool in connection.tools]
    await asyncio.gather(*(connection.call(name, arguments) for name, arguments in calls))
    for prompt in connection.prompts:
        await connection.get_prompt(prompt.name, {})
    for resource in connection.resources:
        await connection.read_resource(resource.uri)


def example(schema):
    values = {"number": 2, "integer": 2, "boolean": True}
    fields = schema.get("properties", {})
    return {name: values.get(fields[name].get("type"), "text") for name in schema.get("required", ())}


async def main(url):
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    client = OAuthClient(**{key: context.get(key, "") for key in ("client_id", "client_secret", "issuer")})
    match os.environ["MCP_CONFORMANCE_SCENARIO"]:
        case "auth/basic-cimd":
            client = OAuthClient(DOCUMENT)
        case "json-schema-ref-no-deref":  # its server lists a tool, but has no tools/call
            context["toolCalls"] = []
    endpoint = Endpoint("conformance", "auto-http", url=url, oauth=client)
    hooks = ConnectionCallbacks(log=print, elicit=accept_defaults)
    for logins in range(PATIENCE + 1):
        connection = Connection(endpoint, hooks)
        try:
            await connection.open()
            await use(connection, context)
            return
        except NeedsLogin:
            if logins == PATIENCE:
                raise
            await login(endpoint, hooks, Browser().open)
        finally:
            await connection.close()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[-1]))
