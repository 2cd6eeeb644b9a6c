"""Forwards requests from loopback to the upstream and its replies back, and tells a listener what passed."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from socket import socket
from urllib.parse import unquote

import aiohttp
from aiohttp import web
from yarl import URL

from lapse.recorder.traffic import MOST_BODY_BYTES, Ended, Headers, Sent, Side
from lapse.recorder.upstream import Upstream

Tell = Callable[[Sent | Ended], object]

_HOP_BY_HOP = frozenset((
    "connection", "expect", "host", "keep-alive", "proxy-authenticate", "proxy-authorization",
    "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade",
))  # fmt: skip
_LOOPBACK_NAMES = ("127.0.0.1", "localhost")
# A model may think for as long as it likes: the client decides when to give up.
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=30)
_GRACE_SECONDS = 0.1


@asynccontextmanager
async def serving(listener: socket, upstream: Upstream, tell: Tell) -> AsyncIterator[None]:
    """Runs the proxy within the block. `tell` is called on the forwarding path, so it must not wait."""
    async with aiohttp.ClientSession(
        # The client's bytes pass unchanged: no queue, no cookies, no added headers, no decoding.
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        auto_decompress=False,
        timeout=_TIMEOUT,
        # `trust_env` would find it too, but would also add logins from ~/.netrc to the requests.
        proxy=upstream.proxy or None,
    ) as session:
        proxy = _Proxy(upstream, session, tell)
        server = web.Server(proxy.handle, handler_cancellation=True, auto_decompress=False, access_log=None)
        runner = web.ServerRunner(server, shutdown_timeout=_GRACE_SECONDS)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            yield
        finally:
            proxy.stopping = True
            await runner.cleanup()


class _Proxy:
    def __init__(self, upstream: Upstream, session: aiohttp.ClientSession, tell: Tell) -> None:
        self._upstream, self._session, self._tell = upstream, session, tell
        self.stopping = False

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        refusal = _refusal(request)
        if refusal is not None:
            return refusal
        sent = await self._receive(request)
        ended = Ended(sent.id)
        self._tell(sent)
        try:
            return await self._forward(request, sent, ended)
        except asyncio.CancelledError:
            ended.broken_by = Side.RECORDER if self.stopping else Side.CLIENT
            raise
        finally:
            self._tell(ended)

    async def _receive(self, request: web.BaseRequest) -> Sent:
        if request.headers.get("expect", "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        body, headers = await request.content.read(), _end_to_end(request.headers)
        if self._upstream.login and "authorization" not in request.headers:
            headers.append(("authorization", self._upstream.authorization))
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        url = self._upstream.url_of(request.raw_path)
        return Sent(os.urandom(6).hex(), time, request.method, url, headers, body)

    async def _forward(self, request: web.BaseRequest, sent: Sent, ended: Ended) -> web.StreamResponse:
        """Sends a request upstream and streams the reply back, noting in `ended` what happens."""
        url, body = URL(sent.url, encoded=True), sent.body or None
        try:
            reply = await self._session.request(
                sent.method, url, headers=sent.headers, data=body, allow_redirects=False
            )
        except (aiohttp.ClientError, TimeoutError) as error:
            ended.error = f"no reply from {self._upstream}: {_cause(error)}"
            return _failure(504 if isinstance(error, TimeoutError) else 502, ended.error)
        async with reply:
            ended.status, ended.headers = reply.status, _end_to_end(reply.headers)
            response = web.StreamResponse(status=reply.status, reason=reply.reason, headers=ended.headers)
            try:
                await response.prepare(request)
                async for chunk in reply.content.iter_any():
                    if len(ended.body) <= MOST_BODY_BYTES:
                        ended.body += chunk
                    await response.write(chunk)
            except (aiohttp.ClientError, ConnectionError):
                client = request.transport
                ended.broken_by = Side.CLIENT
                if client and not client.is_closing():
                    ended.broken_by = Side.UPSTREAM
                if client:
                    client.close()  # Ending the response properly would pass half a reply off as whole.
            return response


def _refusal(request: web.BaseRequest) -> web.Response | None:
    """Returns the response for a request that must not be forwarded, or None."""
    headers, path = request.headers, request.raw_path.partition("?")[0]
    if not path.startswith("/") or ".." in unquote(path).split("/"):
        return _failure(400, "this is no general proxy; give its address as the API's base URL")
    # A page that rebinds its own name to loopback still sends that name. Any other page names its origin.
    is_local = headers.get("host", "").lower().partition(":")[0] in _LOOPBACK_NAMES
    if not is_local or "origin" in headers or "sec-fetch-site" in headers:
        return _failure(403, "only programs that call 127.0.0.1 or localhost are served, and no browser")
    if headers.get("upgrade", "").lower() == "websocket":
        return _failure(426, "WebSockets are not recorded; use HTTP")  # Agents fall back on this status.
    return None


def _failure(status: int, message: str) -> web.Response:
    error = {"type": "proxy_error", "message": f"lapse record: {message}"}
    return web.json_response({"error": error}, status=status)


def _cause(error: Exception) -> str:
    """Says in a phrase why the upstream gave no reply."""
    # Only a failure to connect is quoted: the library's other messages can hold the URL's query.
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return f"the proxy cannot be reached: {error.os_error}"
    if isinstance(error, aiohttp.ClientConnectorError):
        return str(error.os_error)
    if isinstance(error, TimeoutError):
        return "timed out"
    return "the connection broke"


def _end_to_end(headers: Mapping[str, str]) -> Headers:
    """Returns the headers that a proxy must pass on: all but those about one connection."""
    dropped = _HOP_BY_HOP | {name.strip() for name in headers.get("connection", "").lower().split(",")}
    return [(name.lower(), value) for name, value in headers.items() if name.lower() not in dropped]
