"""Which row of a table a question picks, and which of its cells it asks for."""

import re
from collections.abc import Sequence

from shared.documents.words import key_terms, terms
from shared.models.local.ranking import Candidate

_CELL = re.compile(r"(?:^|(?<=; ))([^;:]+): ([^;]+)")

Extent = tuple[int, int]


def is_row(candidate: Candidate) -> bool:
    return candidate.excerpt.is_list and "; " in candidate.excerpt.text


def has_cells(candidate: Candidate) -> bool:
    """Every value has its column's name, except perhaps the first, which then names the row."""
    return is_row(candidate) and all(map(_CELL.match, candidate.excerpt.text.split("; ")[1:]))


def as_sentences(question: str, row: Candidate) -> tuple[str, dict[Extent, Extent]]:
    """Such as "The capacity of Cosmos is 14.", and where each value stands there and in the row."""
    cells, asked = list(_CELL.finditer(row.excerpt.text)), set(key_terms(question))
    names = [row.excerpt.text[: cells[0].start()].strip("; "), *(cell[2] for cell in cells)]
    subject = max(filter(None, names), key=lambda name: _named_share(name, asked))
    text, values = row.excerpt.lead, {}
    for cell in cells:
        owner = "" if cell[2] == subject else f" of {subject}"
        text = f"{text} The {cell[1].lower()}{owner} is ".lstrip()
        values[len(text), len(text + cell[2])] = cell.span(2)
        text += f"{cell[2]}."
    return text, values


def picked_row(question: str, best: Candidate, candidates: Sequence[Candidate]) -> Candidate:
    """A row with an empty cell lacks that column's name, so the models prefer its neighbour."""
    picking = _picking(question, _table(best, candidates))
    better = [row for row in picking if picking[row] > picking[best]]
    return max(better, key=lambda row: len(picking[row]), default=best)


def is_unpicked(question: str, row: Candidate, candidates: Sequence[Candidate]) -> bool:
    """The question names no value that sets it apart, so another row would do as well."""
    picking = _picking(question, _table(row, candidates))
    return any(picking[other] >= picking[row] for other in picking if other is not row)


def lacks_asked_cell(question: str, row: Candidate, candidates: Sequence[Candidate]) -> bool:
    """The question names a column that only other rows have filled in."""
    asked, own = set(key_terms(question)) - _values(row), _columns(row)
    unmet = asked.difference(*own, row.matched_by_heading)
    best_own = max((len(asked & column) for column in own), default=0)
    return any(
        column & unmet and len(asked & column) >= best_own
        for other in _table(row, candidates)
        for column in _columns(other)
    )


def open_cells(question: str, row: Candidate) -> dict[Extent, str]:
    """Each value's column. A value that the question holds picked the row, and is no answer."""
    asked, cells = set(key_terms(question)), _CELL.finditer(row.excerpt.text)
    return {cell.span(2): cell[1] for cell in cells if not asked.issuperset(terms(cell[2]))}


def asked_cell(question: str, row: Candidate) -> Extent | None:
    """The value whose column the question names best."""
    cells, asked = open_cells(question, row), set(key_terms(question)) - _values(row)
    named = [len(asked.intersection(terms(column))) for column in cells.values()]
    if not any(named) or named.count(max(named)) > 1:
        return None
    return list(cells)[named.index(max(named))]


def _picking(question: str, table: Sequence[Candidate]) -> dict[Candidate, set[str]]:
    """What the question names of each row's values."""
    asked = set(key_terms(question))
    columns = set().union(*(column for row in table for column in _columns(row)))
    return {row: (asked - columns) & _values(row) | _met_cells(asked, row) for row in table}


def _named_share(value: str, asked: set[str]) -> float:
    own = set(terms(value))
    return len(own & asked) / (len(own) or 1)


def _table(row: Candidate, candidates: Sequence[Candidate]) -> list[Candidate]:
    """The rows of its passage that share a column with it."""
    own = _columns(row)
    return [
        each
        for each in candidates
        if each is row
        or (each.source is row.source and is_row(each) and any(c in own for c in _columns(each)))
    ]


def _met_cells(asked: set[str], row: Candidate) -> set[str]:
    """Such as "Monday: Off" for "Who is off on Monday?", where every row has both words."""
    return {cell[0] for cell in _CELL.finditer(row.excerpt.text) if asked >= set(terms(cell[0]))}


def _columns(row: Candidate) -> list[set[str]]:
    return [set(terms(cell[1])) for cell in _CELL.finditer(row.excerpt.text)]


def _values(row: Candidate) -> set[str]:
    return set(terms(_CELL.sub(r"\2", row.excerpt.text)))
