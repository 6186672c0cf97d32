"""Triggers whose modules are imported by their first call, so that a cold start skips them."""

from typing import Any

import azure.functions as func
from azurefunctions.extensions.http.fastapi import Request, Response

from blueprints.deferred import ROUTES, TIMERS
from blueprints.http import route
from shared.application import current_application

blueprint = func.Blueprint()


async def _loaded(handler: str) -> Any:
    """`handler` is a module of this package, a dot, and the function's name."""
    module, _, name = handler.rpartition(".")
    return getattr(await current_application().imported(f"blueprints.{module}"), name)


def _add(method: str, path: str, handler: str, *, cors: bool = False, suffix: str = "") -> None:
    async def deferred(req: Request) -> Response:
        response: Response = await (await _loaded(handler))(req)
        return response

    deferred.__name__ = handler.rpartition(".")[2] + suffix
    route(blueprint, method, path, with_preflight=cors)(deferred)


def _add_timer(schedule: str, handler: str) -> None:
    async def deferred(timer: func.TimerRequest) -> None:
        await (await _loaded(handler))(timer)

    deferred.__name__ = handler.rpartition(".")[2]
    blueprint.timer_trigger("timer", schedule)(deferred)


for _handler, _schedule in TIMERS:
    _add_timer(_schedule, _handler)
for _handler, _method, _path, _cors in ROUTES:
    _add(_method, _path, _handler, cors=_cors)

_add("POST", "v1/responses", "openai_routes.create_response_v1", cors=True)
_add("POST", "v1/chat/completions", "openai_routes.create_chat_completion", cors=True, suffix="_v1")
_add("POST", "chat/completions", "openai_routes.create_chat_completion", cors=True)
_add("GET", "v1/models", "openai_routes.list_models", cors=True, suffix="_v1")
_add("GET", "models", "openai_routes.list_models", cors=True)

_add("POST", "mcp", "mcp.mcp_message", cors=True)
_add("GET", "mcp", "mcp.mcp_stream")  # Only one function of a path may answer its preflights.
_add("GET", ".well-known/oauth-protected-resource/{*path}", "mcp.mcp_sign_in_metadata", cors=True)

_add("GET", "api/panel/status", "panel.panel_status")
_add("GET", "api/panel/overview", "panel.panel_overview")
_add("GET", "api/panel/feedback", "panel.panel_list_feedback")
_add("POST", "api/panel/feedback", "panel.panel_add_review")
_add("GET", "api/panel/conversations/{conversation_id}/history", "panel.panel_history")
_add("GET", "panel/overview/metrics", "panel.operator_metrics")
_add("GET", "panel/corpus-curation/queue", "panel.operator_queue")
_add("POST", "panel/corpus-curation/{item_id}/decision", "panel.operator_decide")

_add("GET", "api/openapi.json", "api_reference.api_document")
_add("GET", "api/docs", "api_reference.api_page")
