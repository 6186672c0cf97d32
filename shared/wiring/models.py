"""The chat model, the embedding model and the small local models."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from shared.errors import ConfigurationError
from shared.wiring.base import Wiring

if TYPE_CHECKING:
    from shared.connections import Connections
    from shared.models.local.loader import LocalModels
    from shared.models.openai_client import OpenAIClient
    from shared.models.openai_embeddings import OpenAIEmbedder
    from shared.models.port import ChatModel, Embedder, Judge, Quoter
    from shared.retrieval.embedded.server_embedder import ServerEmbedder


class ModelWiring(Wiring):
    async def chat_model(self) -> ChatModel:
        client = await self._openai()

        def build() -> ChatModel:
            from shared.models.openai_chat import OpenAIChat

            return OpenAIChat(client, self.settings.model)

        return await self._clients.once("chat", build)

    async def embedder(self) -> Embedder | None:
        if not self._has_embedding_model:
            return None
        client = await self._openai()

        def build() -> Embedder:
            from shared.models.openai_embeddings import OpenAIEmbedder

            return OpenAIEmbedder(client, self.settings.model)

        return await self._clients.once("embedder", build)

    async def batch_embedder(self) -> OpenAIEmbedder | None:
        return cast("OpenAIEmbedder | None", await self.embedder())

    async def quoter(self) -> Quoter:
        models = await self.local_models()

        def build() -> Quoter:
            from shared.models.local.quoter import SentenceQuoter

            return SentenceQuoter(models)

        return await self._process.clients.once("quoter", build)

    async def judge(self) -> Judge | None:
        """Only where the local models are in use already."""
        is_local = self.backends.retrieval == "embedded" or self.backends.chat == "quotations"
        if not (is_local and (models := await self.local_models())):
            return None

        def build() -> Judge:
            from shared.models.local.judge import LocalJudge

            return LocalJudge(models)

        return await self._process.clients.once("judge", build)

    async def local_models(self) -> LocalModels | None:
        app, is_quoting = self.settings.app, self.backends.chat == "quotations"

        def build() -> LocalModels | None:
            from shared.models.local.loader import LocalModels

            if not app.ragfn_local_models:
                return None
            return LocalModels(multilingual=app.ragfn_multilingual, with_reader=is_quoting)

        return await self._process.clients.once("local models", build)

    def _server_embedder(self) -> ServerEmbedder | None:
        """It has a client of its own, since the index outlasts a change of settings."""
        if not self._has_embedding_model:
            return None
        from shared.models.openai_client import OpenAIClient
        from shared.models.openai_embeddings import OpenAIEmbedder
        from shared.retrieval.embedded.server_embedder import ServerEmbedder

        client = OpenAIClient.for_settings(self.settings.model, self.identity)
        return ServerEmbedder(OpenAIEmbedder(client, self.settings.model))

    @property
    def _has_embedding_model(self) -> bool:
        is_named = bool(self.settings.model.embedding_deployment_name)
        return is_named and self.backends.chat != "quotations"

    async def _openai(self) -> OpenAIClient:
        if not (connections := await self._model_connections()):
            raise ConfigurationError("Set AI_FOUNDRY_ACCOUNT_ENDPOINT or OPENAI_BASE_URL.")

        def build() -> OpenAIClient:
            from shared.models.openai_client import OpenAIClient

            return OpenAIClient.for_settings(self.settings.model, self.identity, connections)

        return await self._clients.once("openai", build)

    async def _model_connections(self) -> Connections | None:
        if self.backends.chat not in ("azure_openai", "openai_compatible"):
            return None

        def build() -> Connections:
            from shared.models.openai_transport import new_connections

            return new_connections()

        return await self._clients.once("connections", build)
