"""A caller's own labels for students and items, which reading turned into text."""

from collections.abc import Hashable
from typing import Any, NamedTuple, Self

import pandas as pd

from skillmine.core.errors import InputError
from skillmine.core.findings import Findings
from skillmine.files.table import tidy


class Labels(NamedTuple):
    student: dict[str, Hashable]
    item: dict[str, Hashable]

    @classmethod
    def of(cls, findings: Findings, students: Any, items: Any) -> Self:
        axes = [axis for table in findings.named_tables().values() for axis in table.axes]

        def by_name(noun: str, given: Any) -> dict[str, Hashable]:
            if given is None:
                return {}
            names = next((list(each) for each in axes if each.name == noun), [])
            labels = pd.Index(given)
            # A frame's own numbering names nobody, and so was not read.
            if labels.name is None and labels.equals(pd.RangeIndex(len(labels))):
                found = dict(zip(names, labels, strict=True)) if len(names) == len(labels) else {}
            else:
                found = {tidy(label): label for label in labels.unique()}
            if found.keys().isdisjoint(names):
                raise InputError(
                    "These are not the labels of the result's {noun}s, which are {names:4}.",
                    noun=noun,
                    names=names or ["none"],
                )
            return found

        return cls(by_name("student", students), by_name("item", items))

    def put_on(self, _: str, table: pd.DataFrame) -> pd.DataFrame:
        for noun, labels in self._asdict().items():
            for axis in (0, 1):
                if table.axes[axis].name == noun:
                    table = table.rename(labels, axis=axis)
            if noun in table.columns:
                table = table.assign(**{noun: [labels.get(name, name) for name in table[noun]]})
        return table
