"""The CPU time and peak memory of a turn, at the usual size and at ten times it.

python -m benchmarks.growth

The app has a process to itself, and a turn lasts until its queued command is applied. It needs
the development install, and fails if a cost grows faster than the job.

The citation filter is also timed alone, on each shape of text that is hard for it.
"""

import argparse
import asyncio
import gc
import multiprocessing
import re
import sys
import time
import tracemalloc
import uuid
from contextlib import AsyncExitStack
from multiprocessing.connection import Connection
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from contracts.commands import COMMANDS_QUEUE
from shared.application import Application
from shared.history.log import CommandLog
from tests.support import model_server, network_guard, search_index
from tests.support.cosmos import FakeCosmos
from tests.support.long_answers import SHAPES, filtered, long_answer
from tests.support.running import API_KEY, Client, running
from tests.support.servers import serving


class Job(NamedTuple):
    messages: int
    tokens: int


_USUAL = Job(messages=20, tokens=100)
_TENFOLD = (Job(200, 100), Job(20, 1000))
_ASK = "What is the travel allowance, and who may claim it?"
_SENTENCE = re.findall(r"\s*\S+", " The allowance is **40** euros a day, and `form 7` claims it")
_TOKEN_GAP_SECONDS = 0.001  # Tokens that came all at once would be handled as one.
_TRACED_TURNS = 3
_FILTERED_CHARS = (5_000, 50_000)
_CHARS_BY_FIRST_WORD = {
    # The first 4,000 characters of these are only held, which would flatter the shorter text.
    "open": (20_000, 200_000),
    # What is hard in these lies within the 4,000 characters that the filter looks ahead.
    "unclosed": (390, 3_900),
}
_FILTER_ROUNDS = 3
_FILTER_GROWTH = 15
"""All of the filter's time depends on the text, so linear means tenfold, give or take noise."""


def answer(handles: list[str], tokens: int) -> list[str]:
    """A nested list, which is costly to follow, with a citation in pieces every 17 tokens."""
    pieces: list[str] = []
    while len(pieces) < tokens:
        handle = handles[len(pieces) % len(handles)]
        pieces += ["\n    -" if pieces else "-", *_SENTENCE, " [src", handle[3:7], handle[7:], "]."]
    return pieces[:tokens]


async def measured_app(settings: dict[str, str], orders: Connection) -> None:
    """In the child. For each order it makes a conversation, and measures the turn that follows."""
    async with running(settings, consume=False) as app:
        log = await (await app.application.services()).command_log()
        orders.send(app.url)
        while order := await asyncio.to_thread(orders.recv):
            template, is_traced = order
            await settle(app.application, log)
            conversation_id = await copy_of(template, log)
            gc.collect()
            if is_traced:
                tracemalloc.start()
            began = time.process_time()
            orders.send(conversation_id)
            await asyncio.to_thread(orders.recv)
            await settle(app.application, log)
            peak_kib = tracemalloc.get_traced_memory()[1] / 1024
            orders.send(peak_kib if is_traced else (time.process_time() - began) * 1000)
            tracemalloc.stop()


async def copy_of(template: str, log: CommandLog) -> str:
    document = await log.store.read(f"anonymous-{template}", template) or {}
    new_id = str(uuid.uuid4())
    members = {name: value for name, value in document.items() if not name.startswith("_")}
    await log.store.write(members | {"id": new_id, "principal_id": f"anonymous-{new_id}"})
    return new_id


async def settle(application: Application, log: CommandLog) -> None:
    await application.tasks.drain(60)
    while batch := await log.queue.queues.receive(COMMANDS_QUEUE, limit=16, lease_seconds=60):
        for delivery in batch:
            await log.consume(delivery.body)
            await log.queue.queues.delete(delivery)


def child(settings: dict[str, str], orders: Connection) -> None:
    network_guard.install(fatal=True)
    asyncio.run(measured_app(settings, orders))


