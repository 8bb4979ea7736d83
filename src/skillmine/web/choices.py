"""All that a person has said about one upload, and the options that it stands for."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from skillmine.core.errors import InputError
from skillmine.core.notes import Option
from skillmine.web.fields import COLUMN_SETTINGS, SETTINGS
from skillmine.web.uploads import Upload

_KEPT = (*SETTINGS, *COLUMN_SETTINGS, "task", "topics_from")
_PLACE = re.compile(r"row \d+|column [A-Z]+")


@dataclass(eq=False)
class Choices:
    files: dict[str, Upload] = field(default_factory=dict)  # by the form's field
    settings: dict[str, str] = field(default_factory=dict)  # as typed
    anonymous: bool = False
    roles: dict[str, str] = field(default_factory=dict)  # column or row -> its corrected role
    key: dict[str, str] = field(default_factory=dict)  # item -> right answer; all, once one changes
    key_marks: dict[str, float] = field(default_factory=dict)  # the full marks that go with it
    regraded: dict[str, str] = field(default_factory=dict)  # item -> right answer, in a marked file
    tags: dict[str, str] = field(default_factory=dict)  # item -> its topics, where they were typed
    repaired: pd.DataFrame | None = None  # the topics, with the repairs that were accepted

    def take_settings(self, form: Mapping[str, str]) -> None:
        """The page's forms change only the fields that they hold. Any other says everything."""
        before, whole = self.settings, "partial" not in form
        sent = {name: form[name].strip() for name in _KEPT if name in form}
        self.settings = {n: text for n, text in (sent if whole else before | sent).items() if text}
        if whole or "task" in form:
            self.anonymous = "anonymous" in form

        def changed(name: str) -> bool:
            return before.get(name) != self.settings.get(name)

        if changed("sheet") or changed("items_in_rows"):
            self.roles = {}
        if changed("topics_from"):
            self.tags = {}

    def take_file(self, role: str, upload: Upload | None) -> None:
        """Put a file in place of what was typed or uploaded for that field."""
        if upload:
            self.files[role] = upload
        else:
            self.files.pop(role, None)
        if role == "answers":
            self.settings.pop("sheet", None)
            # In another file, the same place may hold another student or question.
            self.roles = {n: role for n, role in self.roles.items() if not _PLACE.fullmatch(n)}
            self.files = {name: file for name, file in self.files.items() if not file.is_sheet}
        elif role == "key":
            self.key = {}
        elif role == "q":
            self.tags, self.repaired = {} if upload else self.tags, None
            self.settings.pop("topics_from", None)

    def options(self, task: str | None = None) -> dict[str, Any]:
        """Return the keywords of the reading, and those of `task`."""
        options: dict[str, Any] = {n: self.files[n] for n in ("key", "items") if n in self.files}
        if typed := {item: key for item, key in self.key.items() if key}:
            marks = [self.key_marks.get(item, 1) for item in typed]
            options["key"] = pd.DataFrame(
                {"item": [*typed], "key": [*typed.values()], "marks": marks}
            )
        if self.roles:
            options["roles"] = dict(self.roles)
        for name, text in self.settings.items():
            if name in COLUMN_SETTINGS:
                options[name] = text
            elif name in SETTINGS and task in (SETTINGS[name].tasks or [task]):
                try:
                    options[name] = SETTINGS[name].convert(text)
                except ValueError:
                    template = "{cure} takes " + SETTINGS[name].takes + ", not {text!r}."
                    raise InputError(template, cure=Option(name), text=text) from None
        return options

    def in_words(self, task: str) -> Iterator[str]:
        """Say what an analysis is given besides the answers and the topics."""
        for name in self.options(task):
            if name in SETTINGS:
                setting, text = SETTINGS[name], self.settings[name]
                yield f"{setting.label}: {(setting.options or {}).get(text, text)}"
        if self.key or self.regraded or self.roles:
            yield "With your corrections"
        if self.anonymous:
            yield "Names left out"
