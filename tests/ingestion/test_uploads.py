"""`POST /ingest-documents`, and who then finds and opens the file."""

import asyncio
import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from shared.ingestion.chunks import read_passages
from tests.ingestion.steps import KEYED, attach, blob_at, errors, link_in, record, sections
from tests.support.model_server import PROVIDER_TEXT, Refuse
from tests.support.running import bearer, eventually, texts

ANN = "0a0a0a0a-bbbb-4ccc-8ddd-eeeeeeeeeeee"
ZEBRAS = record("Q3 plan (final).txt", "Zebras graze by the lake.")


async def shown(world, app, conversation_id, oid, question="Zebras?"):
    """What the model is given. The hosted route lets any caller name any conversation."""
    body = {"input": question, "metadata": {"conversation_id": conversation_id}}
    headers = bearer(oid and world.entra.user_token(oid))
    headers |= {"x-client-search-token": world.entra.exchanged(oid, "search")} if oid else {}
    response = await app.post("/responses", json=body, headers=headers)
    assert response.json()["status"] == "completed"
    return world.model.called("answer")[-1].prompt


async def test_an_upload_is_cited_to_its_uploader(world, either_backend):
    app = await world.start()
    (result,) = await attach(app, "o'brien", [ANN.upper()], ZEBRAS)
    assert (result["recordId"], result["indexedChunks"]) == (ZEBRAS["recordId"], 1)
    answer = await app.ask("Zebras?", "o'brien", token=world.entra.user_token(ANN))
    assert answer.text.startswith("So it is [Q3 plan (final).txt](")
    assert "graze by the lake" in world.model.called("answer")[-1].prompt


async def test_nobody_else_finds_it_and_no_other_conversation(world, either_backend):
    app = await world.start()
    await attach(app, "c1", ["ann", "cy"], record("a.txt", "Zebras of Ann."))
    await attach(app, "c1", ["bob"], record("a.txt", "Zebras of Bob."))
    await attach(app, "c1", None, record("a.txt", "Zebras of Nobody."))
    for conversation_id, oid, expected in [
        ("c1", "ann", ["Ann"]),
        ("c1", "cy", ["Ann"]),
        ("c1", "bob", ["Bob"]),
        ("c1", None, ["Nobody"]),
        ("c1", "eve", []),
        ("c2", "ann", []),
        ("c2", None, []),
    ]:
        prompt = await shown(world, app, conversation_id, oid)
        assert [name for name in ("Ann", "Bob", "Nobody") if f"of {name}" in prompt] == expected


async def test_sending_a_file_again_replaces_it(world, either_backend):
    app = await world.start(SEARCH_RAGINDEX_TOP_K="10")
    await attach(app, "c1", [], record("a.md", sections(3, "Zebras")), record("b.md", "Zebras b."))
    await attach(app, "c1", [], record("C:\\fakepath\\a.md", "Zebras anew."))
    prompt = await shown(world, app, "c1", None)
    assert ("anew" in prompt, "Zebras b." in prompt, "Text " in prompt) == (True, True, False)


async def test_an_upload_for_many_users_is_stored_once(world, embedded):
    app, users = await world.start(), [f"user{number}" for number in range(32)]
    await attach(app, "c1", users, record("a.txt", "Zebras graze.".ljust(1 << 20)))
    stored = [path.stat().st_size for path in world.data_dir.glob("uploads.sqlite3*")]
    assert (sum(stored) < 3 << 20, len(list(world.data_dir.glob("index/*.sqlite3")))) == (True, 1)

    await attach(app, "c1", users[:1], record("a.txt", "Zebras sleep."))
    own, shared = [await shown(world, app, "c1", user) for user in users[:2]]
    assert ("sleep" in own, "graze" in own) == (True, False)
    assert ("sleep" in shared, "graze" in shared) == (False, True)


async def test_each_record_fails_by_itself(world, either_backend):
    wrapped = base64.encodebytes(b"Words. " * 30).decode()
    results = await attach(
        await world.start(),
        "c1",
        [],
        record("bad.pdf", "Not a PDF."),
        record("a.txt", "", fileBase64="data:text/plain;base64,QQ=="),
        record("a.txt", "", fileBase64=wrapped),
        record("a.txt", "Again."),
        record("long.md", sections(2001)),
    )
    assert [result["indexedChunks"] for result in results] == [0, 0, 1, 0, 0]
    causes = ("bad.pdf cannot be read", "Base64", "", "named a.txt too", "over 2,000 chunks")
    for result, cause in zip(results, causes, strict=True):
        assert cause in errors(result)
        assert bool(cause) == bool(result["errors"])


