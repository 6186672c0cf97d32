"""The local host's queue triggers."""

import asyncio

from contracts.commands import COMMANDS_QUEUE
from ragfn.host.queues import QueueListener
from ragfn.host.server import queue_triggers
from ragfn.host.triggers import Trigger
from shared.errors import UpstreamError
from shared.queues.sqlite import SqliteQueues
from tests.support.running import QUICK_RULES, eventually


class FaultyQueues(SqliteQueues):
    has_failed = False

    async def receive(self, queue, **options):
        if queue == COMMANDS_QUEUE and not self.has_failed:
            self.has_failed = True
            raise TypeError("PRIVATE")
        return await super().receive(queue, **options)


async def test_a_listener_outlives_an_unforeseen_error(world, caplog):
    app = await world.start(consume=False)
    services = await app.application.services()
    queues = await services._process.clients.once("queues", lambda: FaultyQueues(world.data_dir))
    await app.ask("Hi")
    await app.application.tasks.drain(10)
    assert await queues.count(COMMANDS_QUEUE) == 1

    async def is_empty():
        return not await queues.count(COMMANDS_QUEUE)

    async with queue_triggers(app.application, QUICK_RULES):
        await eventually(is_empty)
    assert ("Unexpected TypeError" in caplog.text, "TypeError: PRIVATE" in caplog.text) == (
        True,
        False,
    )


async def test_a_stop_leaves_no_message_hidden(world):
    app, received = await world.start(consume=False), asyncio.Event()

    class SlowQueues(SqliteQueues):
        async def receive(self, queue, **options):
            if batch := await super().receive(queue, **options):
                received.set()
                await asyncio.sleep(0.1)
            return batch

    services = await app.application.services()
    queues = await services._process.clients.once("queues", lambda: SlowQueues(world.data_dir))
    await app.ask("Hi")
    await app.application.tasks.drain(10)
    async with queue_triggers(app.application, QUICK_RULES):
        await received.wait()
    assert await queues.count(COMMANDS_QUEUE) == 0


async def test_a_function_goes_on_when_its_lease_cannot_be_renewed(world, monkeypatch):
    monkeypatch.setattr("ragfn.host.queues._LEASE_SECONDS", 0.1)
    app, refused, ends = await world.start(consume=False), asyncio.Event(), []

    class StubbornQueues(SqliteQueues):
        async def hide(self, delivery, seconds):
            refused.set()
            raise UpstreamError("The queue is down.", transient=True)

    async def slow(message):
        await refused.wait()
        await asyncio.sleep(0.05)
        ends.append(message.dequeue_count)

    services = await app.application.services()
    queues = await services._process.clients.once("queues", lambda: StubbornQueues(world.data_dir))
    await queues.send("work", b"{}")
    trigger = Trigger("slow", {"name": "message", "queueName": "work"}, slow)
    listening = asyncio.create_task(QueueListener(trigger, app.application, QUICK_RULES).listen())
    await eventually(lambda: ends)
    listening.cancel()
    await asyncio.wait([listening])
    assert ends == [1]
