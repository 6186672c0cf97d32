"""One contract for every catalogue. `other` is a second instance on the same store."""

import asyncio
import random
from contextlib import aclosing
from dataclasses import replace
from itertools import islice
from typing import get_args

import pytest

from shared.ingestion.catalogue import FileOrder, FileQuery, FileRow, FileStatus, RunQuery
from shared.ingestion.readers import Readers
from shared.ingestion.sqlite_catalogue import SqliteCatalogue
from shared.ingestion.table_catalogue import TableCatalogue
from shared.settings.sections import StorageSettings
from tests.support.servers import FakeCredential

JOB, LEASE = "blob_index", 60


class Clock:
    now = 1_800_000_000.0

    def __call__(self):
        self.now += 0.001
        return self.now


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    """So that a few rows take several reads."""
    monkeypatch.setattr("shared.tables._PAGE", 9)
    monkeypatch.setattr("shared.ingestion.sqlite_catalogue._BATCH", 9)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(params=["sqlite", "table"])
def opened(request, tmp_path, clock):
    if request.param == "sqlite":
        return lambda: aclosing(SqliteCatalogue(tmp_path, clock))
    settings = StorageSettings(AzureWebJobsStorage=request.getfixturevalue("storage_account"))
    return lambda: aclosing(TableCatalogue(settings, FakeCredential(), clock))


@pytest.fixture
async def catalogue(opened):
    async with opened() as catalogue:
        yield catalogue


@pytest.fixture
async def other(opened):
    async with opened() as catalogue:
        yield catalogue


def row(path, job=JOB, origin="documents", **members):
    return FileRow(job, origin, path, **members)


async def paths(catalogue, **query):
    return [item.path for item in (await catalogue.files(FileQuery(**query))).items]


async def test_a_new_catalogue_is_empty(catalogue):
    page = await catalogue.files(FileQuery())
    assert (page.items, page.total, page.jobs) == ([], 0, [])
    assert await catalogue.counts() == dict.fromkeys(get_args(FileStatus), 0)
    assert (await catalogue.runs(RunQuery())).items == []
    assert [found async for found in catalogue.rows(JOB, "")] == []
    for unknown in row("a").id, "no/such'id", "":
        assert await catalogue.file(unknown) is await catalogue.retry(unknown) is None
        assert await catalogue.run(JOB, unknown) is await catalogue.run(unknown, "1") is None
        await catalogue.forget(unknown)
    assert await catalogue.trim_runs(0) == 0


@pytest.mark.parametrize("path", ["a/b#?'\\%_.pdf", "年報/😀\n.md", "caf\udce9.txt", "長/" * 512])
async def test_a_row_comes_back_whole(catalogue, other, path):
    rng = random.Random(1)
    ids = [f"{rng.getrandbits(128):032x}" for _ in range(4000)]
    given = row(path, origin=path, status="partial", notes=("a", path), readers=Readers.only(ids))
    saved = await catalogue.save(replace(given, checksum=2**70, size=2**40, started_at=1.25))
    assert replace(saved, checksum=0, size=0, started_at=None, revision="") == given
    assert await other.file(given.id) == saved
    assert (await other.files(FileQuery(search=path))).items == [saved]
    assert [found async for found in other.rows(JOB, path)] == [saved]


async def test_only_one_of_those_who_read_a_row_may_save_it(catalogue, other):
    current = row("a.md")
    for _ in range(2):
        racers = [each.save(replace(current, attempts=1)) for each in (catalogue, other) * 3]
        (current,) = filter(None, await asyncio.gather(*racers))
    await other.put([row("a.md", status="success")])
    assert await catalogue.save(current) is None
    current = await catalogue.file(current.id)
    await other.forget(current.id)
    assert await catalogue.save(current) is None
    assert sum((await catalogue.counts()).values()) == 0


async def test_retry_unblocks_and_keeps_what_is_indexed(catalogue):
    blocked = row("a.md", status="blocked", error="x", attempts=3, stamp="1", chunks=4)
    blocked = await catalogue.save(blocked)
    again = await catalogue.retry(blocked.id)
    assert replace(again, revision="") == row("a.md", chunks=4)
    assert await catalogue.save(blocked) is None
    assert await paths(catalogue, statuses=["blocked"]) == []
    assert await paths(catalogue, statuses=["pending"]) == ["a.md"]


