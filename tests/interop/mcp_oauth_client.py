"""Signs in with the official Python client, and makes a call that needs a further scope between two that do not."""

import asyncio
import json
import sys

import httpx2
from mcp import Client
from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken


class Storage:
    """Starts with no token."""

    tokens: OAuthToken | None = None

    async def get_tokens(self) -> OAuthToken | None:
        return self.tokens

    async def set_tokens(self, tokens: OAuthToken) -> None:
        self.tokens = tokens

    async def get_client_info(self) -> OAuthClientInformationFull | None:
        return None

    async def set_client_info(self, client_info: OAuthClientInformationFull) -> None:
        pass


async def main(url: str, issuer: str) -> list[object]:
    auth = ClientCredentialsOAuthProvider(url, Storage(), "test", "test", issuer=issuer)
    async with httpx2.AsyncClient(auth=auth, trust_env=False, timeout=60) as http:
        async with Client(streamable_http_client(url, http_client=http)) as client:
            return [(await client.call_tool(name, {})).structured_content for name in ["whoami", "audit", "whoami"]]


print(json.dumps(asyncio.run(main(sys.argv[1], sys.argv[2]))))
