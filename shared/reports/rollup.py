"""One UTC day's turns, added up. Its size is bounded, however many turns the day had."""

import base64
import hashlib
import json
import math
import zlib
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, TypeAdapter

from contracts.reports import VERDICT_COLUMNS, Rating, Report, TurnRecord
from shared.identity.claims import ANONYMOUS
from shared.reports.port import NOBODYS

REPORTED, RATED, UNANSWERED, OPENING, CHECKED = "turn", "rated", "unanswered", "opening", "checked"
"""Tags of a turn. Its outcome and its rating are tags too, as are `partial` and `unsupported`."""
MOST_USERS = 4000
"""A day with more keeps a sample of them, which bounds its size."""
Hashes: TypeAlias = "array[int]"

_SUMMED = ("input_tokens", "output_tokens", *VERDICT_COLUMNS)
_HASH_BITS = 32
_BASE64 = TypeAdapter(bytes, config=ConfigDict(val_json_bytes="base64", defer_build=True))
"""It decodes four times as fast as the standard library."""
_WAITS: list[int] = [
    *range(100),
    *(digits * 10**zeros for zeros in range(1, 5) for digits in range(10, 100)),
]
"""In milliseconds, with two significant digits."""


@dataclass(frozen=True)
class Selection:
    """The turns that have all these tags, or those that were slow to begin their answer."""

    tags: frozenset[str] = frozenset([REPORTED])
    least_wait_ms: int | None = None
    """A roll-up cannot count this together with the tags, so it replaces them."""

    @classmethod
    def of(cls, *tags: str) -> Self:
        return cls(frozenset(tags))


class Rollup(BaseModel, defer_build=True):
    """What grows with the variety of a day's turns stays packed until it is needed."""

    version: Literal[1] = 1
    sums: dict[str, int] = {}
    tags: dict[str, int] = {}
    """How many turns have each tag."""
    combinations: str = "{}"
    """The same for each whole set of tags, as JSON."""
    waits: str = ""
    """Packed: how many turns had their first token after each of the `_WAITS`."""
    users: str = ""
    user_turns: str = ""
    """Packed: the users' hashes in order, and how many turns each of them had."""
    halvings: int = 0
    """How often the users were too many, and those in the upper half of the hashes were dropped."""

    def absorb(
        self, present: Mapping[str, TurnRecord], arriving: Iterable[TurnRecord]
    ) -> list[TurnRecord]:
        """Count what the arriving records change. Gives the records to store with the roll-up."""
        latest = dict(present)
        for record in arriving:
            latest[record.report.id] = merged(latest.get(record.report.id, record), record)
        changed = [record for key, record in latest.items() if record != present.get(key)]
        replaced = (present[each.report.id] for each in changed if each.report.id in present)
        self._count([*((each, -1) for each in replaced), *((each, 1) for each in changed)])
        return changed

    def count(self, selection: Selection) -> int:
        if (least := selection.least_wait_ms) is not None:
            return sum(_unpacked(self.waits)[bisect_left(_WAITS, least) :])
        if len(selection.tags) == 1:
            return self.tags.get(min(selection.tags), 0)
        combinations: dict[str, int] = json.loads(self.combinations)
        return sum(n for tags, n in combinations.items() if selection.tags.issubset(tags.split()))

    def _count(self, signed: list[tuple[TurnRecord, int]]) -> None:
        combinations, users = json.loads(self.combinations), Counter[int]()
        waits = _unpacked(self.waits) or array("I", [0] * len(_WAITS))
        for record, sign in signed:
            report, tags = record.report, tags_of(record)
            _add(combinations, " ".join(tags), sign)
            for tag in tags:
                _add(self.tags, tag, sign)
            for name in _SUMMED:
                _add(self.sums, name, sign * getattr(report, name))
            if (wait := wait_of(report)) is not None:
                # A record may be newer than this copy of the roll-up, which is then never stored.
                at = bisect_left(_WAITS, wait)
                waits[at] = max(waits[at] + sign, 0)
            if report.outcome and not _is_erased(report):
                users[_hash_of(report.principal_id or ANONYMOUS)] += sign
        self.combinations, self.waits = json.dumps(combinations), _packed(waits)
        self._count_users(users)

    def _count_users(self, changes: Counter[int]) -> None:
        users, turns = list(_unpacked(self.users)), list(_unpacked(self.user_turns))
        for user, change in changes.items():
            at = bisect_left(users, user)
            end = at + (users[at : at + 1] == [user])
            count = sum(turns[at:end]) + change
            users[at:end], turns[at:end] = ([user], [count]) if count > 0 else ([], [])
        while (kept := _sample_size(users, self.halvings)) > MOST_USERS:
            self.halvings += 1
        self.users, self.user_turns = _packed(users[:kept]), _packed(turns[:kept])


