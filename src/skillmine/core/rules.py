"""How an item's skills combine."""

from enum import StrEnum


class Rule(StrEnum):
    """The values are the words in the `rule` column of the item table."""

    NONE = ""  # the item needs no skill
    ONE_SKILL = "one skill"
    NEEDS_ALL = "needs all"
    NEEDS_ANY = "needs any"
    ADDS_UP = "adds up"
    MIXED = "mixed"
