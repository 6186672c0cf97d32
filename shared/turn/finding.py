"""Finding a turn's sources: a search, a second try if it fails, and the files that are meant."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from shared.citations.markdown import literal
from shared.errors import UpstreamError
from shared.models.port import ChatModel, Judge, Message
from shared.retrieval.places import overlap_with
from shared.retrieval.port import Retriever, SearchReport, Source
from shared.settings.sections import ModelSettings
from shared.turn.answerers import DOCUMENTS_PREAMBLE
from shared.turn.attachments import AskedFiles, attached, may_have_files, never_cited
from shared.turn.budget import message_tokens, recent
from shared.turn.early_search import EarlySearch
from shared.turn.file_mentions import without_file_words
from shared.turn.fitting import fitted, source_tokens
from shared.turn.grounding import search
from shared.turn.relevance import Relevance
from shared.turn.rewriting import rewritten
from shared.turn.turn import Turn

logger = logging.getLogger(__name__)

_CUT = "{} is too long to be read whole: only its first {}% was read through."
_SLOWEST_REPEATED_SECONDS = 30
"""After a slower search, a second might leave the turn no time for its answer."""
_HISTORY_SHARE = 4
"""A file leaves the history up to this fraction of the room."""


@dataclass(frozen=True)
class Room:
    """What a prompt has left for documents."""

    tokens: int
    max_chars: int
    """Of one source."""

    @classmethod
    def beside(cls, turn: Turn, instructions: str, settings: ModelSettings) -> "Room":
        request = turn.request
        fixed = (Message("user", text) for text in (instructions, DOCUMENTS_PREAMBLE, request.ask))
        tokens = settings.chat_input_tokens - sum(map(message_tokens, fixed))
        history = recent(
            request.history.messages,
            count=settings.chat_history_max_messages,
            tokens=tokens // _HISTORY_SHARE,
        )
        return cls(tokens - sum(map(message_tokens, history)), settings.max_content_chars)


@dataclass(frozen=True)
class Finder:
    retriever: Retriever
    top: int
    room: Room | None = None
    """With none, the answer is made of quotations."""
    rewriter: ChatModel | None = None
    """With none, there is no second try."""
    judge: Judge | None = None
    with_figures: bool = False
    is_remembered: bool = False
    """A service keeps each turn's documents, so a file is sent again only when it is asked for."""
    early: EarlySearch | None = None

    async def sources(self, turn: Turn, query: str, asked: AskedFiles | None) -> list[Source]:
        if asked and asked.is_whole:
            turn.query = ", ".join(file.name for file in asked.files)
            return await self._with_files(turn, [], asked) if self.room else []
        if asked and asked.is_certain:
            return await self._about_files(turn, without_file_words(query), asked)
        began = time.monotonic()
        found, report = await self._search(turn, query)
        query, is_quick = turn.query or "", time.monotonic() - began < _SLOWEST_REPEATED_SECONDS
        if not self.room:
            return found
        relevance = Relevance(query, found)
        is_any = await relevance.is_any(self.judge, by_meaning=report.by_meaning)
        if not is_any and is_quick:
            found = await self._second_try(turn, query, found)
        if not asked and may_have_files(turn.request):
            asked = await self._in_doubt(turn, query, found, relevance, is_any)
        return await self._with_files(turn, found, asked) if asked and asked.files else found

    async def _search(self, turn: Turn, query: str) -> tuple[list[Source], SearchReport]:
        if self.early and (claimed := await self.early.claim(query)):
            return claimed
        report = SearchReport()
        found = await search(
            turn, self.retriever, query, self.top, with_figures=self.with_figures, report=report
        )
        return found, report

    async def _second_try(self, turn: Turn, query: str, first: list[Source]) -> list[Source]:
        """What the first found stays, since it may have been misjudged."""
        if not (self.rewriter and (other := await rewritten(turn, self.rewriter, query))):
            return first
        turn.first_query = query
        second, _ = await self._search(turn, other)
        pairs = zip_longest(second, first)
        return list({(s.link, s.content): s for pair in pairs for s in pair if s}.values())

    async def _in_doubt(
        self, turn: Turn, query: str, found: Sequence[Source], first: Relevance, is_any: bool
    ) -> AskedFiles | None:
        """Whatever its wording, an ask that the shared documents do not answer may mean a file."""
        shared = [source for source in found if not source.is_upload]
        is_likely = not is_any or len(shared) < len(found) or not turn.request.history.messages
        if not is_likely or first.of(turn.query or query, shared).is_convincing:
            return None
        try:
            asked = await attached(turn, self.retriever)
        except UpstreamError as error:
            logger.warning("Of any uploads, only what the search found is used. %s", error)
            return None
        return replace(asked, files=never_cited(turn, asked.files)) if self.is_remembered else asked

    async def _about_files(self, turn: Turn, query: str, asked: AskedFiles) -> list[Source]:
        """The files' best passages count even if shared ones outranked them."""
        found, _ = await self._search(turn, query)
        passages = [passage for file in asked.files for passage in file.passages]
        closest = await asyncio.to_thread(_closest, turn.query or query, passages, self.top)
        texts = {source.content for source in found}
        if missed := [source for source in closest if source.content not in texts]:
            await turn.add_sources(asked.kind, missed)
        if self.room:
            return await self._with_files(turn, [*found, *missed], asked)
        names = {file.name for file in asked.files}
        return [each for each in (*found, *missed) if each.is_upload and each.title in names]

    async def _with_files(self, turn: Turn, found: list[Source], asked: AskedFiles) -> list[Source]:
        """They get the room that the search's results leave."""
        room = self.room or Room(0, 1)
        tokens = room.tokens - sum(source_tokens(source, room.max_chars) for source in found)
        whole = await asyncio.to_thread(fitted, asked.files, tokens, room.max_chars)
        # A page that the search found keeps its handle, and so its one line in the trace.
        ids = {(each.link, each.page): each.passage_id for each in found}
        passages = [replace(s, passage_id=ids.get((s.link, s.page), "")) for s in whole.passages]
        if passages:
            await turn.add_sources(asked.kind, passages)
        if asked.is_certain:
            turn.notices += (_CUT.format(literal(name), part) for name, part in whole.cut.items())
        shown = "\n".join(source.content for source in passages)
        others = (each for each in found if not (each.is_upload and each.content in shown))
        return [*others, *passages]


def _closest(query: str, passages: Sequence[Source], top: int) -> list[Source]:
    overlap = overlap_with(query, passages)
    shares = [overlap.share(held) for held in overlap.held]
    order = sorted(range(len(passages)), key=lambda at: -shares[at])
    return [passages[at] for at in order[:top] if shares[at]]
