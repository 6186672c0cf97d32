"""Files in Table Storage, which can neither sort nor count. One transaction keeps in step:

    file_<id>                              the row
    list_<order>_<job>_<status>_<key>      its place in each of the three usual orders
    count_<first digit of id>              files by job and status, and the latest changes;
                                           16 of them, so that writers seldom meet

A page in a usual order, or by status, reads the counts, the head of each list that it draws on,
and its own rows: the same for any number of files. A search, or another order, asks `Mirror`.
"""

import json
import zlib
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from itertools import chain, groupby
from operator import itemgetter

from shared.concurrency import to_the_end
from shared.ingestion import catalogue_rules as rules
from shared.ingestion.catalogue import FileOrder, FileQuery, FileRow, FileStatus, Page, file_id
from shared.ingestion.table_catalogue.keys import are_ours, keyed, sort_key
from shared.ingestion.table_catalogue.mirror import Edit, Mirror
from shared.tables import Operation, Row, Table, races, read_each, swap

Change = Callable[[FileRow | None], FileRow | None]
"""From the stored row to the one to store. Giving back the same object changes nothing."""

_FILES = "files"
_USUAL: tuple[tuple[FileOrder, bool], ...] = (
    ("path", False),
    ("started_at", True),
    ("finished_at", True),
)
_BY_STATUS = ("status", False)
_ROWS_AT_ONCE = 14  # Each is up to seven of a transaction's 100 operations, and the count is one.
_COLUMN_BYTES = 64_000
_EDITS_KEPT = 16  # Past that, reading a group whole costs little more than reading each change.


class TableFiles:
    _table: Table
    _mirror: Mirror | None = None

    async def files(self, query: FileQuery) -> Page[FileRow]:
        groups = await self._groups()
        counts = _summed(groups)
        lists = {
            (job, status): count
            for (job, status), count in counts.items()
            if query.job in (None, job) and status in (query.statuses or rules.STATUSES)
        }
        start, total = (query.page - 1) * query.page_size, sum(lists.values())
        end = start + query.page_size
        order = query.order, query.descending
        if query.search or order not in (*_USUAL, _BY_STATUS):
            total, ids = await self._mirrored(query, groups)
        elif start >= total:
            ids = []
        elif order == _BY_STATUS:
            ids = (await self._by_status(list(lists), end))[start:end]
        else:
            ids = (await self._listed(query.order, list(lists), end))[start:end]
        found = await read_each(self.file, ids)
        return Page([row for row in found if row], total, sorted({job for job, _ in counts}))

    async def counts(self, job: str | None = None) -> dict[FileStatus, int]:
        counts = _summed(await self._groups()).items()
        return {
            status: sum(n for (j, s), n in counts if s == status and job in (None, j))
            for status in rules.STATUSES
        }

    async def file(self, file_id: str) -> FileRow | None:
        stored = await self._table.get(_FILES, f"file_{file_id}") if are_ours(file_id) else None
        return _file(stored) if stored else None

    async def retry(self, file_id: str) -> FileRow | None:
        return await self._change_one(file_id, lambda row: row and _revised(rules.afresh(row)))

    async def rows(self, job: str, origin: str) -> AsyncIterator[FileRow]:
        source = _source(job, origin)
        async for stored in self._table.under(_FILES, "file_"):
            if stored["source"] == source:
                yield _file(stored)

    async def save(self, row: FileRow) -> FileRow | None:
        revised = _revised(row)
        result = await self._change_one(
            row.id, lambda old: revised if (old.revision if old else "") == row.revision else old
        )
        return revised if result and result.revision == revised.revision else None

    async def put(self, rows: Sequence[FileRow]) -> None:
        def to(row: FileRow) -> Change:
            return lambda _: _revised(row)

        async def put_group(ids: list[str]) -> None:
            for at in range(0, len(ids), _ROWS_AT_ONCE):
                await self._change({each: changes[each] for each in ids[at : at + _ROWS_AT_ONCE]})

        changes = {row.id: to(row) for row in rows}
        await to_the_end([put_group(list(ids)) for _, ids in groupby(sorted(changes), _count_key)])

    async def forget(self, file_id: str) -> None:
        await self._change_one(file_id, lambda _: None)

    async def _groups(self) -> list[Row]:
        return [row async for row in self._table.under(_FILES, "count_")]

    async def _listed(self, order: FileOrder, lists: list[tuple[str, str]], end: int) -> list[str]:
        async def head(of_list: tuple[str, str]) -> list[tuple[str, str]]:
            prefix = _list_prefix(order, *of_list)
            rows = self._table.under(_FILES, prefix, end, ["id"])
            return [(row["RowKey"].removeprefix(prefix), row["id"]) async for row in rows]

        return [each for _, each in sorted(chain(*await read_each(head, lists)))]

    async def _by_status(self, lists: list[tuple[str, str]], end: int) -> list[str]:
        """Each status is in the order of its paths."""
        ids: list[str] = []
        for _, alike in groupby(sorted(lists, key=itemgetter(1)), itemgetter(1)):
            if len(ids) < end:
                ids += await self._listed("path", list(alike), end - len(ids))
        return ids

    async def _mirrored(self, query: FileQuery, groups: list[Row]) -> tuple[int, list[str]]:
        self._mirror = self._mirror or Mirror(self.file, self._rows_of_group)
        return await self._mirror.page(query, {row["RowKey"][-1]: _edits(row) for row in groups})

    async def _rows_of_group(self, digit: str) -> AsyncIterator[FileRow]:
        async for stored in self._table.under(_FILES, f"file_{digit}"):
            yield _file(stored)

    async def _change_one(self, file_id: str, change: Change) -> FileRow | None:
        return (await self._change({file_id: change}))[0] if are_ours(file_id) else None

    async def _change(self, changes: dict[str, Change]) -> list[FileRow | None]:
        """The ids must share a count. Gives the rows as they are afterwards."""
        key = _count_key(next(iter(changes)))
        results: list[FileRow | None] = []
        async for _ in races():
            keys = [key, *(f"file_{each}" for each in changes)]
            count, *read = await to_the_end([self._table.get(_FILES, each) for each in keys])
            counts = _counted(count) if count else Counter()
            results, operations = [], list[Operation]()
            edits = _edits(count) if count else []
            for stored, (changed, change) in zip(read, changes.items(), strict=True):
                old = _file(stored) if stored else None
                results.append(new := change(old))
                if new is not old:
                    operations += [swap(stored, _stored(new) if new else None), *_moves(old, new)]
                    counts.subtract([(old.job, old.status)] if old else [])
                    counts.update([(new.job, new.status)] if new else [])
                    edits.append(Edit(rules.new_revision(), changed))
            listed = json.dumps([[*group, files] for group, files in counts.items() if files])
            latest = json.dumps(edits[-_EDITS_KEPT:])
            recount = swap(count, keyed(_FILES, key, counts=listed, edits=latest))
            if not operations or await self._table.transact([recount, *operations]):
                break
        return results


