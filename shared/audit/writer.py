"""The members that all of a request's events share, and the budgets that they draw on."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from opentelemetry.trace import SpanContext, get_current_span

from contracts.audit import EMISSION_FAILED, SCHEMA_VERSION, SERVICE_NAME, Event
from shared.audit.sanitiser import UnsafeEventError, sanitised
from shared.settings import Settings
from shared.version import __version__

# Of 64, one is kept for the request's terminal and one for the failure event.
_MAX_DETAILS = 62
_MAX_TOOL_CALLS = 16
_MAX_ENVIRONMENT = 64


@dataclass(frozen=True, slots=True)
class Moment:
    time: datetime
    span: SpanContext

    @classmethod
    def now(cls) -> Self:
        return cls(datetime.now(UTC), get_current_span().get_span_context())


def timestamp(time: datetime) -> str:
    return f"{time.replace(tzinfo=None).isoformat(timespec='microseconds')}Z"


class EventWriter:
    def __init__(self, settings: Settings, correlation_id: str) -> None:
        self.events: list[Event] = []
        self.omitted = dict.fromkeys(
            ("audit_events_omitted", "source_events_omitted", "tool_invocations_omitted"), 0
        )
        self._settings = settings
        self._correlation_id = correlation_id
        self._details = self._sources = self._tool_calls = 0
        self._failed = False
        self._times: set[datetime] = set()

    def take_room(self, events: int = 1) -> bool:
        return self._take(events, allowed=True)

    def take_room_for_source(self) -> bool:
        self._sources += 1
        limit = int(self._settings.audit.audit_source_event_limit)
        taken = self._take(1, allowed=self._sources <= limit)
        self.omitted["source_events_omitted"] += not taken
        return taken

    def take_room_for_tool(self) -> bool:
        """For both of its events, so that a pair is never split."""
        self._tool_calls += 1
        taken = self._take(2, allowed=self._tool_calls <= _MAX_TOOL_CALLS)
        self.omitted["tool_invocations_omitted"] += not taken
        return taken

    def write(
        self, at: Moment, kind: str, operation: str, reason: str, parent: str | None, fields: Event
    ) -> str:
        """Gives the event's id, even if it had to be discarded."""
        audit = self._settings.audit
        required = self._required(at, kind, operation, reason) | {
            "parent_event_id": parent,
            "service_version": __version__,
            "environment": self._settings.telemetry.environment[:_MAX_ENVIRONMENT],
            "capture_mode": "sensitive_allowlist" if audit.captured_fields else "metadata_only",
        }
        optional = {"hmac_key_id": audit.audit_hmac_key_id, **fields}
        try:
            self.events.append(
                sanitised(
                    required, optional, audit.captured_fields, audit.audit_additional_redacted_keys
                )
            )
        except UnsafeEventError as error:
            self.omitted["audit_events_omitted"] += 1
            self.fail(at, str(error))
        return str(required["event_id"])

    def fail(self, at: Moment, reason: str) -> None:
        """Say, once in a request, that the trail is not whole. Nothing in this can be unsafe."""
        if not self._failed:
            self._failed = True
            fixed: Event = {
                "parent_event_id": None,
                "service_version": "audit-fallback-v1",
                "environment": "unknown",
                "capture_mode": "metadata_only",
                "redaction_applied": True,
                "omitted_fields": [],
                "truncated_fields": [],
            }
            self.events.append(self._required(at, EMISSION_FAILED, "audit.emit", reason) | fixed)

    def _take(self, events: int, *, allowed: bool) -> bool:
        if allowed and self._details + events <= _MAX_DETAILS:
            self._details += events
            return True
        self.omitted["audit_events_omitted"] += events
        return False

    def _required(self, at: Moment, kind: str, operation: str, reason: str) -> Event:
        # Events of one instant stand a microsecond apart, so that sorting keeps their order.
        time = at.time
        while time in self._times:
            time += timedelta(microseconds=1)
        self._times.add(time)
        return {
            "schema_version": SCHEMA_VERSION,
            "event_id": f"evt_{secrets.token_hex(16)}",
            "event_type": kind,
            "event_time_utc": timestamp(time),
            "correlation_id": self._correlation_id,
            "trace_id": f"{at.span.trace_id:032x}",
            "span_id": f"{at.span.span_id:016x}",
            "service_name": SERVICE_NAME,
            "operation": operation,
            "status": kind.rpartition(".")[2],
            "reason_code": reason,
        }
