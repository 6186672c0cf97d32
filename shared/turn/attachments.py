"""The files that the caller attached to a conversation, and which of them an ask means."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from shared.documents.words import terms, words
from shared.errors import RagfnError
from shared.retrieval.port import Retriever, Source
from shared.turn.file_mentions import Mention
from shared.turn.grounding import search_request
from shared.turn.request import TurnRequest
from shared.turn.turn import Turn

logger = logging.getLogger(__name__)

_MAX_PASSAGES = 10_000
_TITLE_CHARS = 120
_AFTER_A_PRONOUN = frozenset(["", "and", "for", "in", "into", "to", "with"])


@dataclass(frozen=True)
class File:
    passages: Sequence[Source]
    """In reading order."""

    @property
    def name(self) -> str:
        return self.passages[0].title

    @property
    def link(self) -> str:
        return (self.passages[0].link or "").partition("#")[0]

    def is_called(self, word: str) -> bool:
        """By its name or its title, as a scan headed "Employment contract" is "the contract"."""
        first = self.passages[0]
        title = first.section or first.content.strip().partition("\n")[0]
        names = f"{PurePosixPath(self.name).stem} {title if len(title) <= _TITLE_CHARS else ''}"
        return set(terms(names)).issuperset(terms(word))


@dataclass(frozen=True)
class AskedFiles:
    files: Sequence[File]
    """Empty if the ask might have meant one, and there is none."""
    is_certain: bool = False
    """If not, the ask has only a "this", which may mean anything."""
    is_whole: bool = False
    """The ask has no subject but the files."""
    kind: str = ""
    """Of the index that they came from."""


def may_have_files(request: TurnRequest) -> bool:
    """Not if nobody could know the conversation's id, to attach a file to it."""
    return bool(request.conversation_named or request.history.messages)


async def attached(turn: Turn, retriever: Retriever) -> AskedFiles:
    """All of them, as far as they are this caller's."""
    if not may_have_files(turn.request):
        return AskedFiles([])
    asked = replace(search_request(turn, "", _MAX_PASSAGES), lists_uploads=True)
    by_file: dict[tuple[str, str], list[Source]] = {}
    for source in await retriever.search(asked):
        if source.is_upload:
            file = source.title, (source.link or "").partition("#")[0]
            by_file.setdefault(file, []).append(source)
    return AskedFiles([File(passages) for passages in by_file.values()], kind=asked.report.kind)


async def asked_files(
    turn: Turn, retriever: Callable[[], Awaitable[Retriever | None]]
) -> AskedFiles | None:
    """`None` if the wording does not point to a file. Call it once the turn has its class."""
    if not may_have_files(turn.request):
        return None
    mention, is_rework = Mention.in_(turn.request.ask), turn.turn_class == "follow_up"
    is_bare = not (mention.subject or turn.request.history.messages)  # "What does it say?"
    if turn.turn_class == "greeting" or not (mention.is_worth_a_look or is_bare):
        return None
    if mention.points_back and not mention.names_a_file and is_rework:
        return None
    try:
        found = await attached(turn, ready) if (ready := await retriever()) else None
    except RagfnError as error:
        if mention.names_a_file or not is_rework:
            raise
        logger.warning("The last answer is reworked without a look for uploads. %s", error)
        return None
    asked = _meant(turn, mention, found) if found and found.files else found
    return asked if asked and (asked.is_certain or not is_rework) else None


def never_cited(turn: Turn, files: Sequence[File]) -> list[File]:
    cited = {
        (each.link or "").partition("#")[0] for each in turn.request.history.sources if each.cited
    }
    return [file for file in files if file.link not in cited]


def _meant(turn: Turn, mention: Mention, found: AskedFiles) -> AskedFiles | None:
    files, subject = found.files, mention.subject
    spelled_out = [file for file in files if file.name.casefold() in mention.ask.casefold()]
    if spelled_out:
        called, naming = spelled_out, words(" ".join(file.name for file in spelled_out).lower())
    else:
        candidates = subject if mention.wants_whole or mention.names_a_file else mention.pointed_at
        naming = [w for w in subject if w in candidates and any(f.is_called(w) for f in files)]
        called = [file for file in files if any(map(file.is_called, naming))]
    rest = [word for word in subject if word not in naming]
    if mention.wants_whole:  # "This contract" is the file, whatever the file is called.
        rest = [word for word in rest if word not in mention.pointed_at]
    is_certain = bool(spelled_out or mention.names_a_file or (called and mention.pointed_at))
    if not turn.request.history.messages:  # Nothing else is there for a lone "this" to mean.
        is_certain |= not _AFTER_A_PRONOUN.isdisjoint(mention.pointed_at)
    if not rest and not is_certain:
        is_certain = bool(subject) or not _means_last_answer(turn, mention, files)
    if not (is_certain or mention.pointed_at):
        return None
    if is_certain and not mention.means_several:
        files = spelled_out or (not rest and (called or never_cited(turn, files))) or files
    return replace(found, files=files, is_certain=is_certain, is_whole=is_certain and not rest)


def _means_last_answer(turn: Turn, mention: Mention, files: Sequence[File]) -> bool:
    """ "Summarize it" means a file that is new, or that the last answer was about."""
    answers = [each.text for each in turn.request.history.messages if each.role == "assistant"]
    if not answers:
        return False
    is_in_play = never_cited(turn, files) or any(file.link in answers[-1] for file in files)
    return mention.points_back or not is_in_play
