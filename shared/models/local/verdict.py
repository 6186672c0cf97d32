"""Whether the best statements answer a question, are only on its subject, or are neither."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from shared.documents.words import is_english, is_negated, key_words, terms
from shared.models.local import rows
from shared.models.local.loader import LoadedModels
from shared.models.local.ranking import Candidate
from shared.models.local.reading import Reading, readings
from shared.retrieval.follow_ups import is_question, split_query
from shared.retrieval.places import place_of

# The cross-encoder's logits.
_ON_SUBJECT = -10.0
_PLAUSIBLE = -5.0
_CONVINCING = -3.0
_FAR_BEHIND = 4.5
# The reader's margins over "no answer".
_READER_AGREES = -6.0
_READER_INCLINES = -3.0
_READER_IS_SURE = 4.0
# Cosines of the multilingual model.
SIMILAR = 0.3
_VERY_SIMILAR = 0.55
# Shares of the question's words.
_FEW_WORDS = 0.12
_SOME_WORDS = 0.25
_MOST_WORDS = 0.5
_NEARLY_ALL_WORDS = 0.8

_ALIKE_WORDS = 0.45
_MAX_COMPARED_WORDS = 40

_YES_OR_NO = re.compile(
    r"(?:^|[.,;!] )\W*(?:and |but |so )?(?:is|are|am|was|were|do|does|did|can|could|will|would"
    r"|may|must|should|has|have)(?:n['’]t)? (?![^.,;!]* or )[^.,;!]*$",
    re.IGNORECASE,
)
_WHO = re.compile(r"\bwho(?: is| are|['’]s) (?:the|our|my)\b|(?:['’]s|\bthe) name\b", re.IGNORECASE)
# After a name, as in "Charles I", that is no pronoun.
_PERSONAL = re.compile(r"(?:^|\b[a-z]\w*\W+|^\w+\W+)I\b|\b(?:i|[Mm]y|me|[Ww]e|[Oo]ur|[Yy]our?)\b")


@dataclass(frozen=True)
class Verdict:
    best: Candidate
    is_answer: bool
    answering: tuple[int, int] | None = None
    """Where the words that answer stand in the best statement."""
    is_sure: bool = False
    runner_up: Candidate | None = None
    """The reader's choice, where it was not followed."""


def verdict(
    query: str, candidates: Sequence[Candidate], models: LoadedModels | None
) -> Verdict | None:
    """`None` if nothing is even on the subject. It blocks."""
    if not candidates:
        return None
    best = candidates[0]
    if models and best.logit is not None:
        return _of_row(query, _by_models(query, candidates, models), candidates)
    by_words = _of_row(query, _by_words(query, candidates), candidates)
    if best.similarity is None:
        return by_words
    if best.similarity < SIMILAR and not by_words:
        return None
    return Verdict(best, best.similarity >= _VERY_SIMILAR or bool(by_words and by_words.is_answer))


def is_yes_or_no(query: str) -> bool:
    asked = split_query(query)[0]
    return bool(_YES_OR_NO.search(asked)) and not is_question(asked)


def _of_row(query: str, found: Verdict | None, candidates: Sequence[Candidate]) -> Verdict | None:
    """Neither shared words nor the models know that a row's cells belong together."""
    if not (found and rows.is_row(found.best)):
        return found
    question = " ".join(split_query(query))
    row = rows.picked_row(question, found.best, candidates)
    own = [each for each in candidates if each.source is row.source]
    lacks_name = any(_is_name(word, question) for word in _lacking(question, own))
    named = rows.asked_cell(question, row)
    is_read = row is found.best and found.answering in rows.open_cells(question, row)
    read = found.answering if is_read else None
    # The reader alone spoke for this row, and for another cell than the question names.
    is_disputed = named and read and named != read and row.share < _NEARLY_ALL_WORDS
    if (
        not found.is_answer
        or is_disputed
        or row.is_opposite
        or rows.lacks_asked_cell(question, row, candidates)
        or (lacks_name and rows.is_unpicked(question, row, candidates))
    ):
        return Verdict(row, is_answer=False, runner_up=found.runner_up)
    cell = named or (read if found.is_sure else None) or (0, len(row.excerpt.text))
    return Verdict(row, True, cell if row.logit is not None else None, row.share == 1)


