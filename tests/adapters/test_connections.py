"""How calls reach the model and Search: the pool that they share, proxies and certificates."""

import ssl
import sys
from contextlib import aclosing
from functools import partial
from urllib.parse import quote

import pytest
import trustme
from aiohttp import web
from azure.search.documents.aio import SearchClient
from pydantic import SecretStr

from shared.connections import Connections
from shared.models.openai_client import OpenAIClient
from shared.retrieval.search_service import INDEX, RestClient, SearchService
from shared.settings.sections import ModelSettings, StorageSettings
from shared.tables import Table, read_each
from tests.support.model_server import FakeModel
from tests.support.proxy import Proxy, storage_proxy
from tests.support.search_index import FakeSearch
from tests.support.servers import FakeCredential, free_port, serving

NO_SEARCH = {"SEARCH_SERVICE_QUERY_ENDPOINT": "", "EMBEDDING_DEPLOYMENT_NAME": ""}


def port_of(url):
    return int(url.rpartition(":")[2])


def recording(requests):
    async def record(request):
        requests.append((request.method, request.path_qs, request.headers, await request.read()))
        return web.json_response({"value": []})

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", record)
    return app


async def test_turns_need_one_connection_to_a_gateway_that_serves_both(bare_world, monkeypatch):
    monkeypatch.setenv("no_proxy", "example.org")  # By itself it names no proxy.
    model, search = FakeModel(), FakeSearch()
    for route in search.app.router.routes():
        model.app.router.add_route(route.method, route.resource.canonical, route.handler)
    async with serving(model.app) as url, Proxy(port_of(url)) as gateway:
        address = f"http://127.0.0.1:{gateway.port}"
        app = await bare_world.start(**model.settings(address), **search.settings(address))
        for _ in range(3):
            assert "[Travel](travel.pdf)" in (await app.ask("What is the allowance?")).text
        assert (len(model.calls), len(search.queries), gateway.connections) == (6, 3, 1)


async def test_a_pool_stays_open_until_its_last_session_is_closed():
    connections = Connections()
    first, second = connections.open(), connections.open()
    pool = second.connector
    await connections.close(first)
    async with serving(recording([])) as url, second.get(url) as reply:
        assert reply.status == 200
    await connections.close(second)
    assert pool.closed


@pytest.mark.parametrize(
    ("variable", "scheme"),
    [("http_proxy", "http://"), ("ALL_PROXY", "http://"), ("http_proxy", "")],
)
async def test_the_model_is_called_through_the_environments_proxy(
    world, monkeypatch, variable, scheme
):
    monkeypatch.setenv(variable, f"{scheme}127.0.0.1:{port_of(world.model.url)}")
    monkeypatch.setenv("no_proxy", "localhost")
    app = await world.start(
        AI_FOUNDRY_ACCOUNT_ENDPOINT=f"http://127.0.0.1:{free_port()}", **NO_SEARCH
    )
    url = app.url.replace("127.0.0.1", "localhost")
    reply = await app.post(f"{url}/orchestrator", json={"ask": "Allowance?"})
    assert reply.text.endswith("So it is")


@pytest.mark.parametrize("direct", ["127.0.0.1", "127.0.0.0/8", "http://127.0.0.1", "*"])
async def test_a_model_that_no_proxy_names_is_called_directly(world, monkeypatch, direct):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", f"localhost,{direct}")
    app = await world.start(**NO_SEARCH, INFERENCE_MAX_RETRIES="0")
    url = app.url.replace("127.0.0.1", "localhost")
    reply = await app.post(f"{url}/orchestrator", json={"ask": "Allowance?"})
    assert reply.text.endswith("So it is")


