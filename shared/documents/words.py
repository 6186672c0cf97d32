"""Text as search terms, the same way for documents and for questions."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import chain, filterfalse

from shared.documents import languages

TERMS_VERSION = 2
"""Raise it when `terms` changes, so that indexes read their files again."""

_HAN = r"\u3005\u3400-\u9fff\uf900-\ufaff"
_HIRAGANA = r"\u3041-\u309f"
_OTHER_UNSPACED = r"\u30a1-\u30fa\u30fc\uac00-\ud7af\u0e01-\u0eff"  # Katakana, Hangul, Thai, Lao
_UNSPACED = _HAN + _HIRAGANA + _OTHER_UNSPACED
# Patterns with these ranges are slow to compile, so a start leaves that to their first use.
_WORD = rf"[{_HAN}]+|[{_HIRAGANA}]+|[{_OTHER_UNSPACED}]+|(?:[^\W_{_UNSPACED}]|[\u0900-\u0963])+"
_PUNCTUATION_TO_SPACE = bytes(
    byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256)
)
_ACCENTS = re.compile(r"[\u0300-\u036f]")
# Hebrew and Arabic are written with or without these.
_VOWEL_SIGNS = re.compile(r"[\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\u0670]")
# Grammar, in scripts that do not set it apart with spaces.
_PARTICLES = re.compile(
    rf"[{_HIRAGANA}]+|为什么|什[么麼]|怎[么麼][样樣]?|多少|如何|是否|可以|请问|哪[里些个裡]?"
    r"|[的是吗嗎呢了有几幾谁誰何我你在和那]"
)
_NEGATION = re.compile(
    r"\b(?:not(?! only| limited| just)|never|cannot|exclu(?:ded?|des|sions?))\b|n['’]t\b", re.I
)


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The library's English list is too wide to search by: it has "work", "home" and "name".
_ENGLISH = word_set("""
    a about after all also am an and any anything are aren as at be been before being but by can
    cannot could d did didn do does doesn doing don during each else explain for from get give had
    has have he her here him his how i if in into is isn it its just know ll m many me more much my
    need no not of often on or other our please re s shall she should so some such t tell than that
    the their them then there these they this those to us ve was wasn we were what when where which
    while who whom whose why will with would you your
""")
_TELLING_ENGLISH = frozenset(word for word in _ENGLISH if len(word) > 1)
_LANGUAGE_MARK = "·"
_WORDS_HEARD = 200
_MOST_LANGUAGES = 4
# With this share of English stop words in a long text, other languages' need not be counted.
_PROSE_WORDS, _PROSE_SHARE = 100, 0.2


def words(text: str) -> list[str]:
    """The pattern is slow, and every turn reads its passages, so it sees only what is not ASCII."""
    if not text.isascii():
        text = without_vowel_signs(unicodedata.normalize("NFKC", text))
    pieces = text.encode(errors="replace").translate(_PUNCTUATION_TO_SPACE).decode().split()
    if text.isascii():
        return pieces
    split = _compiled(_WORD).findall
    return [word for piece in pieces for word in ([piece] if piece.isascii() else split(piece))]


def terms(text: str) -> list[str]:
    """A term to a word, made the same way whatever the language."""
    return list(chain.from_iterable(map(_terms_of, words(text))))


def stems(word: str, spoken: Iterable[str]) -> list[str]:
    """The word's stems in these languages, each marked so that it matches no other's."""
    if _starts_with(_UNSPACED, word):
        return []
    return [
        f"{language}{_LANGUAGE_MARK}{unaccented(stem)}"
        for language in spoken
        for stem in languages.stems(word, language)
    ]


def index_terms(text: str, spoken: Sequence[str]) -> list[str]:
    return [*terms(text), *(stem for word in words(text) for stem in stems(word, spoken))]


def distinct_index_terms(text: str, spoken: Sequence[str]) -> set[str]:
    distinct = set(words(text))
    stemmed = (stems(word, spoken) for word in distinct) if spoken else ()
    return set[str]().union(*map(_terms_of, distinct), *stemmed)


def search_terms(question: str, max_words: int) -> list[str]:
    """A short question seldom shows its language, so unless it is English, every one is tried."""
    found = (key_words(question) or words(question))[:max_words]
    is_plainly_english = is_english(question) and len(found) < len(words(question))
    spoken = () if is_plainly_english else languages.STEMMED
    plain = list(dict.fromkeys(terms(" ".join(found))))[:max_words]
    return list(dict.fromkeys([*plain, *(stem for word in found for stem in stems(word, spoken))]))


def key_words(question: str, spoken: Iterable[str] = ()) -> list[str]:
    """The words that say what a question is about, as they were typed.

    `spoken` names further languages that it may be in.
    """
    common = _ENGLISH.union(*map(languages.stop_words, {*languages_of(question), *spoken}))
    return [
        word
        for word in words(_PARTICLES.sub(" ", question))
        # In a question that is not all capitals, "IT" and "US" are names.
        if word.lower() not in common or (word[1:].isupper() and not question.isupper())
    ]


def key_terms(question: str) -> list[str]:
    return list(dict.fromkeys(terms(" ".join(key_words(question)))))


def languages_of(text: str) -> list[str]:
    """The likeliest languages, as ISO 639-1 codes. None for English, or if nothing tells."""
    found = words(text[: _WORDS_HEARD * 10].lower())[:_WORDS_HEARD]
    return [] if _is_english(found) else languages.likeliest(found)[0][:_MOST_LANGUAGES]


def is_english(text: str) -> bool:
    """True also when nothing speaks against it, as in a few bare keywords."""
    return _is_english(words(text[: _WORDS_HEARD * 10].lower())[:_WORDS_HEARD])


def _is_english(found: list[str]) -> bool:
    english = sum(map(_TELLING_ENGLISH.__contains__, found))
    if len(found) - sum(map(str.isascii, found)) > max(english, len(found) // 10):
        return False
    if len(found) >= _PROSE_WORDS and english >= _PROSE_SHARE * len(found):
        return True
    others = list(filterfalse(str.isdigit, filterfalse(_ENGLISH.__contains__, found)))
    # One word proves nothing: "car" is a French stop word, and "pro" a Czech one.
    most = max(english, 1, len(found) / 10)
    return len(others) <= most or languages.likeliest(others)[1] <= most


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _starts_with(script: str, word: str) -> bool:
    return not word.isascii() and bool(_compiled(f"[{script}]").match(word))


@lru_cache(maxsize=50_000)
def _terms_of(word: str) -> tuple[str, ...]:
    word = word.casefold()
    if _starts_with(_UNSPACED, word):
        pairs = tuple(word[at : at + 2] for at in range(len(word) - 1))
        return (*pairs, *word) if _starts_with(_HAN, word) else pairs or (word,)
    stem = languages.stem(unaccented(word), "english")
    # Many languages inflect by changing the last vowels: dovolená, dovolené, dovolenou.
    return (stem[:5] + stem[5:].rstrip("aeiouyаеиоуыэюя"),)


def without_vowel_signs(text: str) -> str:
    return _VOWEL_SIGNS.sub("", text)


def unaccented(word: str) -> str:
    return word if word.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", word))
