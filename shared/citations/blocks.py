"""Which kind of Markdown block a growing text ends in, at a cost that does not grow with it.

A Markdown parser decides, from an outline of the text. Renderers differ on where blocks end, so
text counts as code only if a parser that knows tables agrees with one that does not.
"""

from __future__ import annotations

import re
from collections import deque
from itertools import chain
from typing import TYPE_CHECKING, Literal

from shared.citations.outline import DECISIVE_CHARS, parsed, shortened

if TYPE_CHECKING:
    from markdown_it.token import Token

Block = Literal["code", "fence_start", "html", "prose"]
CONTAINERS = r"[ \t>*+\-\d.)]*"
"""What may open a line in a quotation or a list."""

_INDENTED = re.compile(CONTAINERS + r"(?: {4}|\t)")
_MAY_OPEN_CODE_OR_HTML = re.compile(CONTAINERS + r"(?:```|~~~|<)")
_BACKTICK_FENCE = re.compile(CONTAINERS + "```")
_KINDS: dict[str, Block] = {"fence": "code", "code_block": "code", "html_block": "html"}
_LINES_PER_PARSE = 32
# A longer outline is paid for from a budget, which grows with the text.
_FREE_OUTLINE_CHARS = 2000
_FIRST_BUDGET, _BUDGET_PER_CHAR = 500_000, 16


class Blocks:
    def __init__(self) -> None:
        # One for each parser. Once they disagree, no cut may suit both.
        self._plain: list[str] = []
        self._with_tables: list[str] = []
        self._unparsed: deque[str] = deque()
        self._may_have_code_or_html = False
        self._line: list[str] = []
        self._line_start = ""
        self._known: dict[str | bool, Block] = {}
        self._is_backtick_fence = False
        self._budget = _FIRST_BUDGET

    def add(self, text: str) -> None:
        """Add to the current line."""
        self._line.append(text)
        self._line_start += text[: DECISIVE_CHARS - len(self._line_start)]
        if "`" in text and self._is_backtick_fence:
            self._is_backtick_fence = False
            self._known.clear()

    def end_line(self) -> None:
        line = "".join(self._line)
        self._may_have_code_or_html |= bool(_MAY_OPEN_CODE_OR_HTML.match(line))
        self._unparsed.append(line)
        if self._budget >= 0:
            self._budget += _BUDGET_PER_CHAR * len(line)
        self._line, self._line_start, self._known = [], "", {}
        self._is_backtick_fence = False

    def kind(self, rest_of_line: str) -> Block:
        """Of the block that the current line is in, if it goes on like this."""
        is_long = len(self._line_start) == DECISIVE_CHARS
        key = "`" in rest_of_line if is_long else self._line_start + rest_of_line
        if key not in self._known:
            line = "".join(self._line) + rest_of_line
            self._known[key] = self._kind_of(line)
            if key is False and self._known[key] == "fence_start":
                self._is_backtick_fence = bool(_BACKTICK_FENCE.match(line))
        return self._known[key]

    def closing_fence(self) -> str:
        """What would end the code block that the text stops in, if a blank line would not."""
        if not self._catch_up():
            return ""
        last = parsed([*self._plain, "".join(self._line), "", "x"], has_tables=False)[-1]
        return f"\n{last.markup}" if last.type == "fence" else ""

    def _kind_of(self, line: str) -> Block:
        is_marked = _INDENTED.match(line) or _MAY_OPEN_CODE_OR_HTML.match(line)
        if not (is_marked or self._may_have_code_or_html):
            return "prose"
        if not self._catch_up():
            return "html"  # Where the filter lets least through.
        kinds = self._parse_and_shorten(line)
        kept = chain(self._plain, self._with_tables)
        self._may_have_code_or_html = any(map(_MAY_OPEN_CODE_OR_HTML.match, kept))
        return "html" if "html" in kinds else kinds.pop() if len(kinds) == 1 else "prose"

    def _catch_up(self) -> bool:
        """A few lines at a time, since the parser itself is slow on some long texts.

        `False`, for good, once the budget is spent: no cut shortens a fence of 50,000 tildes.
        """
        while self._unparsed and self._budget >= 0:
            count = min(len(self._unparsed), _LINES_PER_PARSE)
            lines = [self._unparsed.popleft() for _ in range(count)]
            self._plain, self._with_tables = self._plain + lines, self._with_tables + lines
            if self._unparsed:
                self._parse_and_shorten("x")
        return self._budget >= 0

    def _parse_and_shorten(self, line: str) -> set[Block]:
        """Gives what each parser takes the line for."""
        is_alike = self._with_tables == self._plain and not any(
            "|" in each for each in (*self._plain, line)
        )
        plain, self._plain = _read(self._plain, line, has_tables=False)
        with_tables, self._with_tables = (
            (plain, self._plain) if is_alike else _read(self._with_tables, line, has_tables=True)
        )
        kept = max(sum(map(len, outline)) for outline in (self._plain, self._with_tables))
        self._budget -= max(kept - _FREE_OUTLINE_CHARS, 0)
        return {plain, with_tables}


def _read(outline: list[str], line: str, *, has_tables: bool) -> tuple[Block, list[str]]:
    tokens = parsed([*outline, line], has_tables=has_tables)
    return _kind_at(tokens, len(outline)), shortened(outline, line, tokens, has_tables=has_tables)


def _kind_at(tokens: list[Token], line: int) -> Block:
    for token in reversed(tokens):
        if token.map and token.map[0] <= line < token.map[1]:
            is_opening = token.type == "fence" and token.map[0] == line
            return "fence_start" if is_opening else _KINDS.get(token.type, "prose")
    return "prose"
