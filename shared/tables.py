"""A table in the Functions host's storage account, with our deadline, retries and errors."""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, TypeVar

from azure.core import MatchConditions
from azure.core.credentials_async import AsyncTokenCredential
from azure.core.exceptions import HttpResponseError, ResourceNotFoundError
from azure.data.tables import TableEntity, UpdateMode
from azure.data.tables.aio import TableServiceClient

from shared.azure_errors import translated
from shared.concurrency import together
from shared.errors import ConfigurationError, Upstream, UpstreamError
from shared.queues.azure_storage import LOCATION, connect, creating_if_missing
from shared.retry import BRIEFLY
from shared.settings.sections import StorageSettings

T = TypeVar("T")
Key = TypeVar("Key")
Row = dict[str, Any]
Operation = tuple[str, Row, dict[str, Any]]

_TABLES = Upstream(
    "Table Storage",
    "Give the app's identity the Storage Table Data Contributor role, "
    "or check the key in AzureWebJobsStorage.",
    LOCATION,
)
_DEADLINE_SECONDS = 30
_PAGE = 1000
_READS_AT_ONCE = 4
_TRANSACTION = 100
_RANGE = "PartitionKey eq @partition and RowKey gt @after and RowKey lt @beyond"
# By code and not by status: a missing table is a 404 too, and one being deleted a 409.
_LOST_RACE = (
    "EntityAlreadyExists",
    "EntityNotFound",
    "ResourceNotFound",
    "UpdateConditionNotSatisfied",
)
_RACES = 30


class Table:
    """Made when it is first written to. Use `client` only inside `write`."""

    def __init__(
        self,
        name: str,
        row_version: int,
        settings: StorageSettings,
        credential: AsyncTokenCredential,
    ) -> None:
        # A cloud's services differ in one label, so the queue address gives the table's too.
        queue_uri = settings.queue_service_uri or ""
        uri = queue_uri.replace(".queue.", ".table.", 1) if ".queue." in queue_uri else None
        self._service = connect(TableServiceClient, "table", uri, settings, credential)
        self._row_version = row_version
        self.client = self._service.get_table_client(name)

    async def write(self, operation: Callable[[], Awaitable[Any]]) -> None:
        await _call(lambda: creating_if_missing(operation, self.client.create_table))

    async def query(
        self,
        where: str,
        values: dict[str, Any],
        limit: int | None = None,
        columns: Sequence[str] = (),
    ) -> list[Row]:
        select = ["RowKey", "version", *columns] if columns else None

        async def read() -> list[Row]:
            rows: list[Row] = []
            async for row in self.client.query_entities(
                where, parameters=values, results_per_page=min(limit or _PAGE, _PAGE), select=select
            ):
                rows.append(self._known(row))
                if len(rows) == limit:
                    break
            return rows

        try:
            return await _call(read)
        except UpstreamError as error:
            if error.status != 404:
                raise
            return []

    async def get(self, partition: str, key: str) -> Row | None:
        async def read() -> Row | None:
            try:
                return self._known(await self.client.get_entity(partition, key))
            except ResourceNotFoundError:
                return None

        return await _call(read)

    async def under(
        self, partition: str, prefix: str, limit: int | None = None, columns: Sequence[str] = ()
    ) -> AsyncIterator[Row]:
        """The rows whose keys start so, in their order, a page in memory at a time."""
        bounds = {"partition": partition, "after": prefix, "beyond": f"{prefix}~"}
        while size := _PAGE if limit is None else min(limit, _PAGE):
            rows = await self.query(_RANGE, bounds, size, columns)
            for row in rows:
                yield row
            if len(rows) < size:
                return
            bounds["after"], limit = rows[-1]["RowKey"], limit and limit - size

    async def transact(self, operations: Sequence[Operation]) -> bool:
        """All or nothing. `False` if a row is not as the operation on it expects."""
        is_done = True

        async def submit() -> None:
            nonlocal is_done
            try:
                await self.client.submit_transaction(operations)
            except HttpResponseError as error:
                if getattr(error, "error_code", None) not in _LOST_RACE:
                    raise
                is_done = False

        await self.write(submit)
        return is_done

    async def remove_under(self, partition: str, prefix: str) -> None:
        await self.remove(_RANGE, {"partition": partition, "after": prefix, "beyond": f"{prefix}~"})

    async def remove(self, where: str, values: dict[str, Any]) -> None:
        while rows := await self.query(where, values, _PAGE):
            for _, partition in groupby(rows, itemgetter("PartitionKey")):
                deletes = [("delete", row) for row in partition]
                for start in range(0, len(deletes), _TRANSACTION):
                    batch = deletes[start : start + _TRANSACTION]
                    await self.write(partial(self.client.submit_transaction, batch))

    async def aclose(self) -> None:
        await self._service.close()

    def _known(self, row: Row) -> Row:
        if row.get("version") != self._row_version:
            raise ConfigurationError(f"{self.client.table_name} was written by a newer ragfn.")
        return row


def swap(read: Row | None, wanted: Row | None) -> Operation:
    """Creates, replaces or deletes a row, if it is still as `Table.get` gave it."""
    if not isinstance(read, TableEntity):
        return "create", wanted or {}, {}
    unchanged = {"etag": read.metadata["etag"], "match_condition": MatchConditions.IfNotModified}
    if wanted is None:
        return "delete", read, unchanged
    return "update", wanted, unchanged | {"mode": UpdateMode.REPLACE}


async def read_each(read: Callable[[Key], Awaitable[T]], keys: Iterable[Key]) -> list[T]:
    """A few at a time. A busy pool uses its connections in turn, and so never closes one."""
    room = asyncio.Semaphore(_READS_AT_ONCE)

    async def in_turn(key: Key) -> T:
        async with room:
            return await read(key)

    return await together(*map(in_turn, keys))


async def races() -> AsyncIterator[None]:
    """Turns at reading and then writing, for a loop that ends when its transaction wins."""
    for lost in range(_RACES):
        yield
        await asyncio.sleep(random.uniform(0, min(0.02 * 2**lost, 1)))
    raise UpstreamError("Too many instances write to one row of Table Storage.", transient=True)


async def _call(operation: Callable[[], Awaitable[T]]) -> T:
    async def attempt() -> T:
        with translated(_TABLES):
            return await operation()

    with translated(_TABLES):
        async with asyncio.timeout(_DEADLINE_SECONDS):
            return await BRIEFLY.run(attempt)
