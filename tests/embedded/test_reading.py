"""What the reader is shown of rows, slides and lists, and what its opinion counts for."""

import pytest

from tests.embedded.test_rival_statements import bold, quoted, source

ROOMS = source(
    "Meeting rooms.csv",
    """\
Room: Cosmos; Floor: 2; Capacity: 14; Equipment: Projector, whiteboard; Contact: Dana Whitfield
Room: Orbit; Floor: 3; Capacity: 4; Equipment: Whiteboard; Contact: Pavel Novak""",
)
DELIVERY = source(
    "Price list.xlsx",
    """\
Zone: Highlands; Standard: £22; Express: £45; Free above: £800
Zone: Ireland; Standard: £35; Express: £70; Free above: £1,200""",
    "Delivery",
)
PROJECTS = source(
    "Projects.xlsx",
    """\
Project: Juniper; Client: BioNord; Manager: Leo Duarte; Status: Delayed; Team size: 3
Project: Maple; Client: City Hospital; Manager: Yuki Mori; Status: Finished; Team size: 11""",
)
APPROVALS = source(
    "Purchasing.pdf", "Order value: Over 10,000 euros; Approver: Finance director; Quotes needed: 3"
)
LIMITS = source(
    "Travel and expenses.pdf",
    """\
City: London; Hotel per night: £180; Meals per day: £45
City: Europe; Hotel per night: £150; Meals per day: £50""",
    "Limits",
)


async def test_a_column_may_be_asked_for_in_other_words(local_models):
    assert "14" in bold((await quoted(local_models, "How many people fit in Cosmos?", ROOMS))[0])
    found = await quoted(local_models, "Who is the customer for Maple?", PROJECTS)
    assert bold(found[0]) == "City Hospital"


@pytest.mark.parametrize(
    ("question", "table"),
    [
        ("How much can I spend on a rental car in London?", LIMITS),
        ("Where is the Juniper team based?", PROJECTS),
        ("Who is the finance director?", APPROVALS),
    ],
)
async def test_a_row_is_no_answer_about_another_column_or_row(local_models, question, table):
    assert not (await quoted(local_models, question, table))[0].is_answer


async def test_neither_another_row_nor_a_loose_match_stands_in_for_a_missing_row(local_models):
    results = "• Revenue: £4.2m, up 9% on last year\n• New customers: 37\n• On-time delivery: 96%"
    slide = source("All hands Q3.pptx", results, "Q3 results")
    found = await quoted(local_models, "how much is delivery to spain", DELIVERY, slide)
    assert not found[0].is_answer


async def test_a_slides_items_are_read_under_its_title(local_models):
    items = "• Building work starts in November\n• Opens in May\n• Project lead: Tom Brennan"
    slide = source("All hands.pptx", items, "Hull warehouse extension")
    found = await quoted(local_models, "When does the new warehouse open?", slide)
    assert "May" in bold(found[0])


async def test_an_answer_in_another_passage_does_not_speak_for_the_quoted_one(local_models):
    driving = "Use of a private car is reimbursed at 45p per mile. Fines are never reimbursed."
    found = await quoted(
        local_models,
        "What is the limit for taxi fares?",
        LIMITS,
        source("Travel and expenses.pdf", driving, "Driving"),
    )
    assert not found[0].is_answer


async def test_yes_or_no_is_answered_by_the_statement_that_names_the_thing(local_models):
    text = """\
The Chief Financial Officer (CFO) is a key member of the leadership team.
Qualifications:
• Ten years in finance
• Master's degree or CPA certification preferred"""
    role = source("Roles.md", text, "Chief Financial Officer")
    assert "CPA" in (await quoted(local_models, "Do you need a CPA to be CFO?", role))[0].text
