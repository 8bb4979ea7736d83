"""The one error that users can mend."""

from typing import Any

from skillmine.core.notes import Note, Option, phrase


class InputError(ValueError):
    """A fault in the data or options; the message names the place, the cause and the cure.

    With facts, `cause` is a note's template. A cure is then an `Option` among them, which each
    front end words in its own way, and the file or cell at fault is the fact `place`.
    """

    def __init__(self, cause: str | Note = "", /, **facts: Any) -> None:
        if not isinstance(cause, Note):
            cause = phrase(cause, **facts) if facts else phrase("{cause}", cause=str(cause))
        super().__init__(str(cause))
        self.note = cause

    def __str__(self) -> str:
        return str(self.note)

    @property
    def cures(self) -> list[str]:
        """The keywords of the options that may settle it."""
        return list(dict.fromkeys(option.name for option in self.note.mentions(Option)))
