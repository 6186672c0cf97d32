"""A server under measurement, and the turns that are sent to it."""

import asyncio
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import psutil

from benchmarks.speed.script import FIRST_WORD, HITS, LAST_WORD, QUESTION
from tests.support.processes import child_environment
from tests.support.servers import free_port

API_KEY = "benchmark"
_IDLE_SECONDS, _IDLE_CPU_SECONDS = 2.5, 0.03


@asynccontextmanager
async def python(
    *arguments: object, settings: Mapping[str, str] | None = None
) -> AsyncIterator[asyncio.subprocess.Process]:
    """A Python process in an empty folder, with no other settings than these."""
    with TemporaryDirectory() as folder:
        environment = child_environment(settings or {})
        # The tests' network guard would be measured too.
        environment["PYTHONPATH"] = str(Path(__file__).parents[2])
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            *map(str, arguments),
            env=environment,
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


@dataclass(frozen=True)
class Turn:
    conversation_id: str
    first_token_ms: float
    first_token_at: float


@dataclass(frozen=True)
class Server:
    session: aiohttp.ClientSession
    process: psutil.Process
    start_ms: float = 0
    """From the start of the process to the first token of its first answer."""

    async def turn(self, conversation_id: str | None = None, question: str = QUESTION) -> Turn:
        """Raises unless the answer is whole, so a failure can never pass for speed."""
        began, text, first = time.perf_counter(), b"", None
        body = {"ask": question, "conversation_id": conversation_id}
        async with self.session.post("/orchestrator", json=body) as reply:
            async for chunk in reply.content.iter_any():
                text += chunk
                if first is None and FIRST_WORD.encode() in text:
                    first = time.perf_counter()
        if first is None or not text.endswith(LAST_WORD.encode()):
            raise RuntimeError(f"A turn failed with status {reply.status}: {text[-200:]!r}")
        return Turn(text.partition(b" ")[0].decode(), (first - began) * 1000, first)

    async def turns(self, count: int, at_once: int) -> list[Turn]:
        """Each is the first of a conversation."""
        waiting = iter(range(count))

        async def client() -> list[Turn]:
            return [await self.turn() for _ in waiting]

        done = await asyncio.gather(*(client() for _ in range(at_once)))
        return [turn for turns in done for turn in turns]

    def cpu_seconds(self) -> float:
        times = self.process.cpu_times()
        return times.user + times.system

    async def idle(self) -> None:
        """Wait for the queue triggers, which poll every two seconds, to catch up."""
        before = -1.0
        while (now := self.cpu_seconds()) - before > _IDLE_CPU_SECONDS:
            before = now
            await asyncio.sleep(_IDLE_SECONDS)

    async def peak_mebibytes(self, load: "asyncio.Future[list[Turn]]") -> float:
        peak = 0
        while not load.done():
            peak = max(peak, self.process.memory_info().rss)
            await asyncio.wait([load], timeout=0.05)
        return peak / 2**20


@asynccontextmanager
async def server(
    *arguments: object, settings: Mapping[str, str] | None = None
) -> AsyncIterator[Server]:
    """Given once it has answered a turn. A port is added as the last argument."""
    # A connection is dropped before the server's five idle seconds end, or reuse would race that.
    port, unbounded = free_port(), aiohttp.TCPConnector(limit=0, keepalive_timeout=3)
    began = time.perf_counter()
    async with (
        python(*arguments, port, settings=settings) as process,
        aiohttp.ClientSession(
            f"http://127.0.0.1:{port}", connector=unbounded, headers={"X-API-KEY": API_KEY}
        ) as session,
    ):
        started = Server(session, psutil.Process(process.pid))
        while True:
            try:
                first = await started.turn()
                break
            except aiohttp.ClientConnectorError:
                if process.returncode is not None:
                    raise RuntimeError(f"It did not start: {arguments}") from None
                # Trying takes CPU from the start. A server listens long before it can answer.
                await asyncio.sleep(0.05)
        yield replace(started, start_ms=(first.first_token_at - began) * 1000)


def relay_server(settings: Mapping[str, str], upstream: str) -> AbstractAsyncContextManager[Server]:
    return server("-m", "benchmarks.speed.floor", upstream, settings=settings)


def ragfn_server(settings: Mapping[str, str], upstream: str) -> AbstractAsyncContextManager[Server]:
    usual = {
        "ORCHESTRATOR_APP_APIKEY": API_KEY,
        "AI_FOUNDRY_ACCOUNT_ENDPOINT": upstream,
        "AZURE_OPENAI_API_KEY": "key",
        "CHAT_DEPLOYMENT_NAME": "chat",
        "EMBEDDING_DEPLOYMENT_NAME": "embed",
        "SEARCH_SERVICE_QUERY_ENDPOINT": upstream,
        "SEARCH_API_KEY": "key",
        "SEARCH_RAG_INDEX_NAME": "rag",
        "SEARCH_RAGINDEX_TOP_K": str(HITS),
    }
    return server("-m", "ragfn", "serve", "--port", settings=usual | dict(settings))