def _revised(row: FileRow) -> FileRow:
    return replace(row, revision=rules.new_revision())


def _source(job: str, origin: str) -> str:
    return file_id(job, origin, "")


def _count_key(file_id: str) -> str:
    return f"count_{file_id[0]}"


def _counted(stored: Row) -> Counter[tuple[str, str]]:
    return Counter({(job, status): files for job, status, files in json.loads(stored["counts"])})


def _summed(groups: list[Row]) -> Counter[tuple[str, str]]:
    return sum(map(_counted, groups), Counter())


def _edits(stored: Row) -> list[Edit]:
    return [Edit(*each) for each in json.loads(stored.get("edits", "[]"))]


def _list_prefix(order: FileOrder, job: str, status: str) -> str:
    return f"list_{order}_{job}_{status}_"


def _places(row: FileRow | None) -> dict[str, str]:
    return {
        _list_prefix(order, row.job, row.status) + sort_key(row, order, descending=down): row.id
        for order, down in _USUAL
        if row
    }


def _moves(old: FileRow | None, new: FileRow | None) -> list[Operation]:
    before, after = _places(old), _places(new)
    return [
        *(("delete", keyed(_FILES, key), {}) for key in before if key not in after),
        *(("create", keyed(_FILES, key, id=after[key]), {}) for key in after if key not in before),
    ]


def _stored(row: FileRow) -> Row:
    """Many readers or notes would not fit in one column."""
    body = zlib.compress(rules.file_as_json(row).encode())
    starts = enumerate(range(0, len(body), _COLUMN_BYTES))
    parts = {f"body{number:02}": body[at : at + _COLUMN_BYTES] for number, at in starts}
    return keyed(_FILES, f"file_{row.id}", source=_source(row.job, row.origin), **parts)


def _file(stored: Row) -> FileRow:
    parts = [stored[name] for name in sorted(stored) if name.startswith("body")]
    return rules.file_from_json(zlib.decompress(b"".join(parts)))