async def test_a_redirect_to_another_server_is_followed_without_the_key(bare_world):
    async def redirect(request):
        keys.append(request.headers.get("api-key"))
        raise web.HTTPTemporaryRedirect(other + request.path_qs)

    keys, requests, moved = [], [], web.Application()
    moved.router.add_route("*", "/{path:.*}", redirect)
    async with serving(recording(requests)) as other, serving(moved) as url:
        settings = ModelSettings(AI_FOUNDRY_ACCOUNT_ENDPOINT=url, AZURE_OPENAI_API_KEY="key")
        async with aclosing(OpenAIClient.for_settings(settings, None)) as client:
            assert await client.call("/embeddings", {"input": "a"}, 5) == {"value": []}
    [(_, _, headers, body)] = requests
    assert (keys, body) == (["key"], b'{"input":"a"}')
    assert not {"api-key", "authorization"} & set(map(str.lower, headers))


async def test_a_model_with_an_unknown_certificate_is_sent_nothing(bare_world, caplog):
    model, tls = FakeModel(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    async with serving(model.app, tls) as url:
        app = await bare_world.start(**model.settings(url) | NO_SEARCH, INFERENCE_MAX_RETRIES="0")
        assert (await app.ask("Allowance?")).failed
    assert not model.calls
    assert "SSLCertVerificationError" in caplog.text


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems have a store of their own.")
async def test_the_systems_certificates_are_found_where_openssl_does_not_look(
    bare_world, monkeypatch, tmp_path
):
    """As with a Python that was built for another Linux. Only patches can make a machine so."""
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(bundle := tmp_path / "bundle.pem")
    nowhere = ssl.DefaultVerifyPaths(None, None, "", "", "", "")
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: nowhere)
    monkeypatch.setattr("httpcore2._ssl.CA_FILE_CANDIDATES", [bundle])
    for variable in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(variable, raising=False)
    model = FakeModel()
    async with serving(model.app, tls) as url:
        app = await bare_world.start(**model.settings(url) | NO_SEARCH, INFERENCE_MAX_RETRIES="0")
        assert (await app.ask("Allowance?")).text == "So it is"


async def test_compressed_replies_are_read(bare_world):
    @web.middleware
    async def compressing(request, handler):
        response = await handler(request)
        if not response.prepared:
            response.enable_compression(web.ContentCoding.gzip)
        return response

    model, search = FakeModel(), FakeSearch()
    for fake in (model, search):
        fake.app.middlewares.append(compressing)
        await bare_world.add(fake)
    answer = await (await bare_world.start()).ask("What is the allowance?")
    assert "[Travel](travel.pdf)" in answer.text
    assert search.queries[0].body["vectorQueries"][0]["vector"] == [0.6, 0.8]


@pytest.mark.parametrize("gateway", ["/behind/a-gateway", "/a-gateway/", "/{name}"])
async def test_search_gets_the_same_request_as_through_its_sdks_client(gateway):
    requests = []
    async with serving(recording(requests)) as url:
        url += gateway
        for client in (partial(RestClient, url), partial(SearchClient, url, "index")):
            service = SearchService(INDEX, client, None, SecretStr("key"), read_timeout=5)
            async with aclosing(service):
                await service.post("/indexes/a%20b/docs/search", "2024-07-01", {"top": 1}, "token")
    ours, theirs = (
        (method, path, dict(headers) | {"x-ms-client-request-id": ""}, body)
        for method, path, headers, body in requests
    )
    assert ours == theirs
    assert (
        ours[1] == f"{quote(gateway.rstrip('/'))}/indexes/a%20b/docs/search?api-version=2024-07-01"
    )
    assert ours[2]["api-key"] == "key"


async def test_many_reads_of_a_table_open_few_connections(storage_account):
    async with storage_proxy(storage_account, "Table") as proxy:
        settings = StorageSettings(AzureWebJobsStorage=proxy.connection_string)
        async with aclosing(Table("rows", 1, settings, FakeCredential())) as table:
            keys = [str(number) for number in range(30)]
            rows = [{"PartitionKey": "p", "RowKey": key, "version": 1} for key in keys]
            await table.transact([("create", row, {}) for row in rows])
            before = proxy.connections
            assert await read_each(partial(table.get, "p"), keys) == rows
            assert proxy.connections - before <= 4