def _by_words(query: str, candidates: Sequence[Candidate]) -> Verdict | None:
    best, asked = candidates[0], set(terms(split_query(query)[0]))
    held = set().union(
        *(
            each.matched | each.matched_by_heading
            for each in candidates
            if each.source is best.source
        )
    )
    if is_english(query):
        # One word in common is chance, unless it is most of the question.
        is_on_subject = best.passage_share > (_SOME_WORDS if len(held) > 1 else _MOST_WORDS)
    else:  # Compounds and endings hide many of the words that are there.
        is_on_subject = best.passage_share > _FEW_WORDS
    if not (is_on_subject and held & asked):
        return None
    return Verdict(best, best.share > _MOST_WORDS and not best.is_opposite, is_sure=best.share == 1)


def _by_models(query: str, candidates: Sequence[Candidate], models: LoadedModels) -> Verdict | None:
    question = " ".join(split_query(query)).strip()
    lacking = _lacking(question, candidates)
    lacks_name = any(_is_name(word, question) for word in lacking)
    top_logit = max(each.logit for each in candidates if each.logit is not None)
    if top_logit < (_PLAUSIBLE if lacks_name else _ON_SUBJECT):
        return None
    first = _most_specific(question, candidates, models) if is_yes_or_no(query) else candidates[0]
    candidates = [first, *(each for each in candidates if each is not first)]
    best, reading, runner_up = _heard(query, candidates, models)
    is_sure = reading is not None and reading.margin >= _READER_IS_SURE
    is_vouched_for = is_sure and _is_factual(query)
    if (
        not _convinces(query, first, reading)
        or best.is_opposite
        or lacks_name
        or (reading is not None and _only_repeats(query, reading))
        or (not is_vouched_for and _is_foreign_to(best, lacking, models))
    ):
        return Verdict(best, is_answer=False, runner_up=runner_up)
    if not (reading and reading.candidate is best) or is_yes_or_no(query):
        return Verdict(best, True, (0, len(best.excerpt.text)), runner_up=runner_up)
    return Verdict(best, True, _answering(reading), is_sure and best is first)


def _heard(
    query: str, candidates: Sequence[Candidate], models: LoadedModels
) -> tuple[Candidate, Reading | None, Candidate | None]:
    """The statement to lead with, the reading that speaks for it, and the reader's own choice.

    An answer that the reader finds in another passage counts only if it is the one quoted.
    """
    first, question = candidates[0], " ".join(split_query(query)).strip()
    if not models.reader:
        return first, None, None
    unread = readings(question, candidates, models.reader)
    own = next(unread)
    if is_yes_or_no(query):
        return first, own, None
    second = next(unread, own) if own.margin < _READER_IS_SURE else own
    surer = max(own, second, key=lambda each: each.margin)
    if _is_outranked(surer, first):
        return first, own, None
    # Where a table lacks the row or the column, a loose match in other text is no better.
    needed = _READER_IS_SURE if rows.has_cells(first) and surer is not own else _READER_AGREES
    if surer.margin >= needed and _may_lead(surer.candidate, first):
        return surer.candidate, surer, surer.candidate
    return first, own, surer.candidate


def _most_specific(
    question: str, candidates: Sequence[Candidate], models: LoadedModels
) -> Candidate:
    """The cross-encoder may prefer a general sentence to one that names the thing asked about."""
    first = candidates[0]
    lacking = _lacking(question, [first])
    rare = set(terms(" ".join(w for w in lacking if not models.cross_encoder.is_common(w))))
    naming = (
        each
        for each in candidates
        if each.matched & rare
        and each.logit is not None
        and each.score > first.score - _FAR_BEHIND
        and each.share >= first.share
        and _may_lead(each, first)
    )
    return next(naming, first)


def _is_factual(query: str) -> bool:
    """The reader knows only impersonal questions about facts, so it may decide no others."""
    asked = split_query(query)[0]
    return is_question(asked) and not _PERSONAL.search(asked)


