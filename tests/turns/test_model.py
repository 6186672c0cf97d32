"""Seeded histories, compared with a plain model: a list of turns, counted the obvious way."""

import asyncio
import math
import random
import time
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest

from contracts.reports import Report
from shared.dashboard.window import day_name
from shared.reports.port import DAY
from shared.reports.rollup import MOST_USERS, Rollup, count_distinct, distinct_users, record_of
from shared.reports.sqlite_rollups import SqliteRollups
from tests.chat.visitor import Visitor
from tests.support.model_server import Refuse, finish
from tests.support.running import bearer, eventually
from tests.turns.steps import API, all_turns, get, id_of

STARS = {1: "down", 2: "down", 3: "neutral", 4: "up", 5: "up"}


@dataclass
class Turn:
    id: str
    user: str | None
    conversation: str | None
    outcome: str = "completed"
    unanswered: bool = False
    opening: bool = False
    rating: str | None = None
    question: str | None = None
    question_id: str | None = None
    at: int = 0
    wait: int | None = None
    tokens: int = 0
    unsupported: int = 0


FILTERS = [
    ({}, lambda turn: True),
    ({"outcome": "failed"}, lambda turn: turn.outcome == "failed"),
    ({"rating": "down"}, lambda turn: turn.rating == "down"),
    ({"rating": "rated", "unanswered": True}, lambda turn: turn.rating and turn.unanswered),
    ({"opening": True}, lambda turn: turn.opening),
]


async def compare(app, turns, token=None, filters=FILTERS, **window):
    summary = await get(app, "summary", token, **window)
    assert summary["is_complete"]
    assert (summary["turns"], summary["conversations"], summary["unanswered"]) == (
        len(turns),
        sum(turn.opening for turn in turns),
        sum(turn.unanswered for turn in turns),
    )
    assert summary["users"] == len({turn.user for turn in turns} - {None})
    assert Counter(summary["outcomes"]) == Counter(turn.outcome for turn in turns)
    assert Counter(summary["ratings"]) == Counter(turn.rating for turn in turns if turn.rating)
    for query, holds in filters:
        rows = await all_turns(app, token, limit=17, **window, **query)
        assert [row["at"] for row in rows] == sorted((row["at"] for row in rows), reverse=True)
        assert sorted((row["id"], row["rating"], row["question"]) for row in rows) == sorted(
            (turn.id, turn.rating, turn.question) for turn in turns if holds(turn)
        ), query
    return summary


