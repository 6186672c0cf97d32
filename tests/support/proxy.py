"""A loopback TCP proxy that a test switches off and on, to take a service down."""

import asyncio
import re
from contextlib import asynccontextmanager, suppress


class Proxy:
    """It runs on the test's event loop, and keeps its port while it is off."""

    def __init__(self, target_port):
        self._target_port = target_port
        self._is_on = True
        self._transports = set()
        self.connections = 0
        """How many were ever opened."""

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._relay, "127.0.0.1", 0, backlog=1024)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.off()
        await self._server.wait_closed()

    def off(self):
        """Cut the open connections, and every new one."""
        self._is_on = False
        for transport in self._transports:
            transport.abort()

    def on(self):
        self._is_on = True

    async def _relay(self, client_reader, client_writer):
        self.connections += 1
        transports = {client_writer.transport}
        try:
            with suppress(OSError):
                reader, writer = await asyncio.open_connection("127.0.0.1", self._target_port)
                transports.add(writer.transport)
                if self._is_on:
                    self._transports |= transports
                    await asyncio.gather(_copy(client_reader, writer), _copy(reader, client_writer))
        finally:
            self._transports -= transports
            for transport in transports:
                transport.abort()


async def _copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
    writer.close()


@asynccontextmanager
async def storage_proxy(connection_string, service="Queue"):
    """A proxy for one of an account's services. Its `connection_string` goes through it."""
    prefix = f"{service}Endpoint=http://127.0.0.1:"
    port = re.search(re.escape(prefix) + r"(\d+)", connection_string)[1]
    async with Proxy(int(port)) as proxy:
        proxy.connection_string = connection_string.replace(prefix + port, f"{prefix}{proxy.port}")
        yield proxy
