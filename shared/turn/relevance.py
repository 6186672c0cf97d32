"""Whether a search found anything relevant. A search by meaning always finds something."""

import re
from collections.abc import Sequence
from functools import cached_property

from shared.documents.overlap import Overlap
from shared.documents.words import key_words, terms
from shared.models.port import Judge
from shared.retrieval.places import overlap_with
from shared.retrieval.port import Source

# Azure's semantic ranker gives 1 to what is only related, and 3 to what answers.
_RELEVANT_GRADE, _CONVINCING_GRADE = 1.5, 2.5
_RELEVANT_LOGIT, _CONVINCING_LOGIT = -9.0, 0.0
_HALF = 0.5
_MAX_JUDGED = 6
_ABBREVIATION = re.compile(r"[A-Z]{2,5}s?|[b-df-hj-np-tv-xz]{3,5}")
_REFERENCE_NUMBER = re.compile(r"(?=\w*\d)\w{5,}")


class Relevance:
    """Each source is judged by the best evidence there is: a ranker's grade, or else its words."""

    def __init__(self, query: str, sources: Sequence[Source]) -> None:
        self._query, self._sources = query, sources
        self._grades = [source.grade for source in sources if source.grade is not None]
        self._ungraded = [at for at, source in enumerate(sources) if source.grade is None]

    def of(self, query: str, sources: Sequence[Source]) -> "Relevance":
        """Usually nothing has changed, and then the sources need not be read again."""
        is_same = (query, sources) == (self._query, self._sources)
        return self if is_same else Relevance(query, sources)

    @property
    def is_convincing(self) -> bool:
        """A source is graded as an answer, or holds most of the query's words."""
        return any(grade >= _CONVINCING_GRADE for grade in self._grades) or any(
            self._share(self._overlap.held_at(at)) > _HALF for at in self._ungraded
        )

    async def is_any(self, judge: Judge | None, *, by_meaning: bool) -> bool:
        """`by_meaning`: the search could find a passage that has few of the query's words."""
        # To a ranker, "the WFH policy" is much like any policy.
        is_wary = not self._query.isupper() and self._lacks(_ABBREVIATION)
        if any(
            grade >= (_CONVINCING_GRADE if is_wary else _RELEVANT_GRADE) for grade in self._grades
        ):
            return True
        if not self._ungraded:
            return False
        if not self._overlap.wanted or (judge and self.is_convincing and not is_wary):
            return True
        judged = [self._sources[at] for at in self._ungraded[:_MAX_JUDGED]]
        if judge and (logit := await judge.relevance(self._query, judged)) is not None:
            return logit >= (_CONVINCING_LOGIT if is_wary else _RELEVANT_LOGIT)
        if is_wary:
            return False
        held = map(self._overlap.held_at, self._ungraded)
        # A reference number has no synonym, so other words would not find it either.
        if by_meaning or self._lacks(_REFERENCE_NUMBER):
            return any(held)
        return self._share(set[str]().union(*held)) >= _HALF

    @cached_property
    def _overlap(self) -> Overlap:
        """The first token waits for this, and a good grade makes it needless."""
        return overlap_with(self._query, self._sources)

    def _lacks(self, kind: re.Pattern[str]) -> bool:
        """Whether the query has a word of this kind that no source has."""
        return any(
            all(held.isdisjoint(terms(word)) for held in self._overlap.held)
            for word in filter(kind.fullmatch, key_words(self._query))
        )

    def _share(self, held: set[str]) -> float:
        return len(held) / (len(self._overlap.wanted) or 1)
