"""The names that a person gave to skills, carried from one analysis of an upload to the next."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from skillmine.core.errors import InputError
from skillmine.core.findings import Findings
from skillmine.report.naming import suggested_names
from skillmine.result import Result

_SAME_SKILL = 0.75  # the share of their questions that two skills must have in common


class Identity(NamedTuple):
    """What makes a skill the same in another analysis."""

    topic: str | None  # its name among the topics given; a skill that was found has only a number
    items: frozenset[str]

    def likeness(self, other: "Identity") -> float:
        if self.topic is not None and other.topic is not None:
            return 2.0 * (self.topic == other.topic)
        return len(self.items & other.items) / max(len(self.items | other.items), 1)


class NamedSkill(NamedTuple):
    identity: Identity
    first_name: str
    name: str
    suggestion: str


@dataclass
class Names:
    given: dict[Identity, str] = field(default_factory=dict)

    def remember(self, identity: Identity, name: str) -> None:
        others = self.given.items()
        self.given = {i: n for i, n in others if i.likeness(identity) < _SAME_SKILL}
        self.given[identity] = name

    def applied(self, result: Result, topics: Collection[str]) -> tuple[Result, list[NamedSkill]]:
        """Rename a new result's skills as their like were, and describe them."""
        findings, names = result.findings, dict[str, str]()
        identities = _identities(findings, () if findings.is_discovery else topics)
        for known, name in self.given.items():
            likeness = {skill: known.likeness(each) for skill, each in identities.items()}
            best = max(likeness, key=likeness.__getitem__, default="")
            if likeness.get(best, 0) >= _SAME_SKILL:
                names[best] = name
        offered = {skill: each.name for skill, each in suggested_names(findings).items()}
        with suppress(InputError):  # a name may now be another topic's
            result = result.rename(names) if names else result
        return result, [
            NamedSkill(identity, first, name, offered.get(first, ""))
            for (first, identity), name in zip(
                identities.items(), result.findings.skill_names, strict=True
            )
        ]


def typed_names(form: Mapping[str, str], skills: list[NamedSkill]) -> dict[str, str]:
    """Return the names that a form changes, from those that it showed."""
    names = {}
    for at, skill in enumerate(skills):
        shown = form.get(f"shown-{at}", skill.name)
        typed = form.get(f"name-{at}", shown)
        if typed == shown and "suggested" in form and skill.name == skill.first_name:
            typed = skill.suggestion or shown
        if typed != shown:
            names[skill.name] = typed
    return names


def _identities(findings: Findings, topics: Collection[str]) -> dict[str, Identity]:
    q = findings.q
    return {
        skill: Identity(
            skill if q is None or skill in topics else None,
            frozenset(() if q is None else q.index[q[skill] == 1]),
        )
        for skill in findings.skill_names
    }
