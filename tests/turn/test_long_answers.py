"""The citation filter's work grows no faster than the answer, and its shortcuts change nothing."""

import random
import sys

import pytest

from shared.citations.filter import CitationFilter
from shared.citations.parser import commonmark
from shared.citations.sources import CitableSources
from shared.turn.request import History
from tests.support.long_answers import SHAPES, filtered, long_answer
from tests.turn.test_citations import GONE, RENDERERS, A, assert_only_real_links, run

MARKS = ["", "", "", "> ", ">", "- ", "-", "  ", "   ", "    ", "\t", "1. ", "2. ", "10) "]
LINES = [
    *("", "", "a", "```", "```", "~~~", "````", "<div>", "<pre>", "</pre>", "===", "# h"),
    *("a|b", "-|-", "long " * 110, "```" + "long " * 110, "<b " + "long " * 110 + ">"),
]
TRAPS = [
    *(f"[{A}]", f"[{GONE}]", "[x](//evil.example)", "\\<img src=x>", "`", "`a|b`", "[a", "b]: c"),
    *("[x][y]", "[y]: //evil.example", "[x](" + "long" * 60, "<a href=//evil.example>", "\r"),
]


def document(chance, endings, length):
    """Lines that often go on with the quotations and lists of the one before."""
    lines, marks = [], ""
    for _ in range(length):
        if chance.random() < 0.4:
            marks = "".join(chance.choices(MARKS, k=chance.randint(0, 3)))
        elif chance.random() < 0.7:
            marks = "".join(mark if mark in ">\t" else " " for mark in marks)
        lines.append(marks + "".join(chance.choices(endings, k=chance.choice([1, 1, 2]))))
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(3))
def test_a_long_answer_is_the_same_however_it_is_split(seed):
    chance = random.Random(seed)
    for _ in range(8):
        text = document(chance, LINES + TRAPS, 50)
        whole = run([text])[0]
        assert_only_real_links(whole)
        for size in (1, chance.randint(2, 40), chance.randint(41, 2000)):
            assert run([text[at : at + size] for at in range(0, len(text), size)])[0] == whole


def is_code(text, renderer):
    line = text.count("\n")
    blocks = (token for token in renderer.parse(text) if token.type in ("fence", "code_block"))
    return any(b.map[0] + (b.type == "fence") <= line < b.map[1] for b in blocks)


def test_code_is_where_a_parser_of_the_whole_answer_finds_it():
    chance, verdicts = random.Random(0), set()
    for _ in range(80):
        lines = f"a\n{document(chance, LINES, 45)}".split("\n")
        # A handle that resolves to nothing makes the filter ask, and is dropped outside code.
        text = "\n".join(line + f"[{GONE}]" * (chance.random() < 0.3) for line in lines)
        before, link, _ = run([text + "x [b](//made.up)"])[0].rpartition("[b](//made.up)")
        shown = before if link else run([text + "x "])[0]
        assert bool(link) == all(is_code(shown, renderer) for renderer in RENDERERS), text
        verdicts.add(bool(link))
    assert verdicts == {True, False}


def work(text, chars_per_delta):
    """Counts the calls made, and the characters in every string that a function ends up with."""
    calls = characters = 0

    def count(frame, event, result):
        nonlocal calls, characters
        calls += 1
        if event == "return" and "citations" in frame.f_code.co_filename:
            held = (result, *frame.f_locals.values())
            characters += sum(len(each) for each in held if isinstance(each, str))

    sys.setprofile(count)
    try:
        filtered(text, chars_per_delta)
    finally:
        sys.setprofile(None)
    return calls, characters


def assert_linear(shape, length, chars_per_delta):
    short, long = (work(long_answer(shape, n), chars_per_delta) for n in (length, 3 * length))
    assert max(more / less for less, more in zip(short, long, strict=True)) < 4.5, short + long


@pytest.mark.parametrize("shape", SHAPES)
def test_three_times_the_text_is_about_three_times_the_work(shape):
    # The filter looks up to 4,000 characters ahead for these, so both lengths are past that.
    looks_ahead = shape.startswith(("open", "unclosed", "references"))
    # A line of 350 characters is too short to be abridged.
    needs_length = looks_ahead or shape.startswith("long line")
    assert_linear(shape, 5000 if needs_length else 700, sys.maxsize)


@pytest.mark.parametrize("shape", ["open code span", "open link", "open tag", "references"])
def test_held_text_is_not_read_again_for_each_character(shape):
    assert_linear(shape, 1000, 1)


@pytest.mark.parametrize(("closer", "is_html"), [("</pre>", False), ("</ul>", True)])
def test_what_closes_a_block_in_the_middle_of_a_long_line_is_not_forgotten(closer, is_html):
    """In HTML a backslash escapes nothing, so the tag after it must be made text."""
    line = "long " * 300 + closer + " long" * 300
    text = f"<pre>\n{line}\n\n[{GONE}]\n[{GONE}]\n\\<b c=d>"
    assert run([text])[0].endswith("\\&lt;b c=d>" if is_html else "\\<b c=d>")


def test_text_after_a_long_wait_comes_soon():
    citations = CitationFilter(CitableSources(History()), str)
    text = "`" + "code " * 160 + "`" + " more" * 20
    assert "".join(map(citations.feed, text)).startswith(text[:802])


def test_a_fence_that_is_too_long_to_follow_costs_little_and_protects_no_link(monkeypatch):
    sizes, parse = [], commonmark(plus=(), without=("inline", "reference")).parse

    def counting(text):
        sizes.append(len(text))
        return parse(text)

    monkeypatch.setattr(parse.__self__, "parse", counting)
    line = "[x](//made.up)\n"
    text = "a\n" + "~" * 50_000 + "\n" + line * 3000
    shown = run([text])[0]
    assert 0 < sum(sizes) < 30 * len(text)
    assert shown.startswith(text[: 50_003 + len(line)])
    assert shown.endswith("x\n" * 2900)


def test_a_very_long_line_of_code_leaves_the_code_after_it_as_it_is():
    text = "```js\n" + "a[0](b);" * 5000 + "\n" + "c[1](d) + `e` + `f`\n" * 300 + "```\n"
    assert run([text])[0] == text
