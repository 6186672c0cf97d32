"""Queue triggers, with the Functions host's rules for retries and poison."""

import asyncio
import json
import logging
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

from azure.functions.queue import QueueMessage
from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from ragfn.bundle import bundled
from ragfn.host.triggers import Trigger
from shared.application import Application
from shared.concurrency import to_the_end
from shared.errors import UpstreamError
from shared.queues.port import Delivery, Queues, poison_queue
from shared.tasks import describe

logger = logging.getLogger(__name__)

_FIRST_POLL_SECONDS = 0.1
_STOP_SECONDS = 2
# Azure's host hides a message for ten minutes. A short lease, renewed, recovers sooner from a kill.
_LEASE_SECONDS = 10
# Azure's host names no life for a message that it moves, so it gets Queue Storage's default.
_POISON_LIFE_SECONDS = 7 * 24 * 3600


class QueueRules(BaseModel, frozen=True, alias_generator=to_camel):
    max_polling_interval: timedelta
    visibility_timeout: timedelta
    max_dequeue_count: int
    batch_size: int

    @classmethod
    def from_host_json(cls) -> Self:
        host = json.loads(bundled("host.json").read_bytes())
        return cls.model_validate(host["extensions"]["queues"])


@dataclass(frozen=True)
class QueueListener:
    trigger: Trigger
    application: Application
    rules: QueueRules

    async def listen(self) -> None:
        """Runs until cancelled."""
        longest_pause = self.rules.max_polling_interval.total_seconds()
        pause, reported = _FIRST_POLL_SECONDS, ""
        while True:
            try:
                found, reported = await _finishing(self._take_batch()), ""
            except Exception as error:  # noqa: BLE001 - Ending would strand the queue unseen.
                if (reason := describe(error)) != reported:
                    logger.warning("Queue %s is waiting. %s", self._queue, reason)
                found, reported = 0, reason
            pause = _FIRST_POLL_SECONDS if found else min(pause * 2, longest_pause)
            if found < self.rules.batch_size:
                await asyncio.sleep(min(pause, longest_pause))

    @property
    def _queue(self) -> str:
        return str(self.trigger.binding["queueName"])

    async def _take_batch(self) -> int:
        queues = await (await self.application.services()).queues()
        limit = self.rules.batch_size
        batch = await queues.receive(self._queue, limit=limit, lease_seconds=_LEASE_SECONDS)
        await to_the_end(self._deliver(queues, delivery) for delivery in batch)
        return len(batch)

    async def _deliver(self, queues: Queues, delivery: Delivery) -> None:
        failed = True
        # Past the limit it has taken the process down each time, and gets no further chance.
        if delivery.dequeue_count <= self.rules.max_dequeue_count:
            delivery, failed = await self._run(queues, delivery)
        if failed and delivery.dequeue_count < self.rules.max_dequeue_count:
            await queues.hide(delivery, int(self.rules.visibility_timeout.total_seconds()))
            return
        if failed:
            poison = poison_queue(self._queue)
            await queues.send(poison, delivery.body, life_seconds=_POISON_LIFE_SECONDS)
            logger.error("Gave up on message %s. See `ragfn poison list`.", delivery.id)
        await queues.delete(delivery)

    async def _run(self, queues: Queues, delivery: Delivery) -> tuple[Delivery, bool]:
        """Gives the latest receipt, and whether the function failed."""
        message = QueueMessage(
            id=delivery.id, body=delivery.body, dequeue_count=delivery.dequeue_count
        )
        running = asyncio.create_task(self.trigger.invoke(self.application, message))
        try:
            while not (await asyncio.wait([running], timeout=_LEASE_SECONDS / 2))[0]:
                with suppress(UpstreamError):  # As in Azure, the function goes on without it.
                    delivery = await queues.hide(delivery, _LEASE_SECONDS) or delivery
        finally:
            running.cancel()
        if error := running.exception():
            logger.warning("%s failed on %s: %s", self.trigger.name, delivery.id, describe(error))
        return delivery, error is not None


async def _finishing(batch: Coroutine[Any, Any, int]) -> int:
    """A stop lets the batch in hand finish, as Azure's host does, so that none stays hidden."""
    task = asyncio.create_task(batch)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task], timeout=_STOP_SECONDS)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        raise
