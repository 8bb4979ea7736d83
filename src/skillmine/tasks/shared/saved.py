"""The saved model that a caller points to."""

from os import PathLike
from pathlib import Path

from skillmine.core.errors import InputError
from skillmine.core.notes import Command
from skillmine.core.saved_model import SavedModel
from skillmine.files.model_json import read_model
from skillmine.result import Result


def saved_model_of(model: str | PathLike[str] | Result) -> tuple[SavedModel, list[Path]]:
    """Return too the files that it came from."""
    if isinstance(model, str | PathLike):
        return read_model(Path(model)), [Path(model)]
    if not isinstance(model, Result) or model.findings.saved_model is None:
        raise InputError(
            "The model must be a model.json, or a result of {commands:or}.",
            commands=map(Command, ("review", "discover", "check", "fit", "learn")),
        )
    return model.findings.saved_model, []
