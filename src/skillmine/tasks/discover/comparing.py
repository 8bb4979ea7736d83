"""A discovered Q-matrix beside a known one."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from skillmine.core.alignment import aligned, items_right, matching_order
from skillmine.core.arrays import Floats
from skillmine.core.findings import Findings, Section
from skillmine.core.notes import Note, phrase
from skillmine.core.parallel import seed_sequence
from skillmine.core.responses import Responses
from skillmine.papers.topic_effect import topic_effect, why_no_topic_effect

_MOST_SHOWN_SKILLS = 10
_EFFECTS = {
    "topic_sd": "topic skill",
    "ability_sd": "general ability",
    "difficulty_sd": "item difficulty",
    "topic_over_ability": "topic / ability",
    "topic_over_difficulty": "topic / difficulty",
}


class _Part(NamedTuple):
    name: str
    table: pd.DataFrame
    statistics: dict[str, Any]
    section: Section


def compared_with(result: Findings, given_q: pd.DataFrame, seed: int) -> Findings:
    """Add the accuracy against a known Q and, where that gives topics, the topic effect."""
    assert result.q is not None and result.responses is not None
    shuffling, sampling = np.random.default_rng(seed_sequence(seed)).spawn(2)
    known = given_q[given_q.any(axis=1)]
    parts = [_agreement(known, result.q.loc[known.index], len(given_q), shuffling)]
    if not why_no_topic_effect(known):
        parts.append(_topic_effect(result.responses, known, sampling))
    return replace(
        result,
        given_q=given_q,
        statistics={**result.statistics, **{k: v for p in parts for k, v in p.statistics.items()}},
        tables={**result.tables, **{part.name: part.table for part in parts}},
        sections=(*(part.section for part in parts), *result.sections),
    )


def chance_accuracy(known: Floats, found: Floats, rng: Generator) -> Floats:
    """Return the accuracy of `found` under each of many shuffles of its items."""
    shuffles = int(np.clip(20_000_000 // max(known.size, found.size), 19, 999))
    return np.array([items_right(known, rng.permutation(found)).mean() for _ in range(shuffles)])


def contingency(known: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """Count items by known and found skill, ordered for the largest diagonal."""
    width = max(known.shape[1], found.shape[1])
    first, second = (
        np.pad(q.to_numpy(float), ((0, 0), (0, width - q.shape[1]))) for q in (known, found)
    )
    order = matching_order(first, second)
    # Known skills that were left without a partner go last, which keeps the diagonal straight.
    rows = np.argsort(order[: known.shape[1]] >= found.shape[1], kind="stable")
    columns = order[order < found.shape[1]]
    counts = (first[:, rows].T @ second[:, columns]).astype(int)
    return pd.DataFrame(
        counts, known.columns[rows].rename("known"), found.columns[columns].rename("skill")
    )


def _agreement(known: pd.DataFrame, found: pd.DataFrame, items: int, rng: Generator) -> _Part:
    right = items_right(known, found)
    by_chance = chance_accuracy(known.to_numpy(float), found.to_numpy(float), rng)
    truth, ordered = aligned(known, found)
    statistics = {
        "accuracy": float(right.mean()),
        "chance_accuracy": float(by_chance.mean()),
        "accuracy_p_value": float((1 + (by_chance >= right.mean()).sum()) / (1 + len(by_chance))),
        "cell_accuracy": float((truth == ordered).mean()),
    }
    lines = [
        Note(
            "accuracy",
            "{right} of {items:#question} have exactly the known skills, an accuracy of "
            "{accuracy:.3f}. Shuffled questions reach {chance_accuracy:.3f} "
            "(p = {accuracy_p_value:.3f}).",
            right=right.sum(),
            items=len(right),
            **statistics,
        )
    ]
    if untagged := items - len(known):
        lines.append(
            Note("untagged", "Left out, with no known skill: {count:#question}.", count=untagged)
        )
    table, shown = contingency(known, found), None
    if table.size > 0 and max(table.shape) <= _MOST_SHOWN_SKILLS:
        several = max(known.sum(axis=1).max(), found.sum(axis=1).max()) > 1
        lines.append(
            phrase(
                "The table counts questions by known skill (rows) and found skill (columns)."
                + " A question with several skills counts in several cells." * bool(several)
            )
        )
        shown = table.reset_index(allow_duplicates=True)
    section = Section("Compared with the known skills", tuple(lines), shown)
    return _Part("contingency", table, statistics, section)


def _topic_effect(responses: Responses, topics: pd.DataFrame, rng: Generator) -> _Part:
    table, students = topic_effect(responses, topics, rng)
    rows = table.loc[list(_EFFECTS)]
    shown = {
        "standard deviation": list(_EFFECTS.values()),
        "estimate": rows["estimate"].map("{:.2f}".format),
        "95% interval": [f"{row.low:.2f} to {row.high:.2f}" for row in rows.itertuples()],
    }
    line = Note(
        "topic-effect",
        "How much each part matters in P = Phi(ability - difficulty + topic skill), with the "
        "topics given and {students:#student}.",
        students=students,
    )
    section = Section("The topic effect", (line,), pd.DataFrame(shown))
    return _Part("topic-effect", table, {"topic_effect": table.to_dict("index")}, section)
