"""Cutting from a Markdown text the lines that can no longer matter to how it goes on.

A cut stands only if the parser finds the same blocks open without them.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from shared.citations.parser import commonmark

if TYPE_CHECKING:
    from markdown_it.token import Token

DECISIVE_CHARS = 256
"""What follows these in a line changes its kind only if it is a backtick that undoes a fence."""
_LEAVES = frozenset({"fence", "code_block", "html_block", "paragraph_open", "heading_open"})
_NEIGHBOURS_TRIED = ((0, 0), (0, 1), (1, 0), (1, 1), (1, 2), (2, 2), (3, 4), (8, 8))
"""How many lines before and after."""


def parsed(lines: Sequence[str], *, has_tables: bool) -> list[Token]:
    # The filter lets no definition through, so the parser need not look for any.
    parser = commonmark(plus=("table",) * has_tables, without=("inline", "reference"))
    return parser.parse("\n".join(lines))


def shortened(
    lines: list[str], next_line: str, tokens: list[Token], *, has_tables: bool
) -> list[str]:
    """Only by half or more, so that checking a cut costs less than it saves.

    `tokens` are those of the lines and the next one.
    """
    if not lines:
        return lines
    last = next((n for n in reversed(range(len(lines))) if lines[n].strip(" \t")), 0)
    # What is open at a blank line shows whether the line before it closed a block.
    ends = range(last, min(last + 2, len(lines)))
    wanted = [_open_at(tokens, end, range(len(lines))) for end in ends]
    for kept in _cuts(tokens, last, len(lines)):
        whole = [lines[number] for number in kept]
        abridged = [lines[n] if n >= ends[-1] else _abridged(lines[n]) for n in kept]
        for shorter in [abridged] if abridged == whole else [abridged, whole]:
            if 2 * _size(shorter) > _size(lines):
                continue
            check = parsed([*shorter, next_line], has_tables=has_tables)
            if [_open_at(check, kept.index(end), kept) for end in ends] == wanted:
                return shorter
    return lines


class _OpenBlock(NamedTuple):
    kind: str
    markup: str
    line: int
    """On which it began. A paragraph goes on alike wherever that was, so it gives its latest."""
    is_empty: bool


def _open_at(tokens: list[Token], line: int, numbers: Sequence[int]) -> list[_OpenBlock]:
    """The blocks that hold the line, from the outside in. `numbers` are the lines' own."""
    return [
        _OpenBlock(
            token.type,
            token.markup,
            numbers[line if token.type == "paragraph_open" else token.map[0]],
            token.nesting == 1 and tokens[at + 1].nesting == -1,
        )
        for at, token in enumerate(tokens)
        if token.map and token.map[0] <= line < token.map[1] and token.type != "inline"
    ]


def _cuts(tokens: list[Token], last: int, count: int) -> Iterator[list[int]]:
    """Which lines to keep: those that began an open block, with ever more of their neighbours."""
    inner: set[int] = set()
    needed = set(range(last, min(last + 3, count)))
    for token in tokens:
        first, end = token.map or (0, 0)
        if token.type in _LEAVES:
            inner.update(range(first + 1, end - 1))
        if first <= last < end:
            needed.update([first, first + 1] if token.type == "table_open" else [first])
    edges = [number for number in range(min(needed), last) if number not in inner]
    # Any line may matter to a table: as its row of dashes, or by keeping two lines from being one.
    for among in (edges, range(last)):
        places = [(bisect_left(among, number), bisect_right(among, number)) for number in needed]
        for before, after in _NEIGHBOURS_TRIED:
            near = (among[max(start - before, 0) : end + after] for start, end in places)
            yield sorted(needed.union(*near))


def _abridged(line: str) -> str:
    is_long = len(line) > 2 * DECISIVE_CHARS
    return line[:DECISIVE_CHARS] + line[-DECISIVE_CHARS:] if is_long else line


def _size(lines: Sequence[str]) -> int:
    """A line costs the parser about as much as forty characters."""
    return sum(len(line) + 40 for line in lines)
