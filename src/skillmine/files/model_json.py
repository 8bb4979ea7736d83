"""model.json: plain JSON with a format number."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from skillmine.core.errors import InputError
from skillmine.core.prerequisites import order_of
from skillmine.core.saved_model import SavedModel, damaged
from skillmine.files.options import REMEMBERED
from skillmine.files.reading import naming

FORMAT = 2  # 1 had no 'reading' or 'prerequisites'


def model_to_json(saved: SavedModel) -> str:
    content = {"format": FORMAT, **vars(saved), "parameters": dict(saved.parameters)}
    return json.dumps(content, default=lambda value: np.asarray(value).tolist(), allow_nan=False)


def read_model(path: Path) -> SavedModel:
    """Read a model.json, or the one in a folder of results."""
    path = path / "model.json" if path.is_dir() else path
    with naming(str(path)):
        content = _content(path)
    items, full_marks = _names(content, "items"), _field(content, "full_marks", list)
    if len(full_marks) != len(items) or not all(
        isinstance(marks, int | float) and 0 < marks < 1e30 for marks in full_marks
    ):
        raise damaged("'full_marks' must hold a positive number for each item")
    skills = _names(content, "skills")
    return SavedModel(
        model=_field(content, "model", str),
        scorer=_field(content, "scorer", str),
        verdict=_field(content, "verdict", str),
        skills=skills,
        items=items,
        full_marks=tuple(full_marks),
        parameters=_field(content, "parameters", dict),
        prerequisites=_links(content.get("prerequisites", []), len(skills)),
        reading=_reading(content.get("reading", {})),
    )


def _content(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError("Cannot open the model: {cause}.", cause=error.strerror) from None
    except (ValueError, RecursionError):
        raise InputError(
            "This is damaged or is not a saved model: it is not JSON. Give the model.json that "
            "skillmine wrote first, and the answers second."
        ) from None
    version = content.get("format") if isinstance(content, dict) else None
    if type(version) is not int or version < 1:
        raise InputError("This has no format number. Give the model.json that skillmine wrote.")
    if version > FORMAT:
        template = (
            "This has format {found}, from a newer skillmine. Upgrade, as this reads {known}."
        )
        raise InputError(template, found=version, known=FORMAT)
    return content


def _reading(options: Any) -> dict[str, Any]:
    """Check the remembered options. A key is never a file's name, which would be opened."""
    if not isinstance(options, dict) or not all(
        isinstance(value, REMEMBERED.get(name, ())) for name, value in options.items()
    ):
        raise damaged("'reading' holds something that is not a way to read answers")
    return options


def _links(links: Any, skills: int) -> tuple[tuple[int, int], ...]:
    try:
        pairs = tuple((range(skills).index(a), range(skills).index(b)) for a, b in links)
    except (TypeError, ValueError):
        raise damaged("'prerequisites' must be pairs of positions in 'skills'") from None
    if pairs and order_of(pairs, skills).diagonal().any():
        raise damaged("'prerequisites' go round in a circle")
    return pairs


def _field(content: dict[str, Any], name: str, kind: type) -> Any:
    if not isinstance(content.get(name), kind):
        raise damaged(f"'{name}' is missing or has the wrong type")
    return content[name]


def _names(content: dict[str, Any], name: str) -> tuple[str, ...]:
    names = _field(content, name, list)
    if not all(isinstance(each, str) for each in names) or len(set(names)) < len(names):
        raise damaged(f"'{name}' must be a list of distinct names")
    return tuple(names)
