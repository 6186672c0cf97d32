"""The Python interface that the manual promises. A pin may gain entries, and never loses one."""

import dataclasses
import inspect
import re
from pkgutil import resolve_name

import pytest

from tests.support.processes import ROOT

CALLS = {
    "shared.application.Application": "(environment)",
    "shared.application.Application.aclose": "async (self)",
    "shared.application.Application.services": "async (self)",
    "shared.citations.signing.Unsigned": "()",
    "shared.citations.sources.CitableSources.handle_for": "(self, source)",
    "shared.documents.reader.DocumentReader": "()",
    "shared.documents.reader.DocumentReader.read": "async (self, source, name)",
    "shared.models.port.ChatModel.stream": "async (self, messages, write)",
    "shared.models.port.Message": "(role, text)",
    "shared.prompts.library.Prompts.render": "async (self, prompt_id, variables)",
    "shared.turn.grounding.as_documents": "(turn, sources, max_chars)",
    "shared.turn.grounding.search": "async (turn, retriever, query, top)",
    "shared.turn.pipeline.Pipeline.run": "async (self, request, emit)",
    "shared.turn.request.TurnRequest": "(ask, conversation_id)",
    "shared.turn.turn.Turn.add_usage": "(self, usage)",
    "shared.turn.turn.Turn.stage": "(self, name)",
    "shared.turn.turn.Turn.write": "(self, text)",
    "shared.wiring.Services.chat_model": "async (self)",
    "shared.wiring.Services.document_reader": "async (self)",
    "shared.wiring.Services.once": "async (self, name, build)",
    "shared.wiring.Services.pipeline": "async (self, links)",
    "shared.wiring.Services.prompts": "async (self)",
    "shared.wiring.Services.retriever": "async (self)",
}
FIELDS = {
    "shared.documents.content.Reading": {"passages", "notes"},
    "shared.documents.content.Section": {"text", "page", "headings"},
    "shared.models.port.Completion": {"finish", "usage"},
    "shared.retrieval.port.Source": {"title", "link", "content", "page", "score"},
    "shared.turn.events.TextDelta": {"text"},
    "shared.turn.events.TurnEnded": {"outcome"},
}
INSTANCES = {
    "function_app.app": "azure.functions.FunctionApp",
    "shared.settings.strategies.HOSTED_STRATEGIES": "builtins.tuple",
    "shared.settings.strategies.SCOPED_STRATEGIES": "builtins.tuple",
    "shared.settings.strategies.STRATEGIES": "builtins.dict",
}
SUBCLASSES = {
    "shared.clients.SharedName": str,
    "shared.documents.content.UnreadableDocumentError": Exception,
    "shared.errors.ConfigurationError": Exception,
}


def test_the_manual_lists_just_the_pinned_names():
    page = (ROOT / "docs/reference/python-api.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"`((?:shared|function_app)\.[\w.]+)`", page))
    called = {re.sub(r"(\.[A-Z]\w+)\.\w+$", r"\1", name) for name in CALLS}
    assert listed == {*called, *FIELDS, *INSTANCES, *SUBCLASSES}


@pytest.mark.parametrize(("name", "pinned"), CALLS.items())
def test_a_call_keeps_its_signature(name, pinned):
    function = resolve_name(name)
    names = re.findall(r"\w+", pinned.removeprefix("async"))
    signature = inspect.signature(function)
    assert inspect.iscoroutinefunction(function) == pinned.startswith("async")
    # Binding fails if a name or its position has changed, or if a new argument is required.
    by_name = {each: each for each in names}
    assert signature.bind(*names).arguments == signature.bind(**by_name).arguments == by_name


@pytest.mark.parametrize(("name", "pinned"), FIELDS.items())
def test_a_result_keeps_its_fields(name, pinned):
    kind = resolve_name(name)
    assert pinned <= {field.name for field in dataclasses.fields(kind)} | set(dir(kind))


def test_the_other_names_keep_their_types():
    for name, kind in INSTANCES.items():
        assert isinstance(resolve_name(name), resolve_name(kind)), name
    for name, base in SUBCLASSES.items():
        assert issubclass(resolve_name(name), base), name
    unreadable = resolve_name("shared.documents.content.UnreadableDocumentError")
    assert unreadable("encrypted", "it has a password").cause == "encrypted"
