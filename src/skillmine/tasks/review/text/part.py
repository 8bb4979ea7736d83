"""What one subject adds to a review."""

from collections.abc import Sequence
from typing import NamedTuple

from skillmine.core.findings import Section
from skillmine.core.notes import Note

MOST_LINES, MOST_ROWS, MOST_NAMED = 8, 25, 3


class Part(NamedTuple):
    headline: Sequence[Note] = ()
    advice: Sequence[Note] = ()
    sections: Sequence[Section] = ()
    warnings: Sequence[Note] = ()
