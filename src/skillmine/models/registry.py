"""Every kind of model. Each is a package whose `scoring.load` reads its saved parameters.

A package that samples Q also has `model.MODELS`, under the names listed here. Packages load on
first use, so that a command pays only for the models that it runs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from skillmine.core.saved_model import SavedModel, Scorer, damaged

if TYPE_CHECKING:
    from skillmine.models.protocol import SkillModel

PACKAGES: dict[str, tuple[str, ...]] = {
    "binary": ("binary",),
    "probit": ("continuous", "topics", "bifactor"),
    "one_ability": (),
    "ensemble": (),
    "factorisation": (),
    "diagnosis": (),
    "tracing": (),
    "hierarchical": (),
}
SKILL_MODELS = tuple(name for names in PACKAGES.values() for name in names)
_READ_BY = {"afm": "tracing"}  # a saved AFM is a tracing model with nothing added


def skill_model(name: str) -> "SkillModel":
    package = next(package for package, names in PACKAGES.items() if name in names)
    models = import_module(f"skillmine.models.{package}.model").MODELS
    return next(model for model in models if model.name == name)


def load_scorer(saved: SavedModel) -> Scorer:
    if (package := _READ_BY.get(saved.scorer, saved.scorer)) not in PACKAGES:
        raise damaged(f"'{saved.scorer}' is not a kind of model")
    scorer: Scorer = import_module(f"skillmine.models.{package}.scoring").load(saved)
    return scorer
