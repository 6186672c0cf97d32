"""Has the reader, which knows only prose, look for the answer in the best passages."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shared.models.local import rows
from shared.models.local.ranking import Candidate
from shared.retrieval.places import nearest_headings
from shared.retrieval.port import Source

if TYPE_CHECKING:
    from shared.models.local.span_reader import SpanReader

_READ_BEFORE_CHARS = 1000


@dataclass(frozen=True)
class Reading:
    candidate: Candidate
    span: tuple[int, int]
    margin: float


def readings(
    question: str, candidates: Sequence[Candidate], reader: "SpanReader"
) -> Iterator[Reading]:
    """The likeliest span of each passage's prose and of its rows, the best first. It blocks."""
    parts: dict[tuple[Source, bool], list[Candidate]] = defaultdict(list)
    for each in candidates:
        parts[each.source, rows.has_cells(each)].append(each)
    for (_, is_table), part in parts.items():
        if is_table:
            yield _read_row(question, part, reader)
        else:
            in_order = sorted(part, key=lambda each: each.position)
            yield _read_around(question, part[0], in_order, reader)


def _read_row(question: str, table: Sequence[Candidate], reader: "SpanReader") -> Reading:
    """Only the row that the question picks, because the reader takes a value from any row."""
    row = rows.picked_row(question, table[0], table)
    whole = (0, len(row.excerpt.text))
    if rows.is_unpicked(question, row, table):
        return Reading(row, whole, -math.inf)
    text, values = rows.as_sentences(question, row)
    span = reader.read(question, text)
    found = text[span.start : span.end].strip(" .")
    for (start, end), cell in values.items():
        if start < span.end and span.start < end and found in text[start:end]:
            return Reading(row, cell, span.margin)
    return Reading(row, whole, span.margin)


def _read_around(
    question: str, centre: Candidate, passage: Sequence[Candidate], reader: "SpanReader"
) -> Reading:
    text, starts = "", {}
    for each, before, after in _framed(passage):
        starts[each] = len(text + before)
        text += before + each.excerpt.text.strip() + after
    skipped = max(starts[centre] - _READ_BEFORE_CHARS, 0)
    heading = "".join(f"{each}: " for each in nearest_headings(centre.source.section)[-1:])
    span = reader.read(question, heading + text[skipped:].rstrip())
    start, end = (at + skipped - len(heading) for at in (span.start, span.end))
    for each, at in starts.items():
        if max(at, skipped) < end and start + 1 < at + len(each.excerpt.text.strip()):
            return Reading(each, (max(start - at, 0), end - at), span.margin)
    return Reading(centre, (0, len(centre.excerpt.text)), span.margin)  # It chose a lead-in.


def _framed(passage: Sequence[Candidate]) -> Iterator[tuple[Candidate, str, str]]:
    """With each lead-in once, and a full stop where only a line's end parted two statements."""
    lead = ""
    for each, following in zip(passage, [*passage[1:], None], strict=True):
        said = each.excerpt
        ends_line = said.is_list or not following or following.excerpt.paragraph != said.paragraph
        stop = "." * (ends_line and said.text.strip()[-1:].isalnum())
        yield each, f"{said.lead} ".lstrip() * (said.lead != lead), f"{stop} "
        lead = said.lead
