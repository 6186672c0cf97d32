"""Pools of connections for the SDKs. A turn's calls to the model and to Search share one."""

import ssl

import aiohttp

# Shorter, and most turns would begin with a handshake.
IDLE_SECONDS = 15


class Connections:
    """Behind one gateway, a turn's three calls then need only one TLS handshake.

    Each session holds the pool open, and the last to be closed closes it.
    """

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self._tls = tls
        self._pool: aiohttp.TCPConnector | None = None
        self._sessions: set[aiohttp.ClientSession] = set()

    def open(self, *, trust_env: bool = False) -> aiohttp.ClientSession:
        """Call it on the event loop. Replies are left compressed, as the SDKs expect."""
        # With a limit, the next turn would wait for another's slow search or long answer.
        self._pool = self._pool or aiohttp.TCPConnector(
            limit=0, keepalive_timeout=IDLE_SECONDS, ssl=self._tls or True
        )
        session = aiohttp.ClientSession(
            connector=self._pool,
            connector_owner=False,
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            trust_env=trust_env,
        )
        self._sessions.add(session)
        return session

    async def close(self, session: aiohttp.ClientSession) -> None:
        await session.close()
        self._sessions.discard(session)
        if self._pool and not self._sessions:
            pool, self._pool = self._pool, None
            await pool.close()
