"""Which words of a question are searched for."""

import pytest

from shared.documents.words import key_words, languages_of, words


@pytest.mark.parametrize(
    ("question", "searched"),
    [
        ("co-pay amount", "co pay amount"),
        ("Surface Pro warranty", "Surface Pro warranty"),
        ("Co je nárok pro rodiče?", "nárok rodiče"),
    ],
)
def test_a_word_that_is_common_elsewhere_still_counts_in_english(question, searched):
    assert key_words(question) == searched.split()


def test_words_are_split_the_same_way_whatever_else_the_text_holds():
    plain = "It's snake_case, 40-50% (a/b)\x1fend"
    expected = ["It", "s", "snake", "case", "40", "50", "a", "b", "end"]
    assert words(plain) == expected
    assert words(f"{plain}—ﬁné\ud800x“PDF文件”") == [*expected, "finé", "x", "PDF", "文件"]


ENGLISH = """An employee who travels for work keeps every receipt and sends in a claim within two
weeks. The manager approves it, or says in writing why it is refused. If a ticket is lost, the
travel desk can give a copy, but that takes some days. Hotels are booked through the desk as well,
and breakfast is part of the price. Nobody has to pay for a long trip in advance: the company lends
a card for it. Whoever is ill on the way calls the office first and the insurer after that. We pay
all claims with the next salary, unless the amount is large and the employee asks to have it
sooner."""
# It shares "is", "in", "of", "we" and "was" with English.
DUTCH = """Wie voor het werk reist, bewaart elke bon en dient binnen twee weken een declaratie in.
De leidinggevende keurt die goed, of legt uit waarom er iets niet in orde was. Als een kaartje kwijt
is, kan de reisbalie een kopie geven, maar dat duurt enkele dagen. Ook hotels boeken we via de
balie, en het ontbijt zit in de prijs. Niemand hoeft een lange reis voor te schieten: daarvoor is er
een kaart van het bedrijf. Wie onderweg ziek wordt, belt eerst het kantoor en daarna de verzekeraar.
We betalen alles met het volgende salaris, tenzij het bedrag hoog is of de medewerker er eerder om
vraagt."""


@pytest.mark.parametrize(("text", "languages"), [(ENGLISH, []), (DUTCH, ["nl"])], ids=["en", "nl"])
def test_a_whole_passage_has_the_language_of_its_first_sentence(text, languages):
    assert len(words(text)) > 100
    assert languages_of(text) == languages_of(text.partition(".")[0]) == languages
