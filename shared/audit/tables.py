"""The ledger in Table Storage.

A transaction cannot cross partitions, so an event and its index rows share one. That is chosen
by the first digit of the random correlation id: 16 partitions take more than an account can.
"""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from azure.core.credentials_async import AsyncTokenCredential
from azure.core.exceptions import HttpResponseError
from azure.data.tables import TableEntity

from contracts.audit import CORRELATION_ID, EMISSION_FAILED, LEDGER_TABLE, Event, Manifest
from shared.audit.port import Head, in_order
from shared.audit.sanitiser import compact
from shared.settings.sections import StorageSettings
from shared.tables import Row, Table, read_each

_ROW_VERSION = 1
_PARTITIONS = "0123456789abcdef"
_EXPORTS = "exports"
# A transaction takes 100 operations and 4 MB. An event is up to three rows.
_EVENTS_AT_ONCE, _DELETES_AT_ONCE = 32, 100
_RANGE = "PartitionKey eq @partition and RowKey ge @first and RowKey lt @beyond"


class TableLedger:
    def __init__(self, settings: StorageSettings, credential: AsyncTokenCredential) -> None:
        self._table = Table(LEDGER_TABLE, _ROW_VERSION, settings, credential)

    async def record(self, events: Sequence[Event]) -> None:
        distinct = list({event["event_id"]: event for event in events}.values())
        for group in _by_partition(distinct, _EVENTS_AT_ONCE):
            if not await self._create([row for event in group for row in _rows(event)]):
                # One known event refuses them all.
                for event in group:
                    await self._create(_rows(event))

    async def events_of(self, correlation_id: str) -> list[Event]:
        if not re.fullmatch(CORRELATION_ID, correlation_id):
            return []
        rows = await self._query(_partition(correlation_id), f"event_{correlation_id}_")
        return in_order([json.loads(row["event"]) for row in rows])

    async def failure_count(self) -> int:
        return len(await self._failures())

    async def incomplete_trails(self, limit: int) -> tuple[int, list[tuple[datetime, str]]]:
        """By the time at which the mark was written, which spares a read for each."""
        marks = [
            (at, row["RowKey"].removeprefix("failure_").partition("_evt_")[0])
            for row in await self._failures()
            if isinstance(row, TableEntity) and (at := row.metadata["timestamp"])
        ]
        return len(marks), sorted(marks, reverse=True)[:limit]

    async def pending(self, limit: int) -> list[Event]:
        events: list[Event] = []
        for partition in _PARTITIONS:
            if len(events) < limit:
                rows = await self._query(partition, "pending_", limit - len(events))
                events += (json.loads(row["event"]) for row in rows)
        return events

    async def clear_pending(self, events: Sequence[Event]) -> None:
        for group in _by_partition(events, _DELETES_AT_ONCE):
            rows = [_keys("pending", event) for event in group]
            if not await self._delete(rows):
                for row in rows:
                    await self._delete([row])

    async def forget(self, before: datetime) -> None:
        # The range holds the event and failure rows, and no pending ones.
        bounds = {"first": "event_", "beyond": "failure_~", "before": before}
        for partition in _PARTITIONS:
            await self._table.remove(
                f"{_RANGE} and Timestamp lt @before", bounds | {"partition": partition}
            )

    async def last_export(self) -> Head | None:
        rows = await self._query(_EXPORTS, "head_", 1)
        return Head.read(rows[0]["manifest"], rows[0]["finished"]) if rows else None

    async def commit_export(self, manifest: Manifest) -> bool:
        members = {"manifest": manifest.model_dump_json(), "finished": False}
        return await self._create([_head_row(manifest.sequence) | members])

    async def finish_export(self, sequence: int) -> None:
        row = _head_row(sequence) | {"finished": True}
        await self._table.write(lambda: self._table.client.update_entity(row))

    async def last_run(self) -> datetime | None:
        rows = await self._query(_EXPORTS, "run_", 1)
        return datetime.fromisoformat(rows[0]["time"]) if rows else None

    async def note_run(self, time: datetime) -> None:
        row = _row(_EXPORTS, "run_last") | {"time": time.isoformat()}
        await self._transact("upsert", [row])

    async def aclose(self) -> None:
        await self._table.aclose()

    async def _failures(self) -> list[Row]:
        found = await read_each(lambda each: self._query(each, "failure_"), _PARTITIONS)
        return [row for rows in found for row in rows]

    async def _create(self, rows: list[Row]) -> bool:
        """All or nothing. `False` if one of them exists."""
        return await self._transact("create", rows, unless="EntityAlreadyExists")

    async def _delete(self, rows: list[Row]) -> bool:
        """All or nothing. `False` if one of them is gone."""
        return await self._transact("delete", rows, unless="ResourceNotFound")

    async def _transact(self, verb: str, rows: list[Row], unless: str | None = None) -> bool:
        done = True

        async def write() -> None:
            nonlocal done
            try:
                await self._table.client.submit_transaction([(verb, row) for row in rows])
            except HttpResponseError as error:
                # By code and not by status: a table that is being deleted gives a 409 too.
                if not unless or getattr(error, "error_code", None) != unless:
                    raise
                done = False

        await self._table.write(write)
        return done

    async def _query(self, partition: str, prefix: str, limit: int | None = None) -> list[Row]:
        bounds = {"partition": partition, "first": prefix, "beyond": f"{prefix}~"}
        return await self._table.query(_RANGE, bounds, limit)


def _partition(correlation_id: str) -> str:
    return correlation_id.removeprefix("req_")[0]


def _by_partition(events: Sequence[Event], size: int) -> Iterator[list[Event]]:
    for partition in _PARTITIONS:
        group = [event for event in events if _partition(event["correlation_id"]) == partition]
        for start in range(0, len(group), size):
            yield group[start : start + size]


def _row(partition: str, key: str) -> Row:
    return {"PartitionKey": partition, "RowKey": key, "version": _ROW_VERSION}


def _keys(kind: str, event: Event) -> Row:
    request = event["correlation_id"]
    return _row(_partition(request), f"{kind}_{request}_{event['event_id']}")


def _rows(event: Event) -> list[Row]:
    """The pending row repeats the event, which spares the export a read for each."""
    content = {"event": compact(event)}
    rows = [_keys("event", event) | content, _keys("pending", event) | content]
    return rows + [_keys("failure", event)] * (event["event_type"] == EMISSION_FAILED)


def _head_row(sequence: int) -> Row:
    """Counts down, so that the newest is the first that a query finds."""
    return _row(_EXPORTS, f"head_{10**12 - sequence:012d}")
