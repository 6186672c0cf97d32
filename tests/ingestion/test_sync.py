"""The sync, from a folder to the embedded index."""

import asyncio
import os
import random
import shutil
from collections import Counter
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace
from types import SimpleNamespace

import pytest

from shared.documents.content import Reading, Section, UnreadableDocumentError
from shared.documents.reader import DocumentReader
from shared.errors import UpstreamError
from shared.ingestion.catalogue import RunQuery
from shared.ingestion.folder import FolderSource
from shared.ingestion.readers import Readers
from shared.ingestion.source import SourceError
from shared.ingestion.sqlite_catalogue import SqliteCatalogue
from shared.ingestion.sync import Sync
from shared.retrieval.embedded.store import Store
from shared.retrieval.embedded.writer import StoreWriter
from tests.ingestion.steps import write
from tests.support.running import eventually


class CrashError(Exception):
    pass


class Reader(DocumentReader):
    """A file's text is its one passage, unless `failures` has something for it."""

    def __init__(self):
        super().__init__()
        vars(self).update(names=[], failures={})

    async def read_text(self, source, name):
        self.names.append(name)
        if failure := self.failures.get(name):
            if isinstance(failure, asyncio.Event):
                await failure.wait()
            raise failure
        return Reading([Section(source.read_text())])


@pytest.fixture
async def rig(tmp_path):
    docs, data, reader = tmp_path / "docs", tmp_path / "data", Reader()
    write(docs, {"a.txt": "apples", "hr/b.txt": "pears"})
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(aclosing(Store(data, docs)))
        catalogue = await stack.enter_async_context(aclosing(SqliteCatalogue(data)))
        sync = Sync(FolderSource(docs, data), StoreWriter(store), catalogue, reader, job="job")

        async def texts():
            return sorted(each.text for each in (await store.passages(await store.ids())).values())

        async def rows():
            return {row.path: row async for row in sync.rows()}

        async def last_run():
            return (await catalogue.runs(RunQuery())).items[0]

        yield SimpleNamespace(**locals())


async def test_only_what_changed_is_read_and_the_run_says_so(rig):
    write(rig.docs, {"song.mp3": "la"})
    await rig.sync.run()
    write(rig.docs, {"c.txt": "plums", "d.txt": "figs"})
    (rig.docs / "hr/b.txt").unlink()
    os.utime(rig.docs / "a.txt", (1, 1))
    rig.reader.names.clear()
    assert await rig.sync.run() == Counter(indexed=2, unchanged=1, removed=1, skipped=1)
    assert (rig.reader.names, await rig.texts()) == (
        ["c.txt", "d.txt"],
        ["apples", "figs", "plums"],
    )
    run = await rig.last_run()
    assert (run.status, run.source_files, run.indexed, run.chunks) == ("finished", 4, 2, 2)
    await rig.sync.run(quietly=True)
    assert await rig.last_run() == run


async def test_a_run_that_is_planned_again_does_not_wait_for_a_file_that_has_gone(rig):
    async def crash(tasks):
        raise CrashError

    async def handle(tasks):
        for task in tasks:
            await rig.sync.handle(task)

    run = await rig.catalogue.start_run("job", 900)
    with pytest.raises(CrashError):
        await rig.sync.plan(run, crash, removes=False)
    (rig.docs / "hr/b.txt").unlink()
    await rig.sync.plan(run, handle, removes=False)
    ended = await rig.last_run()
    assert (ended.status, ended.tasks, ended.done, ended.indexed) == ("finished", 2, 2, 1)
    assert await rig.texts() == ["apples"]


async def test_a_change_of_readers_is_stored_with_no_reading(rig):
    await rig.sync.run()
    ids = await rig.store.ids()
    for text, readers, status in [
        ("user:ann", Readers.only(["ann"]), "success"),
        ("ann", Readers(), "skipped"),
        ("group:hr", Readers.only(groups=["hr"]), "success"),
    ]:
        write(rig.docs, {"hr/.readers": text})
        await rig.sync.run()
        row, (entry, *_) = (await rig.rows())["hr/b.txt"], await rig.store.entry("hr/b.txt")
        assert (Readers.from_text(entry.readers), row.status) == (readers, status)
        assert ("line 1 of hr/.readers" in (row.error or "")) == readers.is_nobody
    assert (len(rig.reader.names), await rig.store.ids()) == (2, ids)


