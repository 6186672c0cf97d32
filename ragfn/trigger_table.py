"""Writes `blueprints/deferred.py`, so that a start can register triggers without their code."""

from importlib import import_module

import azure.functions as func

_BLUEPRINTS = (
    *("chat", "conversations", "dashboard", "documents", "ingestion"),
    *("invocations", "responses", "retention", "retrieve"),
)
_OPTIONS = func.HttpMethod.OPTIONS
_MODULE = '''"""For `on_demand.py`. Made by `python -m ragfn.generate`: do not edit."""

# fmt: off
# ruff: noqa: E501
ROUTES = (
{routes})
TIMERS = (
{timers})
'''


def trigger_table() -> str:
    app = func.FunctionApp()
    for name in _BLUEPRINTS:
        app.register_functions(import_module(f"blueprints.{name}").blueprint)
    routes, timers = [], []
    for function in app.get_functions():
        handler, trigger = function.get_user_function(), function.get_trigger()
        name = f"{handler.__module__.removeprefix('blueprints.')}.{handler.__name__}"
        match trigger and trigger.get_dict_repr():
            case {"methods": [method, *preflight], "route": path} if preflight in ([], [_OPTIONS]):
                routes.append(f'    ("{name}", "{method}", "{path}", {bool(preflight)}),\n')
            case {"schedule": schedule}:
                timers.append(f'    ("{name}", "{schedule}"),\n')
            case _:
                raise TypeError(
                    f"{name} must be a timer, or a route with one method and its preflight."
                )
    return _MODULE.format(routes="".join(sorted(routes)), timers="".join(sorted(timers)))
