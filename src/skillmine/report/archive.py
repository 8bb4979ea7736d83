"""report-data.npz: what `rename` needs to write a folder of results again.

It holds plain arrays and one JSON text, never a pickle. The CSV files cannot serve, since they
round the figures and lack the report's sentences and answers.
"""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skillmine.core.errors import InputError
from skillmine.core.findings import TABLE_FIELDS, Findings, Role, Section
from skillmine.core.responses import Responses
from skillmine.core.scales import MasteryScale
from skillmine.files.model_json import read_model
from skillmine.report.sample import Sample

NAME = "report-data.npz"
_FORMAT = 2
_PLAIN_FIELDS = ("command", "headline", "model", "verdict", "skills", "seed")
_ANSWER_ARRAYS = ("student", "item", "share", "full_marks")
_MOST_BYTES = 4 << 30


class Archived(NamedTuple):
    fields: dict[str, Any]  # of Findings; `sources` lists the files that were edited since
    sample: Sample | None


def write_archive(findings: Findings, sample: Sample | None, folder: Path) -> None:
    """Write the archive, after the folder's other files."""
    arrays = _Arrays()
    content = {
        "format": _FORMAT,
        "checksums": {file.name: _checksum(file) for file in sorted(folder.iterdir())},
        "plain": {name: getattr(findings, name) for name in _PLAIN_FIELDS},
        "mastery_scale": findings.mastery_scale.name,
        "statistics": dict(findings.statistics),
        "warnings": findings.warnings,
        "frames": {
            name: arrays.pack(getattr(findings, name)) for name in (*TABLE_FIELDS, "given_q")
        },
        "tables": {name: arrays.pack(table) for name, table in findings.tables.items()},
        "sections": [
            (title, lines, arrays.pack(table), role)
            for title, lines, table, role in findings.sections
        ],
        "attachments": list(findings.attachments),
        "sample": sample and _packed_sample(sample, arrays),
    }
    text = json.dumps(content, default=lambda v: None if v is pd.NA else np.asarray(v).tolist())
    np.savez(folder / NAME, np.frombuffer(text.encode(), np.uint8), *arrays)


def require_no_report(folder: Path, command: str) -> None:
    """Keep a command that writes no report from replacing the tables under another's."""
    if (folder / NAME).exists():
        raise InputError(
            f"'{folder}' holds a report, and {command} would replace some of the files that go "
            "with it. Choose another output folder."
        )


def read_archive(folder: Path) -> Archived:
    if not (folder / NAME).is_file():
        raise InputError(
            f"'{folder}' is not a folder of results: it has no {NAME}. Give the folder that "
            "discover, check, fit or learn wrote with --out."
        )
    try:
        with np.load(folder / NAME, allow_pickle=False) as file:
            if sum(member.file_size for member in file.zip.infolist()) > _MOST_BYTES:
                raise ValueError("too large")
            text, *arrays = (file[name] for name in file.files)
        return _unpacked(json.loads(text.tobytes()), _Arrays(arrays), folder)
    except InputError:
        raise
    except (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile):
        raise InputError(
            f"'{folder / NAME}' is damaged or cannot be read. Run the analysis again."
        ) from None


def _unpacked(content: dict[str, Any], arrays: "_Arrays", folder: Path) -> Archived:
    if content["format"] > _FORMAT:
        raise InputError(f"'{folder}' was written by a newer skillmine. Upgrade skillmine.")
    written = content["checksums"]
    present = {file.name: file for file in folder.iterdir() if file.name in written}
    edited = {name: file for name, file in present.items() if _checksum(file) != written[name]}
    if "model.json" in written and ("model.json" in edited or "model.json" not in present):
        raise InputError(
            f"The model.json in '{folder}' is missing, or is not the one that was written with "
            "these results. Restore it, or run the analysis again."
        )
    sample = content["sample"] and _unpacked_sample(content["sample"], arrays)
    fields = {
        **{name: content["plain"][name] for name in _PLAIN_FIELDS},
        **{name: arrays.unpack(content["frames"][name]) for name in (*TABLE_FIELDS, "given_q")},
        "mastery_scale": MasteryScale[content["mastery_scale"]]
        if content["format"] > 1
        else MasteryScale(content["plain"]["mastery_meaning"]),
        "statistics": content["statistics"],
        "warnings": tuple(content["warnings"]),
        "tables": {_file_name(n): arrays.unpack(table) for n, table in content["tables"].items()},
        "sections": tuple(
            Section(title, tuple(lines), arrays.unpack(table), *map(Role, role))
            for title, lines, table, *role in content["sections"]
        ),
        "attachments": {n: present[n].read_bytes() for n in content["attachments"] if n in present},
        "responses": sample and sample.responses,
        "saved_model": read_model(folder / "model.json") if "model.json" in written else None,
        "sources": tuple(edited.values()),
    }
    return Archived(fields, sample)


class _Arrays(list[np.ndarray]):
    """The archive's arrays, to which its JSON refers by position."""

    def add(self, values: np.ndarray) -> int:
        self.append(values)
        return len(self) - 1

    def pack(self, table: pd.DataFrame | None) -> dict[str, Any] | None:
        if table is None:
            return None
        columns = [
            (name, str(values.dtype), self.add(values.to_numpy()))
            if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"
            else (name, str(values.dtype), values.tolist())
            for name, values in table.items()
        ]
        return {"index": table.index.tolist(), "name": table.index.name, "columns": columns}

    def unpack(self, packed: dict[str, Any] | None) -> Any:
        if packed is None:
            return None
        index = pd.Index(packed["index"], name=packed["name"])
        columns = [
            pd.Series(self[values] if isinstance(values, int) else values, index, dtype)
            for _, dtype, values in packed["columns"]
        ]
        table = pd.DataFrame(dict(enumerate(columns)), index)
        return table.set_axis([name for name, _, _ in packed["columns"]], axis=1)


def _packed_sample(sample: Sample, arrays: _Arrays) -> dict[str, Any]:
    shown = sample.responses
    return {
        "students": shown.students.tolist(),
        "answers": {name: arrays.add(getattr(shown, name)) for name in _ANSWER_ARRAYS},
        "wording": dict(shown.wording),
        "reading": str(shown.reading),
        "answered": arrays.pack(sample.answered.to_frame("answers")),
        "items": arrays.pack(sample.items),
    }


def _unpacked_sample(packed: dict[str, Any], arrays: _Arrays) -> Sample:
    items = arrays.unpack(packed["items"])
    answers: dict[str, Any] = {name: arrays[packed["answers"][name]] for name in _ANSWER_ARRAYS}
    responses = Responses(
        students=pd.Index(packed["students"], name="student"),
        items=items.index,
        wording=packed["wording"],
        reading=packed["reading"],
        **answers,
    )
    answered = arrays.unpack(packed["answered"])["answers"]
    return Sample(responses=responses, answered=answered, items=items)


def _file_name(name: str) -> str:
    # A table is saved under its name, and a folder of results may come from someone else.
    if Path(name).name != name:
        raise ValueError(name)
    return name


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())
