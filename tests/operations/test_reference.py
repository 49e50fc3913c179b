"""The manual's table comes from the rows."""

from tests.operations import reference


def test_the_page_is_current():
    page = reference.PAGE.read_text(encoding="utf-8")
    assert reference.table() in page, "run: python -m tests.operations.reference"
