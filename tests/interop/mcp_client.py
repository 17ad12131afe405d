"""Makes the calls that outside.rs plans, with the official Python client."""

import asyncio
import json
import sys
from typing import Any, Literal

from mcp import Client, MCPError, StdioServerParameters
from mcp_types import ElicitRequestParams, ElicitResult, TextContent

Json = dict[str, Any]


class Person:
    """Gives one answer to every question, and remembers the questions."""

    def __init__(self) -> None:
        self.answer: Literal["accept", "decline", "cancel"] = "cancel"
        self.questions: list[str] = []

    async def __call__(self, context: object, params: ElicitRequestParams) -> ElicitResult:
        self.questions.append(params.message)
        return ElicitResult(action=self.answer, content={} if self.answer == "accept" else None)


async def make(client: Client, person: Person, call: Json) -> Json:
    person.answer, person.questions = call.get("answer", "cancel"), []
    try:
        # The client checks each success against the tool's output schema.
        result = await client.call_tool(call["name"], call["arguments"])
    except MCPError as error:
        return {"protocol_error": error.code}
    first = result.content[0]
    return {
        "structured": result.structured_content,
        "code": json.loads(first.text)["error"]["code"] if result.is_error and isinstance(first, TextContent) else None,
        "blocks": [block.type for block in result.content],
        "questions": person.questions,
    }


async def main(plan: Json) -> Json:
    server, person = plan["server"], Person()
    if isinstance(server, list):
        server = StdioServerParameters(command=server[0], args=server[1:])
    async with Client(server, mode=plan["mode"], elicitation_callback=person, read_timeout_seconds=60) as client:
        return {
            "version": client.protocol_version,
            "tools": [tool.name for tool in (await client.list_tools()).tools],
            "results": [await make(client, person, call) for call in plan["calls"]],
        }


if __name__ == "__main__":
    print(json.dumps(asyncio.run(main(json.load(sys.stdin.buffer)))))