def total(rollups: Collection[Rollup]) -> Rollup:
    """Without the combinations of tags, and without the users, who do not add up."""
    waits = zip(*(_unpacked(rollup.waits) for rollup in rollups), strict=True)
    whole = Rollup(waits=_packed(map(sum, waits)))
    for rollup in rollups:
        _add_all(whole.tags, rollup.tags)
        _add_all(whole.sums, rollup.sums)
    return whole


def count_distinct(hashes: Iterable[Hashes]) -> int:
    return len(set[int]().union(*hashes))


def distinct_users(
    rollups: Collection[Rollup], count: Callable[[Iterable[Hashes]], int] = count_distinct
) -> tuple[int, bool]:
    """How many, and whether that is an estimate from a sample."""
    halvings = max((rollup.halvings for rollup in rollups), default=0)
    days = (_unpacked(rollup.users) for rollup in rollups)
    return count(day[: _sample_size(day, halvings)] for day in days) << halvings, halvings > 0


def wait_percentile(rollup: Rollup, percent: int) -> int | None:
    so_far = list(accumulate(_unpacked(rollup.waits)))
    if not any(so_far):
        return None
    return _WAITS[bisect_left(so_far, math.ceil(so_far[-1] * percent / 100))]


def record_of(report: Report) -> TurnRecord | None:
    """`None` for a rating that does not say which turn it rates."""
    if report.outcome:
        return TurnRecord(report=report)
    if report.turn_id is None or report.turn_at is None:
        return None
    owner = report.model_dump(include={"principal_id", "conversation_id"})
    turn = Report(id=report.turn_id, at=report.turn_at, **owner)
    rating: Rating | None = "neutral" if report.is_neutral else None
    if report.is_positive is not None:
        rating = "up" if report.is_positive else "down"
    return TurnRecord(report=turn, rating=rating, rating_key=report.sort_key)


def merged(old: TurnRecord, new: TurnRecord) -> TurnRecord:
    """The same in any order and with any repeats. Ids that were erased never come back."""
    report = new.report if new.report.outcome else old.report
    if report.opens_conversation is None:
        report = report.model_copy(update={"opens_conversation": old.report.opens_conversation})
    if _is_erased(old.report) or _is_erased(new.report):
        report = report.model_copy(update=NOBODYS)
    rated = max(old, new, key=lambda each: (each.rating_key, each.rating or ""))
    is_passed_on = (old.is_passed_on or new.is_passed_on) and not report.outcome
    return rated.model_copy(update={"report": report, "is_passed_on": is_passed_on})


def disowned(record: TurnRecord) -> TurnRecord:
    return record.model_copy(update={"report": record.report.model_copy(update=NOBODYS)})


def tags_of(record: TurnRecord) -> list[str]:
    report = record.report
    tags = {
        REPORTED: report.outcome,
        str(report.outcome): report.outcome,
        RATED: record.rating,
        str(record.rating): record.rating,
        UNANSWERED: report.without_source or report.no_clear_answer,
        OPENING: report.opens_conversation,
        CHECKED: report.supported or report.partial or report.unsupported,
        "partial": report.partial,
        "unsupported": report.unsupported,
    }
    return [tag for tag, applies in tags.items() if applies and not record.is_passed_on]


def wait_of(report: Report) -> int | None:
    wait = report.first_token_ms
    return None if wait is None else min(round(float(f"{wait:.2g}")), _WAITS[-1])


def _is_erased(report: Report) -> bool:
    """A hosted turn without a user has no principal either, but it has a conversation id."""
    return not (report.principal_id or report.conversation_id)


def _add(counts: dict[str, int], key: str, amount: int) -> None:
    counts[key] = counts.get(key, 0) + amount
    if not counts[key]:
        del counts[key]


def _add_all(counts: dict[str, int], more: Mapping[str, int]) -> None:
    for key, amount in more.items():
        counts[key] = counts.get(key, 0) + amount


def _hash_of(principal_id: str) -> int:
    """Everyone who did not sign in counts as one."""
    user = ANONYMOUS if principal_id.partition("-")[0] == ANONYMOUS else principal_id
    return int.from_bytes(hashlib.sha256(user.encode()).digest()[: _HASH_BITS // 8])


def _sample_size(ordered: Sequence[int], halvings: int) -> int:
    return bisect_left(ordered, 1 << _HASH_BITS - halvings)


def _packed(numbers: Iterable[int]) -> str:
    """As 32 bits each. Every machine that the app runs on is little-endian."""
    return base64.b64encode(zlib.compress(array("I", numbers), level=1)).decode()


def _unpacked(text: str) -> "array[int]":
    return array("I", zlib.decompress(_BASE64.validate_python(text)) if text else b"")