class Bench:
    def __init__(self, client: Client, model: model_server.FakeModel, orders: Connection) -> None:
        self._client, self._model, self._orders = client, model, orders

    async def ask(self, conversation_id: str, tokens: int, gap: float) -> None:
        def script(call: model_server.Call) -> list[object]:
            steps: list[object] = []
            for number, token in enumerate(answer(call.handles, tokens)):
                steps += [due := asyncio.Event(), token]
                asyncio.get_running_loop().call_later(number * gap, due.set)
            return [*steps, model_server.finish()]

        self._model.default_answer = script
        reply = await self._client.ask(_ASK, conversation_id)
        if reply.failed or reply.text.count(".pdf)") != tokens // 17:
            raise RuntimeError(f"The answer is not as scripted: {reply.text}")

    async def cost(self, job: Job, *, is_traced: bool) -> float:
        conversation_id = await self._tell((f"of-{job.messages}", is_traced))
        await self.ask(conversation_id, job.tokens, _TOKEN_GAP_SECONDS)
        return float(await self._tell("answered"))

    async def _tell(self, order: object) -> Any:
        self._orders.send(order)
        return await asyncio.to_thread(self._orders.recv)


async def start(stack: AsyncExitStack, store: str) -> Bench:
    model, search = model_server.FakeModel(), search_index.FakeSearch()
    search.documents = [search_index.hit(name, "Some policy. " * 150) for name in "abc"]
    settings = {
        "RAGFN_DATA_DIR": stack.enter_context(TemporaryDirectory()),
        "ORCHESTRATOR_APP_APIKEY": API_KEY,
    }
    fakes: list[Any] = [model, search, *([FakeCosmos()] if store == "Cosmos DB" else [])]
    for fake in fakes:
        settings |= fake.settings(await stack.enter_async_context(serving(fake.app)))
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=child, args=(settings, theirs))
    process.start()
    theirs.close()
    stack.callback(process.join)
    stack.callback(process.kill)
    client = await stack.enter_async_context(Client(await asyncio.to_thread(ours.recv)))
    return Bench(client, model, ours)


async def measure(store: str, turns: int) -> bool:
    jobs = (_USUAL, *_TENFOLD)
    cpu: dict[Job, list[float]] = {job: [] for job in jobs}
    peak: dict[Job, list[float]] = {job: [] for job in jobs}
    async with AsyncExitStack() as stack:
        bench = await start(stack, store)
        for messages in {job.messages for job in jobs}:
            for _ in range(messages // 2):
                await bench.ask(f"of-{messages}", _USUAL.tokens, gap=0)
        # The jobs take turns, so that a busy moment weighs on all alike. Tracing costs CPU.
        for costs, rounds in ((cpu, turns), (peak, _TRACED_TURNS)):
            for job in jobs * rounds:
                costs[job].append(await bench.cost(job, is_traced=costs is peak))
    holds = True
    for job in jobs:
        ms, kib = median(cpu[job]), median(peak[job])
        ratios = ms / median(cpu[_USUAL]), kib / median(peak[_USUAL])
        holds &= max(ratios) <= 10
        print(
            f"{store:9} {job.messages:3} messages, {job.tokens:4} tokens: "
            f"CPU {ms:5.1f} ms (x{ratios[0]:.1f}), peak {kib:5.0f} KiB (x{ratios[1]:.1f})"
        )
    return holds


def filter_ms(text: str, chars_per_delta: int) -> float:
    began = time.process_time()
    filtered(text, chars_per_delta)
    return (time.process_time() - began) * 1000


def measure_filter(shape: str) -> bool:
    lengths = _CHARS_BY_FIRST_WORD.get(shape.split()[0], _FILTERED_CHARS)
    texts, cells, holds = [long_answer(shape, length) for length in lengths], [], True
    for name, chars_per_delta in (("by character", 1), ("in one delta", sys.maxsize)):
        rounds = [[filter_ms(t, chars_per_delta) for t in texts] for _ in range(_FILTER_ROUNDS)]
        short, long = map(min, zip(*rounds, strict=True))
        holds &= long / short <= _FILTER_GROWTH
        cells.append(f"{name} {short:5.1f} to {long:6.1f} ms (x{long / short:4.1f})")
    print(f"{shape:21}{len(texts[0]):7,} characters: {', '.join(cells)}")
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=15, help="of each size, for the median")
    parser.add_argument("--filter-only", action="store_true", help="leave out the whole turns")
    options = parser.parse_args()
    network_guard.install()
    print("The citation filter, on a text and on one ten times as long:")
    holds = list(map(measure_filter, SHAPES))
    if not options.filter_only:
        turns = max(options.turns, 1)
        holds += [asyncio.run(measure(store, turns)) for store in ("SQLite", "Cosmos DB")]
    print("Passed" if all(holds) else "FAILED: a cost grew faster than the job")
    return 0 if all(holds) else 1


if __name__ == "__main__":
    sys.exit(main())
