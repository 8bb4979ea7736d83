"""Saving and loading. A model of several quizzes is saved as it stood at the last."""

from typing import Any

import numpy as np

from skillmine.core.saved_model import SavedModel, damaged
from skillmine.models.hierarchical.design import MOST_EFFECTS, Design
from skillmine.models.hierarchical.model import Model


def parameters(model: Model) -> dict[str, Any]:
    design = model.design
    variance = np.bincount(design.effects[0] + 1, model.spreads**2, design.q.shape[1] + 1)
    return {
        "topic_sets": (design.blends > 0).astype(int),
        "topic_set": design.blend,
        "spreads": np.sqrt(variance).round(5),  # of general ability, then of each topic
        "easiness": model.easiness[-1].round(5),
        "slope": model.slope.round(5),
        "trials": model.trials.round(5),
    }


def load(saved: SavedModel) -> Model:
    items, topics = (len(saved.items),), len(saved.skills)
    sets = saved.ints("topic_sets", (None, topics), 0, 1) > 0
    q = sets[saved.ints("topic_set", items, 0, len(sets) - 1)]
    if not 0 < topics < MOST_EFFECTS or not q.any(axis=0).all():
        raise damaged("it has an impossible number of topics, or a topic with no item")
    design = Design.of(q)
    return Model(
        design=design,
        marks=np.array(saved.full_marks, dtype=float),
        spreads=saved.floats("spreads", (topics + 1,), 0, 20).clip(1e-3)[design.effects[0] + 1],
        easiness=saved.floats("easiness", items, -50, 50)[None],
        slope=saved.floats("slope", items, 0, 20),
        trials=saved.floats("trials", items, 1, 100),
    )
