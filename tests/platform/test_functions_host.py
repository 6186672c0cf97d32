"""The app as Azure Functions will meet it."""

import asyncio
import json
import re
import sys

import pytest

from ragfn.host.triggers import triggers
from tests.packaging.sources import modules_in_azure
from tests.support import model_server, search_index
from tests.support.otlp import FakeCollector
from tests.support.processes import AZURE_PYTHON_VERSION, ROOT, azure_python, python, start_python

HTTP = triggers("httpTrigger")
ALL = HTTP + triggers("queueTrigger") + triggers("timerTrigger")


@pytest.fixture(params=["this Python", "Azure's Python"])
def is_azures(request, monkeypatch):
    """The processes that the test starts use that Python."""
    if is_azures := request.param == "Azure's Python":
        monkeypatch.setattr(sys, "executable", azure_python())
    return is_azures


async def test_microsofts_runtime_indexes_the_app_streams_an_answer_and_runs_the_queue(
    world, tmp_path, is_azures
):
    rest, collector = asyncio.Event(), await world.add(FakeCollector())
    world.model.say("First", rest, " second")
    settings = world.settings | {
        "AZURE_OPENAI_API_KEY": model_server.KEY,
        "SEARCH_API_KEY": search_index.KEY,
    }
    script = ROOT / "tests/platform/under_runtime.py"
    options = ["--from-placeholder"] if is_azures else []
    process = await start_python(script, ROOT, *options, settings=settings, cwd=tmp_path)
    seen = {"functions": [], "chunk": [], "applied": []}
    async for line in process.stdout:
        if line.startswith(b"{"):
            ((kind, value),) = json.loads(line).items()
            seen[kind].append(value)
            if kind == "chunk" and value.endswith("First"):
                rest.set()
    assert await process.wait() == 0, (await process.stderr.read()).decode()
    assert seen["functions"] == [sorted(trigger.name for trigger in ALL)]
    assert re.fullmatch("[0-9a-f-]{36} First second", "".join(seen["chunk"]))
    assert len(seen["applied"]) == 1
    assert collector.spans
    assert "ragfn.queue.poison_messages" in collector.metrics


IMPORT_REQUIREMENTS = """
import importlib, importlib.metadata, sys

assert sys.version.startswith(sys.argv[1] + ".")
for name in sys.argv[2:]:
    files = importlib.metadata.files(name)
    packages = [file.parts[:-1] for file in files if file.name == "__init__.py"]
    # One that has no package is a single compiled module.
    packages = packages or [[f.name.split(".")[0]] for f in files if f.suffix in (".so", ".pyd")]
    importlib.import_module(".".join(min(packages, key=len)))
"""


async def test_every_requirement_and_module_imports_on_azures_python(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", azure_python())
    names = re.findall(r"(?m)^[\w-]+", (ROOT / "requirements.txt").read_text())
    script = f"import {', '.join(modules_in_azure(ROOT))}{IMPORT_REQUIREMENTS}"
    done = await python("-c", script, AZURE_PYTHON_VERSION, *names, cwd=tmp_path)
    assert done.status == 0, done.err


def test_names_are_ones_that_the_host_accepts():
    names = [trigger.name.lower() for trigger in ALL]
    assert len(set(names)) == len(names)
    for trigger in ALL:
        assert re.fullmatch("[A-Za-z][A-Za-z0-9_-]{0,127}", trigger.name)
        assert trigger.name.lower() != "host"
        assert re.fullmatch("[A-Za-z][A-Za-z0-9]*", trigger.binding["name"])


def test_every_route_is_anonymous_allowed_and_hidden_by_no_other():
    def pattern(route):
        return re.sub(r"\{\w+\}", "[^/]+", re.sub(r"/?\{\*\w+\}", "(/.*)?", route))

    earlier = []
    for trigger in HTTP:
        route, methods = trigger.binding["route"], set(map(str, trigger.binding["methods"]))
        assert str(trigger.binding["authLevel"]).lower() == "anonymous"
        assert methods
        assert not route.lower().startswith(("admin", "runtime", "/"))
        # The streaming extension answers these itself, and the invocation would hang.
        assert not any(
            re.fullmatch(pattern(route), own) for own in ("docs", "redoc", "openapi.json")
        )
        assert not [r for r, m in earlier if m & methods and re.fullmatch(pattern(r), route, re.I)]
        earlier.append((route, methods))


def test_the_host_serves_at_the_root_and_polls_quickly():
    extensions = json.loads((ROOT / "host.json").read_text())["extensions"]
    assert extensions["http"]["routePrefix"] == ""
    assert extensions["queues"]["messageEncoding"] == "base64"
    assert extensions["queues"]["maxPollingInterval"] <= "00:00:02"
    sample = json.loads((ROOT / "local.settings.sample.json").read_text())["Values"]
    assert sample["PYTHON_ENABLE_INIT_INDEXING"] == "1"


IMPORT = """
import sys

def refuse(event, args):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "sqlite3.connect"):
        print(event, file=sys.stderr)
        raise RuntimeError(event)

sys.addaudithook(refuse)
import function_app
print(*sys.modules)
"""
HEAVY = (
    *("openai", "aiohttp", "jwt", "jinja2", "mcp", "sqlglot", "numpy", "typer", "ragfn"),
    *("azure.core", "azure.identity", "azure.cosmos", "azure.search", "opentelemetry.sdk"),
    *("contracts.chat_completions", "contracts.mcp", "contracts.panel", "Stemmer", "stopwordsiso"),
    *("shared.documents.reader", "psutil", "markdown_it"),
    *("shared.documents.content", "shared.ingestion.catalogue"),
    *("blueprints.dashboard", "contracts.dashboard", "contracts.documents"),
    *("contracts.hosted_responses", "shared.wiring.erasure"),
)


@pytest.mark.usefixtures("is_azures")
async def test_importing_the_app_calls_nobody_opens_no_store_and_loads_no_sdk(tmp_path):
    nowhere = "http://127.0.0.1:9"
    endpoints = ("APP_CONFIG", "COSMOS_DB", "AI_FOUNDRY_ACCOUNT", "SEARCH_SERVICE_QUERY")
    settings = {f"{name}_ENDPOINT": nowhere for name in endpoints} | {"RAGFN_DATA_DIR": "data"}
    done = await python("-c", IMPORT, settings=settings, cwd=tmp_path)
    assert (done.status, done.err, list(tmp_path.iterdir())) == (0, "", [])
    assert set(HEAVY) & set(done.out.split()) == set()