async def test_rows_are_those_of_one_source_and_may_change_meanwhile(catalogue):
    mine = [row(f"{number}.md") for number in range(20)]
    await catalogue.put([*mine, row("0.md", origin="other"), row("0.md", job="nl2sql_index")])
    seen = []
    async for found in catalogue.rows(JOB, "documents"):
        seen.append(found.id)
        if len(seen) < 3:
            await catalogue.forget(found.id)
    assert sorted(seen) == sorted(each.id for each in mine)


async def test_search_is_plain_text_in_any_case(catalogue):
    await catalogue.put([row("HR/Straße.pdf"), row("100%_done.md"), row("Cafe\u0301's.md")])
    assert await paths(catalogue, search="hr/STRASSE") == ["HR/Straße.pdf"]
    assert await paths(catalogue, search="%_") == ["100%_done.md"]
    assert await paths(catalogue, search="CAFÉ'") == ["Cafe\u0301's.md"]
    assert await paths(catalogue, search="' or 1 eq 1") == []


async def test_a_search_follows_another_instances_changes_few_or_many(catalogue, other):
    await other.put([row("pay 1"), row("pay 2"), row("leave")])
    assert await paths(catalogue, search="pay") == ["pay 1", "pay 2"]
    await other.forget(row("pay 1").id)
    await other.put([row("pay 3"), row("pay 2", status="error")])
    assert await paths(catalogue, search="pay", statuses=["pending"]) == ["pay 3"]

    await other.forget(row("pay 2").id)
    alike = (each for n in range(2000) if (each := row(f"x{n}")).id[0] == row("pay 2").id[0])
    await other.put(list(islice(alike, 20)))
    assert (await catalogue.files(FileQuery(search="pay"))).total == 1
    assert (await catalogue.files(FileQuery(search="x"))).total == 20


async def test_pages_and_counts_match_a_plain_list_after_any_changes(catalogue, other):
    rng, kept = random.Random(1), {}
    jobs, statuses = [JOB, "folder_index"], get_args(FileStatus)

    def any_row():
        number = rng.randrange(70)
        return row(
            f"{'aB年'[number % 3]}/{'xY'[number % 2]}{number}.md",
            job=jobs[number % 5 == 0],
            status=rng.choice(statuses),
            chunks=rng.randrange(12),
            attempts=rng.randrange(3),
            started_at=rng.choice([None, rng.random()]),
            finished_at=rng.choice([None, rng.random()]),
        )

    for _ in range(5):
        writer, reader = rng.sample([catalogue, other], 2)
        changed = [any_row() for _ in range(rng.choice([2, 25]))]
        await writer.put(changed)
        kept |= {each.id: each for each in changed}
        await writer.forget(kept.pop(rng.choice(sorted(kept))).id)
        anyhow = [(order, rng.random() < 0.5) for order in rng.sample(get_args(FileOrder), 2)]
        latest = rng.choice(["started_at", "finished_at"]), True
        for order, descending in ("path", False), ("status", False), latest, *anyhow:
            query = FileQuery(
                page=rng.choice([1, 1, 2, 3, 10**30]),
                page_size=rng.choice([1, 4, 9]),
                search=rng.choice(["", "", "b/", "1"]),
                order=order,
                descending=descending,
                job=rng.choice([None, None, *jobs]),
                statuses=rng.sample(statuses, rng.choice([0, 0, 1, 3])),
            )
            page, expected = await reader.files(query), matching(kept.values(), query)
            start = (query.page - 1) * query.page_size
            assert page.total == len(expected)
            assert [replace(item, revision="") for item in page.items] == (
                expected[start : start + query.page_size]
            ), query
            assert page.jobs == sorted({each.job for each in kept.values()})
        job = rng.choice([None, *jobs])
        assert await reader.counts(job) == {
            status: len(matching(kept.values(), FileQuery(job=job, statuses=[status])))
            for status in statuses
        }


