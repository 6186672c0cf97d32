"""The `openai` SDK's requests over a pool of ours. Its own aiohttp transport cannot share one."""

import ssl
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import aiohttp
import httpx2
import openai

from shared.connections import IDLE_SECONDS, Connections
from shared.proxies import has_proxy


def new_connections() -> Connections:
    """Certificates take long to load. On Linux aiohttp has them already, if OpenSSL finds them."""
    is_loaded = sys.platform == "linux" and ssl.get_default_verify_paths().cafile
    return Connections(None if is_loaded else httpx2.create_ssl_context())


def http_client(connections: Connections | None = None) -> httpx2.AsyncClient:
    if has_proxy():  # httpx2 applies the rules of NO_PROXY only to transports that it makes.
        limits = httpx2.Limits(max_connections=1000, keepalive_expiry=IDLE_SECONDS)
        return openai.DefaultAioHttpClient(verify=httpx2.create_ssl_context(), limits=limits)
    transport = _PooledTransport(connections or new_connections())
    return httpx2.AsyncClient(transport=transport, follow_redirects=True)


class _PooledTransport(httpx2.AsyncBaseTransport):
    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        self._session = self._session or self._connections.open()
        seconds = request.extensions["timeout"]
        with _as_transport_error():
            response = await self._session.request(
                request.method,
                str(request.url),
                headers=request.headers.multi_items(),
                data=await request.aread() or None,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(
                    connect=seconds["pool"],
                    sock_connect=seconds["connect"],
                    sock_read=seconds["read"],
                ),
            )
        return httpx2.Response(
            response.status, headers=response.raw_headers, stream=_Body(response)
        )

    async def aclose(self) -> None:
        if self._session:
            await self._connections.close(self._session)


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_transport_error():
            async for chunk in self._response.content.iter_any():
                yield chunk

    async def aclose(self) -> None:
        """If some of the body is still to come, this closes the connection."""
        self._response.release()


@contextmanager
def _as_transport_error() -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, TimeoutError) as error:
        raise httpx2.TransportError(type(error).__name__) from error
