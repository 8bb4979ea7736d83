"""All that `score` needs, as plain data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from skillmine.core.arrays import Floats, Ints
from skillmine.core.errors import InputError
from skillmine.core.marks import MOST_LEVELS, MarkScale
from skillmine.core.responses import Responses
from skillmine.core.scales import MasteryScale


@dataclass(frozen=True, kw_only=True, eq=False)
class SavedModel:
    """The content of model.json. Skills and items appear in `parameters` by position only."""

    model: str  # the name that users know, such as 'topics' or 'dina'
    scorer: str  # the package under `models` whose `scoring.load` reads the parameters
    verdict: str
    skills: tuple[str, ...]
    items: tuple[str, ...]
    full_marks: tuple[float, ...]
    parameters: Mapping[str, Any]  # arrays, or values that JSON can hold
    prerequisites: tuple[tuple[int, int], ...] = ()  # direct links (before, after), by position
    reading: Mapping[str, Any] = field(default_factory=dict)  # options, as `read` takes them

    @classmethod
    def of(
        cls,
        responses: Responses,
        skills: Iterable[str],
        model: str,
        scorer: str,
        verdict: str,
        parameters: Mapping[str, Any],
    ) -> Self:
        """Describe a model fitted to the items of `responses`."""
        return cls(
            model=model,
            scorer=scorer,
            verdict=verdict,
            skills=tuple(skills),
            items=tuple(responses.items),
            full_marks=tuple(map(float, responses.full_marks)),
            parameters=parameters,
            reading=responses.read_with,
        )

    def floats(
        self, name: str, shape: tuple[int | None, ...], low: float = -1e6, high: float = 1e6
    ) -> Floats:
        """Return a checked parameter; None in `shape` allows any length."""
        try:
            values = np.array(self.parameters[name], dtype=float)
        except (KeyError, TypeError, ValueError, OverflowError):
            raise damaged(f"'{name}' is missing or is not a table of numbers") from None
        if values.ndim != len(shape) or any(
            wanted not in (None, found) for wanted, found in zip(shape, values.shape, strict=True)
        ):
            raise damaged(f"'{name}' does not match the model's items and skills")
        if not ((values >= low) & (values <= high)).all():
            raise damaged(f"'{name}' has values outside {low:g} to {high:g}")
        return values

    def ints(self, name: str, shape: tuple[int | None, ...], low: int, high: int) -> Ints:
        """Return a checked parameter of whole numbers. Kernels index with these unchecked."""
        values = self.floats(name, shape, low, high)
        if (values != np.round(values)).any():
            raise damaged(f"'{name}' must hold whole numbers")
        return values.astype(np.int64)

    def mark_scale(self) -> MarkScale:
        """Return the scale stored under 'cuts' and 'worth'."""
        cuts = self.floats("cuts", (len(self.items), None), 0, 2)
        if not 0 < cuts.shape[1] < MOST_LEVELS or (cuts[:, 0] > 1).any():
            raise damaged("'cuts' has an impossible number of steps")
        return MarkScale(cuts, self.floats("worth", (len(self.items), cuts.shape[1] + 1), 0, 1))


class Scores(NamedTuple):
    mastery: Floats  # student x skill, 0 to 1
    predicted: Floats | None  # student x item, the expected share of full marks
    levels: Floats | None = None  # student x skill, in standard deviations of the group studied
    level_errors: Floats | None = None


class Trace(NamedTuple):
    """A row for each answer, in the order given."""

    predicted: Floats  # (answers,) from the student's earlier answers alone
    mastery: Floats  # answer x skill, after the answer
    skills: Ints | None = None  # the skill of each cell of `mastery`, or -1; None if all are there


class Scorer(Protocol):
    @property
    def mastery_scale(self) -> MasteryScale: ...

    @property
    def uses_every_attempt(self) -> bool:
        """Whether it follows practice, and so takes repeated answers to an item in their order."""

    def score(self, responses: Responses, *, predict: bool) -> Scores:
        """Score answers to the model's items. A student's scores depend on their answers alone."""


@runtime_checkable
class PracticeScorer(Scorer, Protocol):
    """A scorer that uses every attempt."""

    @property
    def uses_time(self) -> bool: ...

    def trace(self, responses: Responses) -> Trace:
        """Follow answers that are grouped by student."""


def damaged(fault: str) -> InputError:
    return InputError(
        f"The saved model is damaged: {fault}. Restore model.json from a copy, or make it again."
    )
