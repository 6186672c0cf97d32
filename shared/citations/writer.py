"""Deciding whether a link is real, and writing it if so."""

import re
from collections.abc import Callable

from contracts.trace import TracedSource
from shared.citations.markdown import literal
from shared.citations.output import Output
from shared.citations.sources import CitableSources
from shared.evidence.port import Citation
from shared.retrieval.links import encode_url

_HANDLE = re.compile(r"src-[0-9a-f]{3,12}\b", re.IGNORECASE)
_ONLY_HANDLES = re.compile(
    rf"\s*(?:sources?:?\s*)?{_HANDLE.pattern}(?:(?:[\s,;、，]|\band\b)+{_HANDLE.pattern})*\s*",
    re.IGNORECASE,
)
# The target ends in `\S`, or a long run of spaces would be read again from each of them.
_DESTINATION = re.compile(
    r"""\s*(?:<([^<>]*)>|(.*?\S)??)(?:\s+(?:"[^"]*"|'[^']*'))?\s*""", flags=re.DOTALL
)
_PLAIN_DESTINATION = re.compile(r"[^<>`\[\]\\\r\n|]+")
_PLAIN_TEXT = re.compile(r"(?:[^\[\]<`\\\r\n|]|`[^\[\]<`\\\r\n|]+`(?!`))+")


def handles_in(text: str) -> list[str]:
    """The distinct handles that `text` lists, if it holds nothing else."""
    if not _ONLY_HANDLES.fullmatch(text):
        return []
    return list(dict.fromkeys(_HANDLE.findall(text.lower())))


def _target(destination: str) -> str:
    parts = _DESTINATION.fullmatch(destination)
    return (parts[1] or parts[2] or "") if parts else ""


class LinkWriter:
    def __init__(self, output: Output, sources: CitableSources, sign: Callable[[str], str]) -> None:
        self._output = output
        self._sources = sources
        self._sign = sign
        self.dropped = 0
        self.citations: list[Citation] = []
        """Where they stand in the stored text."""

    def drop(self) -> None:
        self.dropped += 1
        self._output.mark_seam()

    def cite(self, handles: list[str]) -> None:
        written: set[tuple[str, str | None]] = set()
        for handle in handles:
            if not (source := self._sources.cite(handle)):
                self.drop()
            elif (source.title, source.link) not in written:  # Two passages of a page read alike.
                self._output.write(" " * bool(written))
                self._write_citation(source)
                written.add((source.title, source.link))

    def link(self, text: str, destination: str) -> bool:
        """Deal with `[text](destination)`. False means that only its text should remain."""
        target = _target(destination)
        # A known handle may come decorated, as in `src-1a2b3c#page=3`.
        decorated = [handle for handle in _HANDLE.findall(target) if self._sources.holds(handle)]
        if handles := handles_in(target) or handles_in(text) or decorated:
            self.cite(handles)
        elif source := self._sources.cite_link(target, text):
            self._note(source, self._write(text or source.title, target, self._sign(target)))
        elif self._sources.mentions(target):
            plain = _PLAIN_DESTINATION.fullmatch(destination)
            self._write(text or target, destination if plain else encode_url(target))
        else:
            self.drop()
            return False
        return True

    def image(self, alt: str, destination: str) -> None:
        if link := self._sources.take_image(_target(destination)):
            self._output.mark_seam()
            self._output.write(f"![{literal(alt) or 'Figure'}]({link})")
        else:
            self.drop()

    def is_known(self, target: str) -> bool:
        return self._sources.holds(target) or self._sources.mentions(target)

    def is_mentioned(self, target: str) -> bool:
        return self._sources.mentions(target)

    def _write_citation(self, source: TracedSource) -> None:
        if source.link:
            written = self._write(literal(source.title), source.link, self._sign(source.link))
        else:
            self._output.mark_seam()
            self._output.write(written := literal(source.title))
        self._note(source, written)

    def _note(self, source: TracedSource, written: str) -> None:
        end = self._output.length
        self.citations.append(Citation(end - len(written), end, source.title, source.link))

    def _write(self, text: str, target: str, shown: str | None = None) -> str:
        text = text if _PLAIN_TEXT.fullmatch(text) else literal(text)
        self._output.mark_seam()
        self._output.write(stored := f"[{text}]({target})", f"[{text}]({shown or target})")
        return stored
