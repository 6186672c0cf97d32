"""Makes an event safe to keep: bounded, and free of secrets and of content not asked for."""

import json
import re
from collections.abc import Collection, Mapping
from itertools import islice
from typing import Any

from contracts.audit import (
    MAX_DURATION_MS,
    MAX_EVENT_BYTES,
    MAX_SENSITIVE_STRING,
    MAX_STRING,
    SENSITIVE_FIELDS,
    Event,
)
from shared.audit.redaction import REDACTED, holds_secret, names_secret, quotes_secret_key
from shared.errors import RagfnError
from shared.text import encodable

_MAX_ENTRIES, _MAX_ITEMS, _MAX_PATHS, _MAX_DEPTH, _MAX_VALUES = 64, 32, 32, 6, 256
# Far more than is kept, so a secret that lies across the cut is seen.
_MAX_SCANNED = 100_000
_TIMING = ("started_at_utc", "duration_ms")
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
# Nearly every value is one of these. Each kind of secret needs a character that they lack.
_IS_NAME_OR_TIME = re.compile(
    rf"[a-z0-9_.]{{0,{MAX_STRING}}}|[0-9TZ:.-]{{0,{MAX_STRING}}}"
).fullmatch

_ENCODERS = {
    sort_keys: json.JSONEncoder(
        ensure_ascii=False, allow_nan=False, separators=(",", ":"), sort_keys=sort_keys
    )
    for sort_keys in (False, True)
}


class UnsafeEventError(RagfnError):
    """The event must be discarded. The message is the `reason_code`."""


def compact(value: object, *, sort_keys: bool = False) -> str:
    try:
        return _ENCODERS[sort_keys].encode(value)
    except ValueError:
        raise UnsafeEventError("serialization_failure") from None


def sanitised(
    required: Event, optional: Event, captured: Collection[str], secret_keys: Collection[str] = ()
) -> Event:
    """`optional` names each sensitive field that the event could carry, even with no value."""
    if not 0 <= optional.get("duration_ms", 0) <= MAX_DURATION_MS:
        raise UnsafeEventError("redaction_failure")
    cleaner = _Cleaner(secret_keys)
    head = {name: cleaner.plain(value, name) for name, value in required.items()}
    rest = {}
    for name, value in optional.items():
        if name not in SENSITIVE_FIELDS:
            rest[name] = cleaner.plain(value, name)
        elif name in captured:
            rest[name] = cleaner.content(value, name)
        else:
            cleaner.omitted.append(name)
    rest = {name: value for name, value in rest.items() if value is not None}

    while len((text := compact(event := head | cleaner.notes() | rest)).encode()) > MAX_EVENT_BYTES:
        droppable = [name for name in rest if name not in _TIMING]
        if not droppable:
            raise UnsafeEventError("event_too_large")
        del rest[droppable[-1]]
        cleaner.omitted.append(droppable[-1])
    if holds_secret(text):
        raise UnsafeEventError("redaction_failure")
    return event


class _Cleaner:
    """Cleans the values of one event, and remembers what it did. `None` is left out."""

    def __init__(self, secret_keys: Collection[str]) -> None:
        self.omitted: list[str] = []
        self._truncated: list[str] = []
        self._redacted = False
        self._secret_keys = secret_keys
        self._visited = 0

    def notes(self) -> Event:
        return {
            "redaction_applied": self._redacted,
            "omitted_fields": _paths(self.omitted),
            "truncated_fields": _paths(self._truncated),
        }

    def plain(self, value: object, path: str) -> object:
        if not isinstance(value, str) or _IS_NAME_OR_TIME(value):
            return value
        return self._text(value, path, MAX_STRING)

    def content(self, value: object, path: str) -> str | None:
        cleaned = self._value(value, path, ())
        if cleaned is None or isinstance(cleaned, str):
            return cleaned
        text = compact(cleaned, sort_keys=True)
        # Values that are harmless apart can make a secret together.
        if holds_secret(compact(text[:_MAX_SCANNED])):
            return self._redact()
        return str(self._cut(text, path, MAX_SENSITIVE_STRING))

    def _value(self, value: object, path: str, parents: tuple[int, ...]) -> Any:
        self._visited += 1
        if self._visited <= _MAX_VALUES and len(parents) <= _MAX_DEPTH and id(value) not in parents:
            if value is None or isinstance(value, int | float):
                return value
            if isinstance(value, str):
                return self._text(value, path, MAX_SENSITIVE_STRING)
            if isinstance(value, Mapping):
                return self._object(value, path, (*parents, id(value)))
            if isinstance(value, list | tuple):
                items = enumerate(self._cut(value, path, _MAX_ITEMS))
                inner = (self._value(v, f"{path}[{i}]", (*parents, id(value))) for i, v in items)
                return [item for item in inner if item is not None]
        self.omitted.append(path)
        return None

    def _object(self, value: Mapping[object, object], path: str, parents: tuple[int, ...]) -> Event:
        if len(value) > _MAX_ENTRIES:
            self._truncated.append(path)
        cleaned = {}
        for key, item in islice(value.items(), _MAX_ENTRIES):
            if not isinstance(key, str):
                self.omitted.append(path)
            elif holds_secret(name := _printable(key)):
                self.omitted.append(f"{path}.{self._redact()}")
            elif len(name) > MAX_STRING:
                self.omitted.append(f"{path}.{name}")
                self._truncated.append(f"{path}.{name}")
            elif names_secret(name, self._secret_keys):
                cleaned[name] = self._redact()
            else:
                cleaned[name] = self._value(item, f"{path}.{name}", parents)
        return {name: item for name, item in cleaned.items() if item is not None}

    def _text(self, text: str, path: str, limit: int) -> str:
        text = _printable(text)
        # As JSON too: that is what the last scan reads, and a hit there costs the whole event.
        forms = (text, compact(text[:limit]))
        if any(map(holds_secret, forms)) or quotes_secret_key(text, self._secret_keys):
            return self._redact()
        return str(self._cut(text, path, limit))

    def _cut(self, value: Any, path: str, limit: int) -> Any:
        if len(value) > limit:
            self._truncated.append(path)
        return value[:limit]

    def _redact(self) -> str:
        self._redacted = True
        return REDACTED


def _printable(text: str) -> str:
    return encodable(_CONTROLS.sub("", text)[:_MAX_SCANNED])


def _paths(paths: list[str]) -> list[str]:
    return list(dict.fromkeys(path[:MAX_STRING] for path in paths))[:_MAX_PATHS]
