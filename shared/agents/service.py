"""Calls to Agent Service. It holds no caller's state."""

import asyncio
import contextlib
import secrets
from collections.abc import Callable
from functools import partial
from urllib.parse import quote

import openai

from shared.agents.directory import Agent, AgentDirectory, unsupported_members
from shared.agents.items import message_item, role_and_text
from shared.agents.run_stream import StreamedRun
from shared.clients import SharedName
from shared.errors import ConfigurationError, Upstream, UpstreamError
from shared.identity.app_identity import AppIdentity
from shared.models.failover import Failover
from shared.models.openai_client import Json, OpenAIClient, RejectedRequestError
from shared.models.openai_transport import http_client
from shared.retry import RetryPolicy
from shared.settings import Settings
from shared.settings.agents import checked_endpoint
from shared.tasks import BackgroundTasks

_SCOPE = "https://ai.azure.com/.default"
_CONVERSATIONS = "/openai/v1/conversations"
_SECONDS = 30
_SERVICE = Upstream(
    "Foundry Agent Service",
    "Give the app's identity the Foundry User (Azure AI User) role on the project.",
    "AI_FOUNDRY_PROJECT_ENDPOINT, CHAT_DEPLOYMENT_NAME and AGENT_ID",
)

AGENTS = SharedName("agents")
"""The name under which `Services.once` keeps the `AgentService`."""


class AgentService:
    def __init__(self, settings: Settings, identity: AppIdentity, tasks: BackgroundTasks) -> None:
        endpoint = settings.agents.ai_foundry_project_endpoint
        sdk = openai.AsyncOpenAI(
            base_url=checked_endpoint("AI_FOUNDRY_PROJECT_ENDPOINT", endpoint),
            api_key=lambda: identity.token(_SCOPE),
            max_retries=0,
            http_client=http_client(),
        )
        self.settings = settings.model
        self._client = OpenAIClient(sdk, _SERVICE)
        self._deployments = Failover(settings.model)
        self._agents = AgentDirectory(self._client, settings.model, tasks)
        self._retries = RetryPolicy(settings.model.inference_max_retries)
        self._takes_cap = True
        self.creates_ahead = True

    def prepare(self, agent: Agent) -> None:
        """Start resolving the agent. If that fails, the first run tries again."""
        if self.creates_ahead:
            self._agents.reference(agent, self._agents.definition(agent, self._deployments.primary))

    async def run(self, agent: Agent, request: Json, write: Callable[[str], None]) -> StreamedRun:
        """One finished run. It is repeated only while it has written nothing."""
        attempt = partial(self._negotiate, agent, request, write)
        if agent.is_operators:  # Its model is the operator's choice.
            return await self._retries.run(lambda: attempt(self._deployments.primary))
        return await self._retries.run(lambda: self._deployments.run(attempt))

    async def new_conversation(self) -> str:
        created = await self._retries.run(lambda: self._client.call(_CONVERSATIONS, {}, _SECONDS))
        if not isinstance(conversation_id := created.get("id"), str):
            raise _SERVICE.malformed()
        return conversation_id

    async def append(self, conversation_id: str, ask: str, answer: str) -> None:
        """Never sent twice. After an error, the conversation's tail shows whether it arrived."""
        path = f"{_CONVERSATIONS}/{quote(conversation_id, safe='')}/items"
        ours = {"id": f"msg_{secrets.token_hex(16)}", "status": "completed"}
        items = [message_item("user", ask), message_item("assistant", answer) | ours]
        try:
            await self._client.call(path, {"items": items}, _SECONDS)
        except UpstreamError:
            tail: Json = {}
            with contextlib.suppress(UpstreamError):  # The first error is the one to report.
                tail = await self._client.call(path, None, _SECONDS, {"limit": 2, "order": "desc"})
            newest = tail.get("data") or []
            holds_turn = list(map(role_and_text, newest)) == [("assistant", answer), ("user", ask)]
            if not holds_turn or newest[0].get("id") != ours["id"]:
                raise

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _negotiate(
        self, agent: Agent, request: Json, write: Callable[[str], None], deployment: str
    ) -> StreamedRun:
        """Run, giving up the cap or a member of the definition if it is refused by name."""
        capped = self._takes_cap
        while True:
            run = StreamedRun(_SERVICE, write)
            definition = self._agents.definition(agent, deployment)
            cap = {"max_output_tokens": self.settings.max_completion_tokens} if capped else {}
            reference = None
            try:
                reference = await asyncio.shield(self._agents.reference(agent, definition))
                await self._stream(run, {"agent_reference": reference, **request, **cap})
            except RejectedRequestError as rejection:
                if rejection.is_filtered:
                    run.finish = "prompt_filter"
                    return run
                unsupported = unsupported_members(rejection)
                if capped and not run.has_events and _refuses_cap(rejection):
                    capped = False
                elif unsupported and agent.is_operators and reference:
                    raise ConfigurationError(
                        "The model refuses the reasoning, temperature or top_p of the agent "
                        "AGENT_ID. Remove it from that agent in Foundry, or unset AGENT_ID."
                    ) from None
                elif unsupported & definition.keys():
                    self._agents.leave_out(unsupported, deployment)
                else:
                    raise
            else:
                self._takes_cap &= capped
                return run

    async def _stream(self, run: StreamedRun, body: Json) -> None:
        try:
            async with self._client.events("/openai/v1/responses", body | {"stream": True}) as sent:
                async for event in sent:
                    run.read(event)
            run.completion()
        except UpstreamError as error:
            if error.status == 404:
                self._agents.forget()
            if run.finish:
                return
            if run.text:
                raise UpstreamError(str(error)) from None  # Now nothing may repeat the run.
            raise


def _refuses_cap(rejection: RejectedRequestError) -> bool:
    error, message = rejection.error, str(rejection.error.get("message"))
    named = str(error.get("param") or message)
    return (
        error.get("code") == "invalid_payload"
        and "Not allowed when agent is specified" in message
        and ("max_output_tokens" in named or "max_tokens" in named)
    )