def matching(rows, query):
    def key(each):
        value = getattr(each, query.order)
        value = value.lower() if isinstance(value, str) else value
        return value is not None, value, each.path.lower()

    found = [each for each in rows if query.search in each.path.lower()]
    found = [each for each in found if query.job in (None, each.job)]
    found = [each for each in found if each.status in (query.statuses or [each.status])]
    return sorted(found, key=key, reverse=query.descending)


async def test_one_run_of_a_type_is_in_flight(catalogue, other):
    for _ in range(2):
        racers = [each.start_run(JOB, LEASE) for each in (catalogue, other) * 3]
        (run,) = filter(None, await asyncio.gather(*racers))
        assert await other.run(JOB, run.id) == run
        await other.fail_run(run, "The container is missing.")
    assert await other.start_run("blob_purge", LEASE)
    await catalogue.finish_plan(run, 0, {})
    failed = await catalogue.run(JOB, run.id)
    assert (failed.status, failed.error) == ("failed", "The container is missing.")
    assert failed.finished_at > failed.started_at


async def test_a_task_counts_once_and_the_last_one_finishes_the_run(catalogue, other):
    run = await catalogue.start_run(JOB, LEASE)
    ids = [row(f"{number}.md").id for number in range(8)]
    await catalogue.add_tasks(run, [ids[0], ids[0]])
    await other.finish_task(run, ids[0], "failed")
    await other.finish_task(run, row("never added").id, "indexed", 9)
    assert (await catalogue.run(JOB, run.id)).status == "running"
    await catalogue.add_tasks(run, ids[1:5])
    await catalogue.add_tasks(run, ids[3:])
    assert await other.open_tasks(run) == set(ids[1:])
    for _ in range(2):
        await catalogue.finish_plan(run, 20, {"unchanged": 11, "blocked": 1})
    await asyncio.gather(
        *(each.finish_task(run, id_, "indexed", 2) for id_ in ids for each in (catalogue, other))
    )
    await catalogue.fail_run(run, "Too late.")
    assert (
        vars(await other.run(JOB, run.id)).items()
        >= {
            "status": "finished",
            "error": None,
            "source_files": 20,
            "tasks": 8,
            "done": 8,
            "indexed": 7,
            "failed": 1,
            "unchanged": 11,
            "blocked": 1,
            "chunks": 14,
        }.items()
    )


async def test_a_run_that_nobody_renews_fails_and_makes_way(catalogue, other, clock):
    run, task = await catalogue.start_run(JOB, LEASE), row("a.md").id
    await catalogue.add_tasks(run, [task])
    clock.now += LEASE - 1
    await catalogue.renew(run)
    clock.now += LEASE - 1
    assert await other.start_run(JOB, LEASE) is None
    clock.now += 2
    await catalogue.renew(run)
    assert (await other.run(JOB, run.id)).status == "failed"

    following = await other.start_run(JOB, LEASE)
    await other.add_tasks(following, [task])
    await other.finish_plan(following, 1, {})
    await catalogue.finish_task(run, task, "indexed")
    latest, earlier = (await catalogue.runs(RunQuery(job=JOB))).items
    assert (latest.id, latest.status, latest.tasks, latest.done) == (following.id, "running", 1, 0)
    assert (earlier.status, earlier.done) == ("failed", 0)
    assert "stopped" in earlier.error


async def test_runs_are_paged_searched_and_trimmed(catalogue):
    in_flight, ids = await catalogue.start_run("blob_purge", LEASE), []
    for files in 3, 1, 2:
        run = await catalogue.start_run(JOB, LEASE)
        await catalogue.finish_plan(run, files, {"unchanged": files})
        ids.append(run.id)

    async def found(**query):
        return [run.id for run in (await catalogue.runs(RunQuery(**query))).items]

    page = await catalogue.runs(RunQuery(page=2, page_size=3))
    assert (page.items, page.total, page.jobs) == ([in_flight], 4, [JOB, "blob_purge"])
    assert await found(job=JOB, order="source_files") == [ids[0], ids[2], ids[1]]
    assert await found(order="finished_at", descending=False) == [in_flight.id, *ids]
    assert await found(search="RUNNING") == [in_flight.id]
    assert await catalogue.trim_runs(1) == 2
    assert await found() == [ids[2], in_flight.id]