async def test_whatever_users_do(world, entra, storage):
    app, choose, turns = await world.start(), random.Random(19), []
    tokens = {user: entra.user_token(user) for user in ("ann", "bob", "cy")}
    admin = entra.user_token("boss", roles=["Admin"])

    async def ask(step):
        user = choose.choice(list(tokens))
        known = sorted({turn.conversation for turn in turns if turn.user == user and turn.question})
        conversation = choose.choice([None, *known, *known])
        kind = choose.choice(["answered", "answered", "unanswered", "failed"])
        scripts = {"unanswered": [["No idea.", finish()]], "failed": [Refuse(400)]}
        world.model.answers += scripts.get(kind, [])
        question, question_id = f"Question {step}?", choose.choice([None, f"q{step}", "reused"])
        answer = await app.ask(question, conversation, token=tokens[user], question_id=question_id)
        outcome = "failed" if kind == "failed" else "completed"
        turn = Turn(id_of(answer), user, answer.id, outcome, kind == "unanswered", not conversation)
        turn.question, turn.question_id = question, question_id or turn.id
        turns.append(turn)

    async def rate(step, turn):
        token, path = tokens[turn.user], f"/panel/conversations/{turn.conversation}"
        own = [each for each in turns if each.conversation == turn.conversation]
        turn = [each for each in own if each.question_id == turn.question_id][-1]
        named = {"token": token, "question_id": turn.question_id}
        match choose.choice(["thumb", "stars", "latest", "chat", "comment", "unknown"]):
            case "thumb":
                turn.rating = choose.choice(["up", "down"])
                reply = await app.rate(turn.conversation, is_positive=turn.rating == "up", **named)
            case "stars":
                turn.rating = STARS[stars := choose.randint(1, 5)]
                reply = await app.rate(turn.conversation, stars_rating=stars, **named)
            case "latest":
                own[-1].rating = "down"
                reply = await app.rate(turn.conversation, token=token, is_positive=False)
            case "chat":
                turn.rating = {1: "up", -1: "down", 0: None}[thumb := choose.randint(-1, 1)]
                body = {"feedback_id": f"f{step}", "message_ref": turn.question_id, "rating": thumb}
                reply = await Visitor(app, token).call("POST", f"{path}/feedback", json=body)
            case "comment":
                reply = await app.rate(turn.conversation, feedback_text="Hm", **named)
            case "unknown":
                named["question_id"] = "never asked"
                reply = await app.rate(turn.conversation, is_positive=False, **named)
        assert reply.status_code == 200, reply.text

    for step in range(45):
        stored = [turn for turn in turns if turn.question]
        action = choose.choices(["ask", "rate", "rename", "delete"], [9, 12, 1, 1])[0]
        if action == "ask" or not stored:
            await ask(step)
            continue
        turn = choose.choice(stored)
        path, headers = f"/conversations/{turn.conversation}", bearer(tokens[turn.user])
        if action == "rate":
            await rate(step, turn)
        elif action == "rename":
            await app.patch(path, json={"name": "Renamed"}, headers=headers)
        else:
            await app.delete(path, headers=headers)
            for each in stored:
                each.question = None if each.conversation == turn.conversation else each.question
    hosted = await app.post("/responses", json={"input": "Hosted?"})
    turns.append(Turn(hosted.headers["x-correlation-id"], "anonymous", None))
    assert {turn.rating for turn in turns} == {"up", "neutral", "down", None}
    await compare(app, turns, admin)

    assert (await app.delete(f"{API}/users/ann", headers=bearer(admin))).status_code == 200
    for turn in (turn for turn in turns if turn.user == "ann"):
        turn.user = turn.question = None
    summary = await compare(app, turns, admin, FILTERS[:1])
    panel = (await app.get("/api/panel/overview", headers=bearer(admin))).json()["feedback"]
    assert (panel["up"], panel["down"]) == (summary["ratings"]["up"], summary["ratings"]["down"])


async def test_first_questions_that_are_sent_together_begin_one_conversation(world, storage):
    apps, all_have_begun = [await world.start(on_loopback=True) for _ in range(2)], asyncio.Event()
    for _ in range(4):
        world.model.say(all_have_begun, "Yes.")
    asking = asyncio.gather(*(app.ask("Is it paid?", "ticket-7") for app in apps * 2))

    async def are_all_stored():
        return len((await apps[0].stored("ticket-7") or {}).get("questions", [])) == 4

    await eventually(are_all_stored)
    all_have_begun.set()
    await asking
    await apps[0].post("/responses", json={"input": "Hosted?"})
    await apps[1].application.tasks.drain(30)
    summary = await get(apps[0], "summary")
    assert (summary["turns"], summary["conversations"], summary["users"]) == (5, 1, 1)