@pytest.mark.parametrize("on_loopback", [True, False])
async def test_the_embedded_index_serves_an_upload_to_its_owner(world, embedded, on_loopback):
    app, ann = await world.start(on_loopback=on_loopback), world.entra.user_token("ann")
    await attach(app, "c1", ["ann"], record("Års #1.html", "<p>Zebras.</p><script></script>"))
    link = link_in(await app.ask("Zebras?", "c1", token=ann))
    detail = (await app.get("/conversations/c1", headers=bearer(ann))).json()
    for opened in (
        await app.get(link),
        await app.get(link, headers=bearer(ann)),
        await app.get(texts(detail)[1].partition("](")[2][:-1]),
    ):
        assert opened.text.startswith("<p>Zebras.")
        assert opened.headers["content-security-policy"].startswith("sandbox")
    assert (await app.get(link, headers=bearer(world.entra.user_token("bob")))).status_code == 404
    secret, unsigned = link.split("/")[-2], link.partition("?")[0]
    for guess in (link.replace(secret, "c1"), unsigned.replace(f".uploads/{secret}/", "")):
        assert (await app.get(guess)).status_code == (404 if on_loopback else 403)
    assert (await app.get(unsigned)).status_code == (200 if on_loopback else 403)

    admin = bearer(world.entra.user_token("boss", roles=["Admin"]))
    transcript = await app.get("/api/dashboard/conversations/c1", headers=admin)
    (source,) = transcript.json()["messages"][1]["trace"]["sources"]
    assert (secret in transcript.text, (await app.get(source["link"])).status_code) == (False, 404)


async def test_in_azure_a_citation_opens_the_kept_file(world, indexed, blobs):
    app = await world.start()
    (result,) = await attach(app, "c1", ["ann"], ZEBRAS)
    assert (result["errors"], result["warnings"]) == ([], [])
    link = link_in(await app.ask("Zebras?", "c1", token=world.entra.user_token("ann")))
    assert blob_at(blobs, link) == b"Zebras graze by the lake."

    data = {"documentUrl": link, "documentContentType": "text/plain"}
    body = {"values": [{"recordId": "1", "data": data}]}
    chunked = await app.post("/document-chunking", json=body, headers=KEYED)
    assert "only its owner" in errors(chunked.json()["values"][0])


async def test_a_replacement_that_fails_leaves_the_earlier_file_whole(world, indexed, blobs):
    app = await world.start()
    await attach(app, "c1", [], record("a.txt", "Zebras graze."))
    indexed.status_of = lambda action: 400 if action["@search.action"] == "upload" else None
    (failed,) = await attach(app, "c1", [], record("a.txt", "Zebras sleep."))
    assert "Send it again" in errors(failed)
    earlier = link_in(await app.ask("Zebras?", "c1"))
    assert blob_at(blobs, earlier) == b"Zebras graze."

    indexed.status_of = lambda action: None
    await attach(app, "c1", [], record("a.txt", "Zebras sleep."))
    later = link_in(await app.ask("Zebras?", "c1"))
    assert (blob_at(blobs, earlier), blob_at(blobs, later)) == (b"Zebras graze.", b"Zebras sleep.")
    assert "Zebras graze." not in indexed.contents()


async def test_the_reply_waits_until_the_file_can_be_searched(world, indexed):
    app, indexed.lag = await world.start(), 2
    await attach(app, "c1", [], ZEBRAS)
    assert "graze" in await shown(world, app, "c1", None)


async def test_only_what_the_index_confirmed_is_counted(world, indexed):
    app = await world.start()
    indexed.status_of = lambda action: 400 if action["chunk_id"] == 1 else None
    indexed.failures += [None, Refuse(403)]
    partly, refused = await attach(app, "c1", [], record("a.md", sections(3)), ZEBRAS)
    assert (partly["indexedChunks"], refused["indexedChunks"]) == (2, 0)
    assert "did not take 1 passage(s)" in errors(partly)
    assert "Search Index Data Contributor" in errors(refused)
    assert PROVIDER_TEXT not in errors(partly) + errors(refused)


async def test_bad_requests(world, embedded):
    app, good = await world.start(), {"conversationId": "c1", "values": [ZEBRAS]}
    for change in [
        *({"conversationId": each} for each in ("", "NaN", None, "a/b", "c" * 257)),
        *({"securityUserIds": each} for each in ("ann", [" "], ["All"], [1])),
        *({"values": each} for each in ([], [ZEBRAS] * 6, None, [ZEBRAS | {"more": 1}])),
        {"values": [record("a.txt", "")]},
        {"values": [record("a.txt", "Words.", more=1)]},
        {"more": 1},
    ]:
        response = await app.post("/ingest-documents", json=good | change, headers=KEYED)
        assert response.status_code == 400, change


