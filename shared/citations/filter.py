"""The streaming pass that finds every link, image and citation in a model's Markdown.

Text is held back only while it might still become one of those. Where Markdown is ambiguous
the pass assumes a link, so that the worst case is a changed code sample and never a false link.
"""

import html
import re
from collections.abc import Callable

from shared.citations.lookahead import BLANK_LINE, LINE_END, Lookahead, MoreTextNeededError
from shared.citations.output import Output
from shared.citations.sources import CitableSources
from shared.citations.writer import LinkWriter, handles_in
from shared.evidence.offsets import Shifts
from shared.evidence.port import Citation

_MAX_LABEL = 500
_MAX_CONSTRUCT = 4_000
_MAX_WAIT_FOR_DEFINITION = 500
_MAX_LOOKAHEAD = 3 * _MAX_CONSTRUCT
"""More than any one decision needs."""

_SPECIAL = re.compile(r"[\\`!\[\]<]|s(?=rc-|rc\Z|r?\Z)")
_BARE_HANDLE = re.compile(r"src-[0-9a-f]{6}")
_HANDLE_END = re.compile(r"(?=[^A-Za-z0-9-])|(?<=s)(?=[^r])")
_CUT_OFF_HANDLE = re.compile(r"\[src-[0-9a-f]*")
_ADDRESS = re.compile(r"src-|://|\A\s*(?:<|[a-z]+:|[/#]|\.\.?/|\Z)|\.[a-z]\w{1,4}\b", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"[A-Za-z][\w/%-]+", re.ASCII)
_NOT_BACKTICK = re.compile(r"(?=[^`])")
# The GPT-RAG UI makes a link of anything that ends like a file name, spaces and all.
_PROSE_IN_PARENTHESES = re.compile(
    r"""(?!.*(?:\.\w{2,5}\s*\Z|src-|://))(?=.*\S +\S)[^\[\]<>"'(`\\\r\n]+"""
)
_PROSE_AFTER_COLON = re.compile(r"\]:[ \t]*[^\s\[<!]+[ \t]+\w")
_DEFINED_ADDRESS = re.compile(r"<?(?:[a-z]+:|/|\.\.?/|src-|[\w%/.-]+\.[a-z]\w{1,4}>?\Z)", re.ASCII)
# A word is read only from its last `]:`, and not again from each one.
_SECOND_WORD = re.compile(r"\]:[ \t]*+(?:(?!\]:\S)\S)++[ \t]+\S|[\r\n]")
_DEFINED_TARGET = r"""[ \t]*(<[^<>\r\n]*>|\S+)(?:[ \t]+(?:".*"|'.*'|\(.*\)))?[ \t]*"""
_DEFINITION = re.compile(":" + _DEFINED_TARGET)

_TOKEN_END = re.compile(r"[\s>]")
_TAG_END = re.compile(rf">|{BLANK_LINE}")
_ANCHOR_END = re.compile(rf"</a>|{BLANK_LINE}", re.IGNORECASE)
# These three must fail at once on a tag that never closes, and not try each `@`, `=` or `href`.
_AUTOLINK = re.compile(
    r"<([a-z][a-z0-9+.-]+:[^ <>\r\n]*|[^\s<>][^\s<>@]*@[^\s<>]+)>", re.IGNORECASE
)
_IMAGE_TAG = re.compile(r"<(?:img|image)[\s/][^>=]*+=[^>]*+>", re.IGNORECASE)
_ANCHOR = re.compile(
    r"<a\s(?=[^>]*+>)[^>]*?href\s*=\s*"
    r"""(?:"([^">]*)"|'([^'>]*)'|([^\s>]*))[^>]*>(?:(.*)</a>)?""",
    re.IGNORECASE | re.DOTALL,
)
_INLINE_TAG = re.compile(
    r"<(?:[!?]|/?[a-z][a-z0-9-]*[\s/>\[<!]).*(?<=>)", re.IGNORECASE | re.DOTALL
)
_ACTIVE_TAG = re.compile(
    r"<(?:[!?]|(?:script|style)\b|.*(?:[=`\[<]|src-))", re.IGNORECASE | re.DOTALL
)


