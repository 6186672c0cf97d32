"""What the app relies on that an SDK does not promise. A failure names the code to look at again.

The SQL driver's private cancel is in `tests/sql/test_sql_server.py`. What Cosmos DB's client needs
before it keeps session tokens is in `test_cosmos.py`.
"""

from azure.cosmos.aio import CosmosClient
from azure.cosmos.documents import ConnectionPolicy
from mcp.server.lowlevel import Server

from tests.support.cosmos import FakeCosmos


async def test_cosmos_turns_off_throttle_retries_only_through_its_private_class():
    async def retries(**options):
        client = CosmosClient("http://127.0.0.1:1", "a2V5", **options)  # It is never opened.
        await client.close()
        return client.client_connection.connection_policy.RetryOptions.MaxRetryAttemptCount

    policy = ConnectionPolicy()
    policy.RetryOptions = type(policy.RetryOptions)(max_retry_attempt_count=0)
    assert await retries(connection_policy=policy) == 0, "See shared/cosmos.py."
    assert await retries(retry_throttle_total=0), "shared/cosmos.py can use this keyword now."


async def test_cosmos_logs_its_requests_under_the_private_name_that_we_set(world, caplog):
    await world.add(FakeCosmos())
    app = await world.start(consume=False, AZURE_HTTP_LOG_LEVEL="INFO")
    assert not await app.stored("c1")
    names = {record.name for record in caplog.records if record.name.startswith("azure.cosmos")}
    assert names == {"azure.cosmos._cosmos_http_logging_policy"}, "See shared/logs.py."


def test_mcp_traces_only_through_the_middleware_that_we_remove():
    names = [type(each).__name__ for each in Server("test").middleware]
    assert names == ["OpenTelemetryMiddleware"], "See shared/protocols/mcp_server.py."
