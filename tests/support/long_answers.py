"""Answers of any length, in the shapes that are hardest for the citation filter."""

from shared.citations.filter import CitationFilter
from shared.citations.sources import CitableSources
from shared.retrieval.port import Source
from shared.turn.request import History

_SOURCE = Source("Policy", "policy.pdf", "Text.")
_CITE = f"[{CitableSources(History()).handle_for(_SOURCE)}]"
_GONE = "[src-000000]"
_FENCE = "```\ncode\n```\n"

# What each begins with, and what it then repeats. Several parts share the length.
SHAPES = {
    "plain text": ("", "Costs, in euros, are as she says! "),
    "paragraphs": ("", f"It is so {_CITE}.\n\n"),
    "one line of links": (_FENCE, f"so {_CITE} and [this](//made.up) "),
    "one paragraph": (_FENCE, f"It is so {_CITE}.\n"),
    "hanging paragraph": ("It begins\n", f"    and goes on {_CITE}\n"),
    "nested list": ("- a\n", f"    - It is so {_CITE}.\n"),
    "one list item": ("1. a\n", f"\n   ```\n   code\n   ```\n   So {_CITE}.\n"),
    "quotation": (_FENCE, f"> It is so {_CITE}.\n>\n"),
    "table": (f"{_FENCE}|a|b|\n|-|-|\n", f"| `a` | It is so {_CITE} |\n"),
    "HTML block": ("<div>\n", f"It is so {_CITE} <b c=d>\n"),
    "one fence": ("```\n", "rows[0](a.b) = `c`\n"),
    "many fences": ("", f"{_FENCE}So {_CITE}.\n"),
    "fences in quotations": ("", "> ```\nlazy\n"),
    "indented code": ("a\n\n", f"    rows {_CITE}\n"),
    "blank lines": (_FENCE, f"\n{_GONE}"),
    "code spans": ("` ", "and `a | b` or ``c`` "),
    "open code span": ("`", "and so on "),
    "open brackets": ("", "[a [b and so on, and so on "),
    "open link": ("[a](", "and-so-on/"),
    "open tag": ("<a ", "and so on "),
    "labels": ("", "[a]: b\nand c]: d\n"),
    "references": ("", "See [a][b], which is not defined. "),
    "one long word": ("", f"a{_CITE}"),
    "line after tildes": ("~~~", f"`a|b` {_CITE} "),
    "almost a table": ("a\n", f"> |-\n    -|-{_GONE}\n"),
    "tables in a fence": ("a\n", f"-|-\n~~~|a{_GONE}\n"),
    "fence or table": ("~~~a|b\n-|-\n", f"~~~\nIt is so {_CITE}.\n"),
    "long line, then blank": ("<b> ", "and so on ", f"\n{_GONE}"),
    "unclosed anchor": ("<a ", "href="),
    "unclosed picture": ("<img ", "="),
    "unclosed address": ("<a", "@"),
    "unclosed label": ("[a", "]:"),
    "unclosed spaces": ("[a](b", " ", "c.de)"),
}


def long_answer(shape, length):
    start, *parts = SHAPES[shape]
    return start + "".join(part * (length // len(parts) // len(part)) for part in parts)


def filtered(text, chars_per_delta):
    sources = CitableSources(History())
    sources.add(_SOURCE)
    citations = CitationFilter(sources, str)
    deltas = (text[at : at + chars_per_delta] for at in range(0, len(text), chars_per_delta))
    return "".join(map(citations.feed, deltas)) + citations.close() + citations.end_of_block()
