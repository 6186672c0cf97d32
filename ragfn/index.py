"""`ragfn index`: a folder into the embedded index, or into Azure AI Search."""

import asyncio
import logging
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from ragfn.console import ProgressDisplay, console, print_backends, write_result
from ragfn.environment import DEFAULT_DATA_DIR
from ragfn.provision.definitions import model_reference
from shared.application import Application
from shared.documents.parsing import is_supported
from shared.errors import ConfigurationError, RagfnError, UpstreamError
from shared.ingestion import schema
from shared.ingestion.folder import FolderSource
from shared.ingestion.folder_sync import RETRIES, FolderSync, Outcome, Target
from shared.ingestion.search_index import SearchIndex
from shared.retrieval.search_service import Json
from shared.settings import Settings
from shared.wiring import Services

logger = logging.getLogger(__name__)

_NO_VECTORIZER = "No vectorizer was set, and without one Foundry IQ searches by keyword alone."
_VECTORIZER_ACCESS = (
    "For Foundry IQ to use its vectorizer, Search's own identity needs the "
    "Cognitive Services User role on the model's account."
)


@dataclass(frozen=True)
class AzureOptions:
    name: str | None
    update_schema: bool
    remove_others: bool


async def index(
    application: Application, path: Path, options: AzureOptions, progress: ProgressDisplay
) -> None:
    services = await application.services()
    if embedded := await services.embedded_index():
        if any(astuple(options)):
            raise ConfigurationError(
                "--name, --update-schema and --remove-others are for Azure AI Search. "
                "Set SEARCH_SERVICE_QUERY_ENDPOINT and SEARCH_RAG_INDEX_NAME."
            )
        print_backends(services, "retrieval")
        await embedded.unblock()  # Whoever runs this wants every file tried.
        await embedded.settled()
        totals = await embedded.totals()
        write_result(
            f"Files: {totals.files:,} indexed, {totals.skipped:,} skipped. Passages: "
            f"{totals.passages:,}, {totals.passages - totals.unembedded:,} with vectors.\n"
        )
        _mention(totals.noted, totals.unfinished)
        if not totals.passages:
            raise RagfnError("Nothing was indexed.")
        if totals.unembedded and services.settings.app.ragfn_local_models:
            raise RagfnError("Not every passage has a vector. Run this again to go on.")
        return

    services.require_index()
    data_dir = services.settings.app.ragfn_data_dir
    folder = FolderSource(path, data_dir or DEFAULT_DATA_DIR)
    name = options.name or str(await asyncio.to_thread(path.resolve))
    await asyncio.to_thread(_require_documents, folder)
    target = await _target(services, update_schema=options.update_schema)
    sync = FolderSync(folder, name, target, progress, await services.document_reader(), data_dir)
    _conclude(await sync.run(remove_others=options.remove_others), options)


def _require_documents(folder: FolderSource) -> None:
    if not any(is_supported(file.path) for file in folder.walk()):  # A drive may be unmounted.
        raise RagfnError(f"There are no documents in {folder.root}, so nothing was changed.")


async def _target(services: Services, *, update_schema: bool) -> Target:
    search, container = (
        services.settings.search,
        services.settings.ingestion.ragfn_documents_container,
    )
    index, files = await services.search_index(), await services.file_store()
    embedder = await services.batch_embedder()
    vectors = services.settings.model.embedding_deployment_name if embedder else None
    no_copies = "none, so citations will not open (set STORAGE_ACCOUNT_NAME)"
    for label, value in (
        ("Index", f"{index.name} on Azure AI Search, {search.search_service_query_endpoint}"),
        ("Vectors", vectors or "none, so search is by keyword (set EMBEDDING_DEPLOYMENT_NAME)"),
        ("Copies", files.url(container, "") if files else no_copies),
    ):
        console.print(f"{label:<10} {value}")
    if services.backends.retrieval == "foundry_iq":
        logger.warning("Foundry IQ finds these only if the index is one of its knowledge sources.")

    dimensions = len((await embedder.embed_all(["trial"], RETRIES))[0]) if embedder else None
    wanted = schema.Wanted(dimensions, search.search_semantic_search_config)
    existing = await RETRIES.run(index.schema)
    if existing is None:
        definition = schema.new_index(index.name, wanted)
    else:
        definition = schema.completed(existing, wanted) if update_schema else existing
    target = Target.of(index, definition, wanted, embedder)
    may_change = update_schema or schema.is_ours(definition)
    wants_vectorizer = embedder and may_change and schema.may_take_vectorizer(definition)
    model = _embedding_model(services.settings) if wants_vectorizer else None
    await _define(index, existing, definition, model)
    return replace(target, files=files, container=container)


def _embedding_model(settings: Settings) -> Json | None:
    """As Search would call it. Only Foundry IQ needs that, so nothing fails for want of it."""
    try:
        model = model_reference(settings, "EMBEDDING_DEPLOYMENT_NAME")
        if (
            model["azureOpenAIParameters"]["deploymentId"]
            == settings.model.embedding_deployment_name
        ):
            return model
        reason = "MODEL_DEPLOYMENTS names another deployment than EMBEDDING_DEPLOYMENT_NAME."
    except ConfigurationError as error:
        reason = str(error)
    console.print(f"{_NO_VECTORIZER} {reason}")
    return None


async def _define(
    index: SearchIndex, existing: Json | None, definition: Json, model: Json | None
) -> None:
    done = "Updated the index's schema." if existing else "Created the index."
    if model and (vectorized := schema.with_vectorizer(definition, model)) != definition:
        try:
            await index.put_schema(vectorized)
        except UpstreamError as error:
            if error.status not in (400, 403):
                raise
            logger.warning("%s %s", _NO_VECTORIZER, error)
        else:
            console.print(f"{done} {_VECTORIZER_ACCESS}")
            return
    if definition != existing:
        await index.put_schema(definition)
        console.print(done)


def _mention(noted: int, unfinished: int) -> None:
    if noted:
        console.print(f"{noted:,} file(s) have notes, shown above. `ragfn read FILE` shows more.")
    if unfinished:
        raise RagfnError(f"{unfinished:,} file(s) were not read in full. Run this again to go on.")


def _conclude(outcome: Outcome, options: AzureOptions) -> None:
    write_result(
        f"Files: {outcome.indexed:,} indexed, "
        f"{outcome.unchanged:,} unchanged, {outcome.skipped:,} skipped. "
        f"Chunks: {outcome.written:,} written, {outcome.removed:,} removed.\n"
    )
    for path, status in outcome.refused.items():
        logger.error("The index did not take all of %r (status %d).", path, status)
    if outcome.refused or outcome.unremoved:
        raise RagfnError("Some passages were not written or removed. Run this again to go on.")
    _mention(outcome.noted, outcome.unfinished)
    if outcome.others and options.remove_others:
        raise RagfnError("Other passages were not removed, since some files were skipped.")
    if outcome.others:
        console.print(f"Left {outcome.others:,} passage(s) that are not from this folder.")
    if not (outcome.indexed or outcome.unchanged):
        raise RagfnError("Nothing was indexed.")
