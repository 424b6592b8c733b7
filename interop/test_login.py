"""The official Python client logs in by OAuth through a proxy that stands at the server's public address."""

import subprocess
import unittest
from contextlib import AsyncExitStack
from urllib.parse import parse_qsl, urlsplit

import httpx2
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientInformationFull, OAuthClientMetadata, OAuthToken
from test_proxy import HERE, serve


class Application:
    """What an application keeps during a login. Its browser notes the code, and does not follow the redirect."""

    tokens: OAuthToken | None = None
    client: OAuthClientInformationFull | None = None
    callback: AuthorizationCodeResult

    async def get_tokens(self) -> OAuthToken | None:
        return self.tokens

    async def set_tokens(self, tokens: OAuthToken) -> None:
        self.tokens = tokens

    async def get_client_info(self) -> OAuthClientInformationFull | None:
        return self.client

    async def set_client_info(self, client_info: OAuthClientInformationFull) -> None:
        self.client = client_info

    async def browse(self, url: str) -> None:
        location = httpx2.get(url, trust_env=False).headers["location"]
        self.callback = AuthorizationCodeResult(**dict(parse_qsl(urlsplit(location).query)))

    async def called_back(self) -> AuthorizationCodeResult:
        return self.callback


class Login(unittest.IsolatedAsyncioTestCase):
    async def test_a_login_ends_in_a_repaired_call(self) -> None:
        async with AsyncExitStack() as stack:
            command = ["node", str(HERE / "protected-server.js")]
            server = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
            stack.callback(server.terminate)
            assert server.stderr is not None
            address = server.stderr.readline().split()[-1]
            proxy = serve(stack, ["--url", f"{address}/mcp"], {})
            httpx2.put(f"{address}/public-address", content=proxy.removesuffix("/mcp"), trust_env=False)

            about = {"redirect_uris": ["http://127.0.0.1/callback"], "token_endpoint_auth_method": "none"}
            metadata, application = OAuthClientMetadata.model_validate(about), Application()
            auth = OAuthClientProvider(proxy, metadata, application, application.browse, application.called_back)
            http = await stack.enter_async_context(httpx2.AsyncClient(auth=auth, trust_env=False))
            client = await stack.enter_async_context(Client(streamable_http_client(proxy, http_client=http)))
            result = await client.call_tool("echo", {"limit": "3"})
            self.assertEqual(result.content[0].text, '{"limit":3}')