@pytest.mark.parametrize("is_back", [False, True])
async def test_a_folder_that_is_gone_or_empty_removes_nothing(rig, is_back):
    await rig.sync.run()
    shutil.rmtree(rig.docs)
    if is_back:
        write(rig.docs, {"lost+found/x": ""})
    with pytest.raises(SourceError, match="nothing was removed"):
        await rig.sync.run()
    run = await rig.last_run()
    assert (run.status, "nothing was removed" in run.error) == ("failed", True)
    assert await rig.texts() == ["apples", "pears"]


@pytest.mark.parametrize(
    "failure",
    [CrashError(), UnreadableDocumentError("interrupted", "killed"), UpstreamError("", status=429)],
)
async def test_a_file_that_keeps_failing_is_blocked_until_it_is_unblocked(rig, failure):
    rig.reader.failures["a.txt"] = failure
    for _ in range(5):
        tasks, run = [], await rig.catalogue.start_run("job", 60)
        await rig.sync.plan(run, lambda some, tasks=tasks: asyncio.sleep(0, tasks.extend(some)))
        await asyncio.gather(*map(rig.sync.handle, tasks), return_exceptions=True)
        await rig.catalogue.fail_run(run, "As when its lease runs out.")
    row = (await rig.rows())["a.txt"]
    assert (row.status, rig.reader.names.count("a.txt")) == ("blocked", 3)
    assert await rig.texts() == ["pears"]

    rig.reader.failures.clear()
    await rig.catalogue.retry(row.id)
    await rig.sync.run()
    assert await rig.texts() == ["apples", "pears"]


async def test_a_stop_or_a_missing_role_is_not_the_files_fault(rig):
    rig.reader.failures["a.txt"] = UpstreamError("Give the role.", status=403)
    with pytest.raises(UpstreamError):
        await rig.sync.run()
    rig.reader.failures["a.txt"] = asyncio.Event()
    running = asyncio.create_task(rig.sync.run())
    await eventually(lambda: len(rig.reader.names) == 2)
    running.cancel()
    await asyncio.wait([running])
    assert ((await rig.rows())["a.txt"].attempts, (await rig.last_run()).status) == (0, "failed")


@pytest.mark.parametrize("seed", range(3))
async def test_any_order_of_changes_losses_and_repeats_ends_in_the_folders_state(rig, seed):
    chance, tasks = random.Random(seed), []
    for step in range(30):
        path = chance.choice(["b.txt", "hr/b.txt", "hr/c.txt"])
        match chance.randrange(7):
            case 0 | 1:
                write(rig.docs, {path: f"text {step}"})
            case 2:
                (rig.docs / path).unlink(missing_ok=True)
            case 3:
                write(rig.docs, {"hr/.readers": f"user:u{step}"})
            case 4:
                await rig.store.forget([path])
            case 5:
                run = await rig.catalogue.start_run("job", 60)
                await rig.sync.plan(run, lambda some: asyncio.sleep(0, tasks.extend(some)))
                await rig.catalogue.fail_run(run, "Left behind.")
            case _ if tasks:
                await asyncio.gather(*map(rig.sync.handle, chance.choices(tasks, k=3)))
    await rig.sync.run()
    assert await rig.texts() == sorted(path.read_text() for path in rig.docs.rglob("*.txt"))
    for file in FolderSource(rig.docs, rig.data).walk():
        assert (await rig.store.entry(file.path))[0].readers == file.readers.as_text()
    await rig.sync.run()
    assert (await rig.last_run()).tasks == 0


async def test_a_run_leaves_alone_a_file_whose_deferred_reading_is_being_stored(rig):
    await rig.sync.run()
    row = (await rig.rows())["a.txt"]
    await rig.catalogue.put([replace(row, status="pending", is_deferred=True, checksum=1)])
    reports = []
    await rig.sync.run(reports.append, defers=True, quietly=True)
    assert (reports, (await rig.catalogue.runs(RunQuery())).total) == ([], 1)
