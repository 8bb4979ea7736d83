"""What every page needs: its upload, its template and the way to another page."""

from functools import cache
from typing import Any

from flask import abort, current_app, redirect, url_for
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from werkzeug.wrappers import Response

from skillmine.core.notes import Note
from skillmine.core.words import counted
from skillmine.report import palette
from skillmine.web import fields
from skillmine.web.preview import cures
from skillmine.web.voice import HtmlVoice
from skillmine.web.workspaces import Analysis, Workspace, Workspaces

MOST_UPLOAD_BYTES = 200 << 20
TOO_LARGE = (
    f"The page takes files of up to {MOST_UPLOAD_BYTES >> 20} MB in all. Pack a larger one as a "
    "zip, or give a part of it."
)


def workspaces() -> Workspaces:
    every: Workspaces = current_app.config["WORKSPACES"]
    return every


def workspace_of(token: str) -> Workspace:
    return workspaces().get(token) or abort(404)


def address(page: str, workspace: Workspace, analysis: Analysis | None = None, **more: Any) -> str:
    return url_for(page, token=workspace.token, number=analysis and analysis.number, **more)


def go(page: str, workspace: Workspace, analysis: Analysis | None = None, **more: Any) -> Response:
    return redirect(address(page, workspace, analysis, **more), 303)


def render(name: str, fault: object = None, **content: Any) -> str:
    return _templates().get_template(name).render(fault=fault, **content)


@cache
def _templates() -> Environment:
    voice = HtmlVoice({}, {})
    environment = Environment(
        # The report's folder has the styles that the two share.
        loader=ChoiceLoader([PackageLoader("skillmine.web"), PackageLoader("skillmine.report")]),
        autoescape=True,
        finalize=lambda value: voice.html(value) if isinstance(value, Note) else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    limit = {"bytes": MOST_UPLOAD_BYTES, "message": TOO_LARGE}
    environment.globals.update(
        url_for=url_for, address=address, cures=cures, fields=fields, palette=palette, limit=limit
    )
    environment.filters.update(counted=counted)
    return environment
