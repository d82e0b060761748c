"""Headings that carry their meaning, and those that several results share."""

from typing import Self


class Heading(str):
    """A page explains it. Plain text gets no meaning, so a user's column never gets one of ours."""

    meaning: str

    def __new__(cls, text: str, meaning: str = "") -> Self:
        heading = super().__new__(cls, text)
        heading.meaning = meaning
        return heading


CONFIDENCE = Heading(
    "conf.", "Confidence: of the pairs of rows that agree on the left, the share that agree on the right too"
)
BASELINE = Heading("base", "Baseline: the confidence with nothing on the left")
MU_PLUS = Heading("mu+", "How much of the way from chance (0) to an exact rule (1) this one goes")
SUPPORT = Heading("support", "The share of all pairs of rows that agree on the left")
GROUPS = Heading("groups", "How many different values the left side has")
COVERAGE = Heading("cover", "The share of rows with no NULL on the left")
BAD_ROWS = Heading(
    "bad rows", "Rows that lack their group's commonest value, repeat a key, or have no parent"
)
NO_ATTRIBUTE = Heading("{}", "no attribute, so all rows are one group")  # a cell
