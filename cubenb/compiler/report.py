"""The buffer of u32 words through which shaders report faults and printed lines.

It holds a header, a ring of fault records (one for each launch in flight), and the printed lines. The host
zeroes it, and zeroes again what it has read.
"""

from __future__ import annotations

ANY_FAULT = 0
"""Header word: not zero once some launch has faulted."""
LINES_WANTED = 1
"""Header word: how many lines units tried to print, dropped ones included."""
HEADER_WORDS = 4

RECORDS = 4096
RECORD_WORDS = 8
SITE, UNIT, CUBE, DETAILS, STOP, CLAIMED = 0, 1, 2, 3, 5, 6
"""A fault record: 1 + the site's number (0 for no fault), UNIT_POS, CUBE_POS, two details, a flag that
tells the launch's loops to stop, and a flag by which the first unit to report claims the record."""

LINES_START = HEADER_WORDS + RECORDS * RECORD_WORDS
MAX_LINES = 4096
"""The most lines that one launch prints."""
LINE_WORDS = 40
LINE_HEADER_WORDS = 3
"""A line: the print statement's number, UNIT_POS, CUBE_POS, then the values' bits."""

WORDS = LINES_START + MAX_LINES * LINE_WORDS


def record_start(record: int) -> int:
    """The first word of a fault record, which a launch is given as its `record` input."""
    return HEADER_WORDS + record * RECORD_WORDS