async def test_an_upload_may_have_25_mb_of_files_whatever_their_base64_takes(world, embedded):
    app = await world.start()
    files = [
        record(name, "Words.".ljust(megabytes << 20))
        for name, megabytes in (("a.txt", 10), ("b.txt", 10), ("c.txt", 5))
    ]
    assert [each["indexedChunks"] for each in await attach(app, "c1", [], *files)] == [1, 1, 1]
    body = {"conversationId": "c2", "values": [*files, record("d.txt", "1")]}
    response = await app.post("/ingest-documents", json=body, headers=KEYED)
    assert (response.status_code, "25 MB of files" in response.text) == (413, True)
    response = await app.post("/text-embedding", content=b" " * ((4 << 20) + 1), headers=KEYED)
    assert (response.status_code, "4 MB" in response.text) == (413, True)


@pytest.mark.parametrize(
    ("plain", "written"),
    [
        ("/", r"\/"),
        ("+", r"\u002B"),
        ("=", r"\u003d"),
        ("+", r"\r\n+"),
        ('4": "', '4"\n:\t"'),
        ('"fileBase64', r'"\u0066ileBase64'),
        ('{"conv', '\ufeff{"conv'),
    ],
)
async def test_a_file_arrives_whole_however_an_encoder_writes_it(world, embedded, plain, written):
    app, text = await world.start(), "Zebras??? >>> graze."
    body = json.dumps({"conversationId": "c1", "values": [record("z.txt", text)]})
    assert plain in body
    await app.post("/ingest-documents", content=body.replace(plain, written), headers=KEYED)
    assert (await app.get(link_in(await app.ask("Zebras?", "c1")))).text == text


UPLOADS_SOURCE = {
    "FOUNDRY_IQ_CONVERSATION_UPLOAD_ENABLED": "true",
    "FOUNDRY_IQ_CONVERSATION_KNOWLEDGE_SOURCE_NAME": "uploads",
}


@pytest.mark.parametrize(
    ("settings", "is_taken"),
    [
        ({}, False),
        ({"FOUNDRY_IQ_CONVERSATION_UPLOAD_ENABLED": "true"}, False),
        ({"FOUNDRY_IQ_PATTERN": "searchIndex"} | UPLOADS_SOURCE, False),
        (UPLOADS_SOURCE, True),
        ({"FOUNDRY_IQ_PATTERN": "searchIndex", "FOUNDRY_IQ_KNOWLEDGE_SOURCE_NAME": "docs"}, True),
    ],
)
async def test_foundry_iq_takes_uploads_only_if_it_filters_them(world, indexed, settings, is_taken):
    app = await world.start(RETRIEVAL_BACKEND="foundry_iq", **settings)
    body = {"conversationId": "c1", "values": [ZEBRAS]}
    response = await app.post("/ingest-documents", json=body, headers=KEYED)
    assert ("Zebras graze by the lake." in indexed.contents()) == is_taken
    assert ("FOUNDRY_IQ_CONVERSATION_UPLOAD_ENABLED" in response.text) != is_taken


async def test_an_owner_who_cannot_sign_in_is_warned_of(world, embedded):
    app = await world.start(OAUTH_AZURE_AD_TENANT_ID="", OAUTH_AZURE_AD_CLIENT_ID="")
    (owned,), (unowned,) = [await attach(app, "c1", owners, ZEBRAS) for owners in (["ann"], [])]
    assert ("OAUTH_AZURE_AD_CLIENT_ID" in str(owned["warnings"]), unowned["warnings"]) == (True, [])


async def test_large_files_take_turns_and_a_small_one_does_not_wait(world, indexed):
    app = await world.start()
    world.model.calls.clear()
    large = [attach(app, name, [], record(f"{name}.md", sections(300))) for name in "ab"]
    both = asyncio.gather(*large)
    await eventually(lambda: world.model.calls)
    await asyncio.gather(both, attach(app, "c", [], record("c.md", "Small.")))
    files = [text[0] for text in world.model.embedded()]
    large_files = [name for name in files if name != "c"]
    assert large_files in (sorted(large_files), sorted(large_files, reverse=True))
    assert (len(large_files), files[-1] != "c") == (600, True)


async def test_parsing_takes_no_thread_that_answers_need():
    """The loop's own few threads look up every upstream's address."""
    loop, freed = asyncio.get_running_loop(), threading.Event()
    loop.set_default_executor(ThreadPoolExecutor(1))
    taken = loop.run_in_executor(None, freed.wait)
    try:
        (passage,) = await asyncio.wait_for(read_passages(b"Words.", "a.txt"), 10)
    finally:
        freed.set()
        await taken
    assert passage.text == "Words."


async def test_before_the_first_indexing_the_errors_name_the_command(world, search, caplog):
    app = await world.start()
    (result,) = await attach(app, "c1", [], ZEBRAS)
    assert "`ragfn index`" in errors(result)
    caplog.clear()
    assert (await app.ask("Zebras?")).failed
    assert "`ragfn index`" in caplog.text
