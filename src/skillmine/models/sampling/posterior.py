"""Several chains' runs, with their skills aligned and their draws pooled."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from skillmine.core.alignment import matching_order
from skillmine.core.arrays import Floats, Ints
from skillmine.core.scales import MasteryScale
from skillmine.models.sampling.chain import Run
from skillmine.models.sampling.rows import to_cells, to_masks


@dataclass(frozen=True, eq=False)
class Posterior:
    runs: list[Run]
    orders: list[Ints]  # for each run, its own number for each pooled skill
    rows: Ints  # (draws, items) masks over the pooled skills
    q: Ints  # (items, skills) each item's most frequent row
    certainty: Floats  # (items,) how frequent that row is
    probability: Floats  # (items, skills)
    disagreement: Floats  # (items,) the widest gap between two runs' chances for that row

    @classmethod
    def of(cls, runs: list[Run], *, align: bool = True) -> Self:
        """Pool runs, best first. Aligned skills are numbered in order of their items."""
        skills = runs[0].chain.skills
        orders: list[Ints] = [np.arange(skills)] * len(runs)
        if align:
            means = [to_cells(run.rows, skills).mean(axis=0) for run in runs]
            reference = means[0]
            for _ in range(2):
                orders = [matching_order(reference, mean) for mean in means]
                reference = np.mean([m[:, o] for m, o in zip(means, orders, strict=True)], axis=0)
            likely = reference > 0.5
            first_item = np.where(likely.any(axis=0), likely.argmax(axis=0), len(likely))
            orders = [order[np.argsort(first_item, kind="stable")] for order in orders]
        by_run = [reordered(run.rows, order) for run, order in zip(runs, orders, strict=True)]
        rows = np.concatenate(by_run)
        likeliest = np.array([_most_frequent(draws) for draws in rows.T])
        shares = np.array([(draws == likeliest).mean(axis=0) for draws in by_run])
        probability = np.column_stack([((rows >> k) & 1).mean(axis=0) for k in range(skills)])
        q = to_cells(likeliest, skills)
        return cls(runs, orders, rows, q, shares.mean(axis=0), probability, np.ptp(shares, axis=0))

    def snapshots(self) -> Iterator[tuple[dict[str, Any], Ints]]:
        """Yield each kept draw of the parameters, with its run's order of skills."""
        for run, order in zip(self.runs, self.orders, strict=True):
            for snapshot in run.snapshots:
                yield snapshot, order


class Description(NamedTuple):
    """A posterior in the terms that results and saved models use."""

    scorer: str
    parameters: Mapping[str, Any]
    item_columns: Mapping[str, Any]  # 'rule', then the model's own
    loadings: Floats | None  # (items, skills)
    correlations: Floats  # (skills, skills)
    mastery_scale: MasteryScale


def reordered(rows: Ints, order: Ints) -> Ints:
    """Return masks over the skills listed in `order`."""
    return to_masks((rows[..., None] >> order) & 1)


def _most_frequent(values: Ints) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])
