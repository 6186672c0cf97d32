"""How much of a question a text holds, by its words."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from shared.documents.words import (
    distinct_index_terms,
    key_words,
    languages_of,
    stems,
    terms,
    unaccented,
    words,
)

_MAX_WORDS = 48
_MIN_PREFIX = 5
_GRAM = 4


class Overlap:
    """The key words of a question, each weighed by how few of the texts hold it."""

    def __init__(self, question: str, texts: Sequence[str], spoken: Sequence[str] = ()) -> None:
        """`spoken` names the languages of the texts, other than English."""
        self._spoken = spoken
        self._forms: dict[str, set[str]] = {}
        for word in key_words(question, spoken)[:_MAX_WORDS]:
            for term in terms(word)[:_MAX_WORDS]:
                self._forms.setdefault(term, {term}).update(stems(word, spoken))
        self._beginnings = {term[:_MIN_PREFIX] for term in self._forms if len(term) >= _MIN_PREFIX}
        self._texts = texts
        # Not `cached_property`: in Python 3.11 a thread that computes one blocks all others.
        self._held: dict[int, set[str]] = {}
        self._all_held: list[set[str]] = []
        self._weights: dict[str, float] = {}

    @property
    def held(self) -> list[set[str]]:
        self._all_held = self._all_held or list(map(self.held_at, range(len(self._texts))))
        return self._all_held

    def held_at(self, place: int) -> set[str]:
        """One of `held`, with the other texts left unread."""
        if place not in self._held:
            self._held[place] = self.held_by(self._texts[place])
        return self._held[place]

    @property
    def wanted(self) -> Collection[str]:
        return self._forms.keys()

    def held_by(self, text: str) -> set[str]:
        """A term also matches one that begins with it, as "cover" does "coverage"."""
        found = distinct_index_terms(text, self._spoken)
        long = tuple([term for term in found if term[:_MIN_PREFIX] in self._beginnings])
        return {
            term
            for term, forms in self._forms.items()
            if forms & found
            or term.startswith(long)
            or (len(term) >= _MIN_PREFIX and any(other.startswith(term) for other in long))
        }

    def share(self, held: Iterable[str]) -> float:
        """From 0 to 1."""
        self._weights = self._weights or {
            term: math.log(2 + len(self.held) / (1 + sum(term in each for each in self.held)))
            for term in self._forms
        }
        return math.fsum(self._weights[term] for term in held) / (sum(self._weights.values()) or 1)


class LetterOverlap:
    """The same for runs of four letters, which see into compounds and across words."""

    def __init__(self, question: str, texts: Sequence[str]) -> None:
        asked = _flattened(question)
        wanted = {asked[at : at + _GRAM] for at in range(len(asked) - _GRAM + 1)}
        self.held = [{gram for gram in wanted if gram in text} for text in map(_flattened, texts)]
        counts = Counter(gram for each in self.held for gram in each)
        self._weights = {gram: math.log(1 + len(texts) / (0.5 + counts[gram])) for gram in wanted}
        self._total = math.fsum(self._weights.values()) or 1

    def share(self, held: Iterable[str]) -> float:
        return math.fsum(self._weights[gram] for gram in held) / self._total


def _flattened(text: str) -> str:
    return f" {unaccented(' '.join(words(text.casefold())))} "


def spoken_in(texts: Iterable[str]) -> list[str]:
    return sorted({language for text in texts for language in languages_of(text)})