def _is_outranked(reading: Reading, first: Candidate) -> bool:
    """The reader finds some "30 days" in any passage, so a far worse one needs it to be sure."""
    behind = first.score - reading.candidate.score
    is_elsewhere = reading.candidate.source is not first.source
    return is_elsewhere and behind > _FAR_BEHIND + max(reading.margin, 0)


def _convinces(query: str, first: Candidate, reading: Reading | None) -> bool:
    (asked, carried), logit = split_query(query), first.logit or 0
    if logit < _PLAUSIBLE:
        return False
    # Nor does it know lists and tables well.
    is_listed = first.excerpt.is_list and first.share >= _NEARLY_ALL_WORDS
    if reading and rows.has_cells(first) and not (is_listed or is_yes_or_no(query)):
        # A row's name alone convinces the cross-encoder, whichever column is asked for.
        return reading.margin >= _READER_INCLINES
    if reading and _is_factual(query) and not is_listed:
        return reading.margin >= _READER_AGREES
    # The carried words alone can convince the cross-encoder.
    is_met = not carried or bool(first.matched.intersection(terms(asked)))
    return (logit >= _CONVINCING and is_met) or (
        reading is not None and reading.margin >= _READER_INCLINES
    )


def _only_repeats(query: str, reading: Reading) -> bool:
    """Asked who holds a post, the reader points at the post's name if the holder's is not there."""
    asked = split_query(query)[0]
    is_item = reading.candidate.excerpt.is_list and not rows.has_cells(reading.candidate)
    if not _WHO.search(asked) or " or " in asked or is_item:
        return False
    said = key_words(reading.candidate.excerpt.text[slice(*reading.span)])
    new = [word for word in said if not set(terms(asked)).issuperset(terms(word))]
    initials = "".join(word[0] for word in new).casefold()
    return not new or (len(new) > 1 and initials in map(str.casefold, key_words(asked)))


def _may_lead(candidate: Candidate, best: Candidate) -> bool:
    """The reader sees neither headings nor file names, which the ranking has weighed."""
    return (
        not (best.excerpt.is_list and candidate.share < best.share)
        and candidate.is_opposite <= best.is_opposite
        and candidate.is_replaced <= best.is_replaced
        and best.matched_by_heading <= candidate.matched | candidate.matched_by_heading
    )


def _answering(reading: Reading) -> tuple[int, int]:
    """Bold words that leave out their sentence's "not" would say the opposite."""
    text, (start, end) = reading.candidate.excerpt.text, reading.span
    clause = re.split(r"[,;] ", text[:start])[-1] + re.split(r"[,;] ", text[start:])[0]
    is_plain_item = reading.candidate.excerpt.is_list and ": " not in text
    if is_plain_item or is_negated(clause) > is_negated(text[start:end]):
        return 0, len(text)
    return start, end


def _lacking(question: str, candidates: Sequence[Candidate]) -> list[str]:
    """The words of the question that none of the sources holds."""
    held = set().union(*(each.matched | each.matched_by_heading for each in candidates))
    return [word for word in key_words(question) if not held.intersection(terms(word))]


def _is_name(word: str, question: str) -> bool:
    return word.istitle() and not question.istitle() and f" {word}" in question.rpartition(". ")[2]


def _is_foreign_to(best: Candidate, lacking: Sequence[str], models: LoadedModels) -> bool:
    """Whether an uncommon one of these words is like no other word of the statement.

    Both models overlook that: to them, "tuition reimbursement" is much like any reimbursement.
    """
    if not (rare := [word for word in lacking if not models.cross_encoder.is_common(word)]):
        return False
    asked = best.matched | best.matched_by_heading
    said = dict.fromkeys(key_words(f"{best.excerpt.with_lead} {place_of(best.source)}".lower()))
    others = [word for word in said if not asked.intersection(terms(word))][:_MAX_COMPARED_WORDS]
    vectors = [models.embedder.embed(word) for word in others]
    return any(
        all(float(vector @ each) < _ALIKE_WORDS for each in vectors)
        for vector in map(models.embedder.embed, rare[:_MAX_COMPARED_WORDS])
    )