class CitationFilter:
    def __init__(self, sources: CitableSources, sign: Callable[[str], str]) -> None:
        self._input = Lookahead()
        self._output = Output()
        self._links = LinkWriter(self._output, sources, sign)
        self._definitions: dict[str, str] = {}
        self._in_code_line = False
        # Where a backtick was left unpaired: the paragraph's later ones may pair either way.
        self._unpaired_at: int | None = None
        self._readers = {
            "\\": self._read_escape,
            "`": self._read_backticks,
            "!": self._read_exclamation,
            "[": self._read_bracket,
            "]": self._read_closing_bracket,
            "<": self._read_angle,
            "s": self._read_bare_handle,
        }

    def feed(self, chunk: str) -> str:
        """Take the next piece of the model's text, and give what can now be shown."""
        self._input.receive(chunk)
        # An empty piece says that something else has changed, such as a picture's verdict.
        if not chunk or self._input.is_worth_reading:
            self._read_all()
        return self._output.take_shown()

    def close(self) -> str:
        """Give what was held back."""
        self._read_all()
        self._input.close()
        return self.feed("")

    def end_of_block(self) -> str:
        """What to write so that the text after it stands in a paragraph of its own."""
        return self._output.closing_fence() + "\n\n"

    @property
    def stored(self) -> str:
        """Everything given so far, with its links unsigned."""
        return self._output.stored

    @property
    def citations(self) -> list[Citation]:
        """Where they stand in `stored`."""
        return self._links.citations

    @property
    def shifts(self) -> Shifts:
        """From offsets in `stored` to those in the text that was given."""
        return self._output.shifts

    @property
    def dropped(self) -> int:
        return self._links.dropped

    def _read_all(self) -> None:
        self._input.advance(_MAX_LOOKAHEAD)
        while True:
            try:
                while self._input.text:
                    self._read()
            except MoreTextNeededError:
                pass
            if not self._input.advance(_MAX_LOOKAHEAD):
                return

    def _read(self) -> None:
        text = self._input.text
        found = (LINE_END if self._in_code_line else _SPECIAL).search(text)
        if not found or found.start():
            self._copy(found.start() if found else len(text))
        elif self._in_code_line:
            self._in_code_line = False
        else:
            self._readers[text[0]]()

    def _copy(self, length: int) -> None:
        self._output.write(self._input.take(length))

    def _leave_if_code(self) -> bool:
        """Asked only before changing something, because it costs a parse."""
        self._in_code_line = self._output.block() == "code"
        return self._in_code_line

    def _read_escape(self) -> None:
        escaped = self._input.at(1)
        honoured = self._output.block() != "html" if escaped == "<" else escaped in "\\`[!"
        self._copy(2 if honoured else 1)

    def _read_backticks(self) -> None:
        run = self._input.through(_NOT_BACKTICK, _MAX_CONSTRUCT)
        closer = re.compile(rf"(?<!`){run}(?=[^`])|(?=[\r\n])")
        span = run + self._input.through(closer, _MAX_CONSTRUCT, len(run))
        paired = len(span) < _MAX_CONSTRUCT and re.fullmatch(f"{run}.*[^`]{run}", span)
        if paired and self._is_surely_code(span):
            self._copy(len(span))
            return
        block = self._output.block(run if paired else span)
        self._in_code_line = block == "code"
        self._copy(len(run))
        if block != "code" and (paired or block != "fence_start"):
            self._unpaired_at = self._output.length

    def _is_surely_code(self, span: str) -> bool:
        if self._unpaired_at is not None and self._output.has_blank_line_after(self._unpaired_at):
            self._unpaired_at = None
        return not (
            self._unpaired_at is not None
            or "|" in span  # A table's cells are split before code spans are found.
            or ("]:" in span and self._output.in_definition_label)
            or ("<" in span and self._output.block() == "html")
        )

    def _read_exclamation(self) -> None:
        if self._input.at(1) == "[":
            self._read_bracket(image=True)
        else:
            self._copy(1)

    def _read_bracket(self, *, image: bool = False) -> None:
        text = self._input.bracketed(int(image), _MAX_LABEL)
        if text is None:
            if self._input.ended and _CUT_OFF_HANDLE.fullmatch(self._input.text):
                self._replace(len(self._input.text), "", "")
            else:
                self._copy(1 + image)
            return
        end = image + len(text) + 2
        following = self._input.at(end)
        if following == "(" and (destination := self._destination(end, image)) is not None:
            if image and self._output.is_in_word and handles_in(destination):
                self._copy(1)  # An exclamation mark, and then a citation.
            else:
                self._replace(end + len(destination) + 2, text, destination, image=image)
        elif handles := handles_in(text):
            if not self._leave_if_code():
                self._copy(image)
                self._input.take(end - image)
                self._links.cite(handles)
        elif following == "(" and self._is_cut_off_link(end):
            self._replace(len(self._input.text), text, "", image=image)
        elif following == ":" and not image and self._output.at_line_start:
            self._read_definition(text, end)
        elif following == "[" or image:
            self._read_reference(text, end, image=image)
        else:
            self._copy(1)

    def _destination(self, start: int, image: bool) -> str | None:
        """`None` where the parentheses more likely hold prose or maths, as in `f[n](x)`."""
        inside = self._input.bracketed(start, _MAX_CONSTRUCT)
        if inside is None or _PROSE_IN_PARENTHESES.fullmatch(inside):
            return None
        made_up = _PLACEHOLDER.fullmatch(inside) and not self._output.is_in_word
        return inside if image or made_up or self._is_address(inside) else None

    def _is_address(self, destination: str) -> bool:
        return bool(_ADDRESS.search(destination)) or self._links.is_known(destination)

    def _read_bare_handle(self) -> None:
        """Models also write `(src-1a2b3c)`, `【src-1a2b3c】` or `[src-1a2b3c, p. 3]`."""
        starts_word = not re.match(r"[A-Za-z0-9/=._-]", self._output.last_character)
        word = self._input.through(_HANDLE_END, len("src-1a2b3c") + 2) if starts_word else ""
        if not (_BARE_HANDLE.fullmatch(word) and self._links.is_known(word)):
            self._copy(1)
        elif not self._leave_if_code():
            self._links.cite([self._input.take(len(word))])

    def _is_cut_off_link(self, start: int) -> bool:
        rest = self._input.through(re.compile(r"[\s)]"), _MAX_CONSTRUCT, start)
        return len(rest) < _MAX_CONSTRUCT and not re.search(r"[\s)]", rest)

    def _replace(self, length: int, text: str, destination: str, *, image: bool = False) -> None:
        if self._leave_if_code():
            return
        if image:
            self._links.image(text, destination)  # Before the markup is taken, as it may wait.
        self._input.take(length)
        if not image and not self._links.link(text, destination):
            self._input.put_back(text)

    def _read_definition(self, label: str, end: int) -> None:
        """No definition survives, so a reference that we overlook stays plain text."""
        if _PROSE_AFTER_COLON.match(self._input.through(_SECOND_WORD, _MAX_CONSTRUCT, end - 1)):
            self._copy(1)
            return
        line = self._input.through(LINE_END, _MAX_CONSTRUCT, end)
        defined = _DEFINITION.fullmatch(line)
        if not defined or not _DEFINED_ADDRESS.match(defined[1].lower()):
            self._copy(1)
        elif not self._leave_if_code():
            self._input.take(end + len(line))
            self._output.mark_seam()
            if _normal(label) not in self._definitions:
                self._definitions[_normal(label)] = defined[1]
                self._links.link(label, defined[1])

    def _read_reference(self, text: str, end: int, *, image: bool) -> None:
        label = self._input.bracketed(end, _MAX_LABEL) if self._input.at(end) == "[" else None
        is_indexing = self._output.is_in_word
        if label is None:
            unlikely = is_indexing or not image
        else:
            is_list = (text + label).isdigit() or label.startswith("^") or bool(handles_in(label))
            unlikely = not image and (is_indexing or is_list)
            end += len(label) + 2
        if unlikely:
            self._copy(1 + image)
        elif self._leave_if_code():
            return
        elif destination := self._definition_of(label or text):
            self._replace(end, text, destination, image=image)
        elif image and label is not None:
            self._replace(end, text, "", image=True)
        else:
            self._copy(1 + image)

    def _definition_of(self, label: str) -> str | None:
        """Holds a little text back to see whether the definition comes, as only that can tell."""
        key = _normal(label)
        if key not in self._definitions:
            words = r"\s+".join(map(re.escape, key.split()))
            definition = re.compile(
                rf"^[ \t>]*\[{words}\]:{_DEFINED_TARGET}[\r\n]", re.IGNORECASE | re.MULTILINE
            )
            ahead = self._input.through(definition, _MAX_WAIT_FOR_DEFINITION)
            is_all = self._input.ended and len(ahead) < _MAX_WAIT_FOR_DEFINITION
            if found := definition.search(ahead + "\n" * is_all):
                self._definitions[key] = found[1]
        return self._definitions.get(key)

    def _read_closing_bracket(self) -> None:
        """The net under `_read_bracket`: every link needs a `](` or a `]:`."""
        following = self._input.at(1)
        if following == "(":
            inside = self._input.bracketed(1, _MAX_CONSTRUCT)
            harmless = inside is not None and bool(_PROSE_IN_PARENTHESES.fullmatch(inside))
        elif following == ":":
            harmless = not self._output.in_definition_label or bool(
                _PROSE_AFTER_COLON.match(self._input.through(_SECOND_WORD, _MAX_CONSTRUCT))
            )
        else:
            harmless = True
        if harmless:
            self._copy(1)
        elif not self._leave_if_code():
            self._copy(1)
            if following == ":":
                self._output.write("\\" + self._input.take(1))
            elif inside is not None and self._is_address(inside):
                self._input.take(len(inside) + 2)
                self._links.link("", inside)
            else:
                self._output.write(" ")  # Ends the link's syntax, and means nothing in a formula.

    def _read_angle(self) -> None:
        token = self._input.through(_TOKEN_END, _MAX_CONSTRUCT)
        if autolink := _AUTOLINK.fullmatch(token):
            if self._links.is_mentioned(autolink[1]):
                self._copy(len(token))
            else:
                self._replace(len(token), autolink[1], autolink[1])
        elif len(token) == _MAX_CONSTRUCT:
            self._escape_angle()
        elif re.match(r"<[A-Za-z/!?]", token):
            self._read_tag(self._input.through(_TAG_END, _MAX_CONSTRUCT))
        else:
            self._copy(1)

    def _read_tag(self, tag: str) -> None:
        if _IMAGE_TAG.fullmatch(tag):
            self._replace(len(tag), "", "", image=True)
        elif _ANCHOR.fullmatch(tag) and (
            anchor := _ANCHOR.match(self._input.through(_ANCHOR_END, _MAX_CONSTRUCT))
        ):
            target = html.unescape(anchor[1] or anchor[2] or anchor[3] or "")
            self._replace(anchor.end(), anchor[4] or "", target)
        elif len(tag) == _MAX_CONSTRUCT or (
            _ACTIVE_TAG.match(tag)
            and (_INLINE_TAG.fullmatch(tag) or self._output.block(tag.splitlines()[0]) == "html")
        ):
            self._escape_angle()
        else:
            self._copy(1)

    def _escape_angle(self) -> None:
        """Show as text a tag that could load or run something."""
        if not self._leave_if_code():
            self._input.take(1)
            self._output.write("&lt;")


def _normal(label: str) -> str:
    return " ".join(label.lower().split())