async def test_whatever_order_two_instances_write_in(world, storage):
    choose, today = random.Random(7), int(time.time()) // DAY
    apps = [await world.start(on_loopback=True, consume=False) for _ in range(2)]
    stores = [await (await app.application.services()).reports() for app in apps]
    turns, reports = [], []
    for number in range(45):
        # Many end just after midnight, so that their ratings name the day before.
        at = (today - choose.randint(1, 4)) * DAY + choose.choice([5, choose.randrange(DAY)])
        user, outcome = f"user{choose.randrange(9)}", choose.choice(["completed", "failed"])
        turn = Turn(f"req_{number}", user, f"c{number}", outcome, *choose.choices([0, 1], k=2))
        turn.at, turn.tokens, turn.unsupported = at, choose.randrange(999), choose.randrange(3)
        turn.wait = choose.randrange(10, 99) * choose.choice([10, 100])
        ids = {"principal_id": user, "conversation_id": turn.conversation}
        turns.append(turn)
        reports.append(
            Report(
                id=turn.id,
                at=at,
                **ids,
                outcome=outcome,
                without_source=turn.unanswered,
                opens_conversation=turn.opening,
                first_token_ms=turn.wait + 0.4,
                input_tokens=turn.tokens,
                unsupported=turn.unsupported,
            )
        )
        for given in range(choose.choice([0, 0, 1, 3])):
            turn.rating = choose.choice(["up", "neutral", "down", None])
            reports.append(
                Report(
                    id=f"rating_{number}",
                    at=today * DAY,
                    **ids,
                    turn_id=turn.id,
                    turn_at=at - 20,
                    sort_key=today * DAY * 10**6 + given,
                    is_positive={"up": True, "down": False}.get(turn.rating),
                    is_neutral=turn.rating == "neutral",
                )
            )
    writes = reports + choose.sample(reports, 20)
    choose.shuffle(writes)
    for at in range(0, len(writes), 16):
        await asyncio.gather(*(choose.choice(stores).upsert(r) for r in writes[at : at + 16]))
    _, raw = await stores[0].between(today * DAY, today * DAY + 1)
    assert sum(r.is_positive is False for r in raw) == sum(t.rating == "down" for t in turns)

    filters = [
        *FILTERS[2:4],
        ({"support": "unsupported"}, lambda turn: turn.unsupported),
        ({"least_wait_ms": 900}, lambda turn: turn.wait >= 900),
    ]
    summary = await compare(apps[0], turns, filters=filters)
    waits = sorted(turn.wait for turn in turns)
    for percent in (50, 95):
        assert summary[f"first_token_p{percent}_ms"] == waits[math.ceil(45 * percent / 100) - 1]
    assert summary["verdicts"]["unsupported"] == sum(turn.unsupported for turn in turns)
    for day in summary["days"]:
        own = [turn for turn in turns if day_name(turn.at // DAY) == day["date"]]
        assert (day["turns"], day["input_tokens"]) == (len(own), sum(t.tokens for t in own))

    await stores[0].disown("user1")
    await stores[1].disown(turns[0].user, turns[0].conversation)
    await stores[1].rollups.add(
        r for r in reports if r.principal_id == "user1"
    )  # A late back-fill.
    await stores[0].forget(datetime.fromtimestamp((today - 3) * DAY, UTC))
    for turn in (turns[0], *(turn for turn in turns if turn.user == "user1")):
        turn.user = None
    await compare(apps[1], [t for t in turns if t.at // DAY >= today - 3], filters=FILTERS[:1])


def test_a_roll_up_that_was_read_before_its_record_was_written_raises_nothing():
    """Table Storage reads the two one after the other, and another instance may write between."""
    turn = record_of(
        Report(id="t", at=0, conversation_id="c", outcome="completed", first_token_ms=500)
    )
    rated = turn.model_copy(update={"rating": "up", "rating_key": 1})
    assert Rollup().absorb({"t": turn}, [rated]) == [rated]


@pytest.mark.parametrize("count", [count_distinct, SqliteRollups(None).count_distinct])
def test_a_day_with_very_many_users_keeps_a_sample_of_them(count):
    def day_of(users):
        rollup, ids = Rollup(), {"at": 0, "conversation_id": "c", "outcome": "completed"}
        rollup.absorb({}, (record_of(Report(id=f"{n}", principal_id=f"{n}", **ids)) for n in users))
        return rollup

    few, many = day_of(range(MOST_USERS)), day_of(range(1000, 10_000))
    assert distinct_users([], count) == distinct_users([Rollup()], count) == (0, False)
    assert distinct_users([few, few], count) == (MOST_USERS, False)
    users, is_estimated = distinct_users([few, many], count)
    assert (is_estimated, abs(users - 10_000) < 500) == (True, True)
    assert len(many.model_dump_json()) <= len(few.model_dump_json())
