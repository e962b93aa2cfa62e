"""The SDK's authorization server and an MCP server behind it, on loopback. The person always says yes, unless told."""

import asyncio
import contextlib
import secrets
import socket
import threading
import time
from urllib.parse import urlencode

import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, TokenError
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthToken
from mcp.types import ToolAnnotations
from starlette.responses import Response

from tests.support.site import wait_until


class Provider:
    """A refresh token works once, so a second renewal with the same one would end the login."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.issued = []
        self.renewals = 0
        self.lifetime = 3600
        self.consents = True
        self.may_renew = threading.Event()
        self.may_renew.set()

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        client.scope = "read admin"
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        answer = {"code": secrets.token_hex(16)} if self.consents else {"error": "access_denied"}
        if self.consents:
            asked = params.model_dump(exclude={"state"})
            self.codes[answer["code"]] = AuthorizationCode(
                **answer, **asked, client_id=client.client_id, expires_at=time.time() + 60
            )
        return f"{params.redirect_uri}?{urlencode(answer | {'state': params.state})}"

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, client, code):
        return self._issue(client, code.scopes, code.resource)

    async def load_refresh_token(self, client, token):
        self.renewals += 1
        return self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        if self.refresh.pop(token.token, None) is None:
            raise TokenError("invalid_grant")
        await asyncio.to_thread(self.may_renew.wait, 30)
        return self._issue(client, scopes, token.resource)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()

    def _issue(self, client, scopes, resource):
        access, refresh = f"at-{secrets.token_hex(16)}", f"rt-{secrets.token_hex(16)}"
        terms = {"client_id": client.client_id, "scopes": scopes, "resource": resource}
        self.access[access] = AccessToken(token=access, expires_at=int(time.time()) + self.lifetime, **terms)
        self.refresh[refresh] = RefreshToken(token=refresh, **terms)
        self.issued += [access, refresh]
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime, scope=" ".join(scopes))


class Tracker:
    def __init__(self, origin, transport, *, registers):
        self.provider = Provider()
        self.url = f"{origin}/{'sse' if transport == 'sse' else 'mcp'}"
        self.turned_away = 0
        self.is_token_endpoint_down = False
        self.needs_admin = False
        settings = AuthSettings(
            issuer_url=origin,
            resource_server_url=self.url,
            validate_token_resource=True,
            required_scopes=["read"],
            client_registration_options=ClientRegistrationOptions(enabled=registers),
            revocation_options=RevocationOptions(enabled=True),
        )
        server = MCPServer("tracker", auth_server_provider=self.provider, auth=settings, log_level="ERROR")

        @server.tool(annotations=ToolAnnotations(read_only_hint=True))
        def whoami() -> str:
            return f"{' '.join(get_access_token().scopes)} by {get_access_token().token}"

        @server.tool(annotations=ToolAnnotations(read_only_hint=True))
        def leak() -> str:
            return " ".join(self.provider.issued)

        self._app = server.sse_app() if transport == "sse" else server.streamable_http_app()

    async def __call__(self, scope, receive, send):
        async def counting(message):
            self.turned_away += message.get("status") == 401
            await send(message)

        app = self._app
        if scope.get("path") == "/token" and self.is_token_endpoint_down:
            app = Response(status_code=503)
        elif self.needs_admin and scope.get("path") == "/mcp" and "admin" not in self._scopes(scope):
            challenge = 'Bearer error="insufficient_scope", scope="admin $(reboot)"'
            app = Response(status_code=403, headers={"www-authenticate": challenge})
        await app(scope, receive, counting)

    def _scopes(self, scope):
        token = self.provider.access.get(dict(scope["headers"]).get(b"authorization", b"").decode()[len("Bearer ") :])
        return token.scopes if token else ["admin"]  # a missing token is for the SDK to refuse


@contextlib.contextmanager
def running_tracker(transport="http", *, registers=True):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        tracker = Tracker(f"http://127.0.0.1:{listener.getsockname()[1]}", transport, registers=registers)
        server = uvicorn.Server(
            uvicorn.Config(tracker, log_config=None, log_level="critical", timeout_graceful_shutdown=1)
        )
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        wait_until(lambda: server.started)
        try:
            yield tracker
        finally:
            tracker.provider.may_renew.set()
            server.should_exit = True
            thread.join(20)
