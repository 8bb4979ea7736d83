"""An analysis's own addresses: its progress, its report and files, and its repairs."""

from tempfile import TemporaryFile
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
from flask import Blueprint, abort, request, send_file
from werkzeug.wrappers import Response

from skillmine.core.errors import InputError
from skillmine.core.notes import Note, Skill, phrase
from skillmine.web import upload_pages
from skillmine.web.names import typed_names
from skillmine.web.preview import preview
from skillmine.web.rendering import go, render, workspace_of
from skillmine.web.topics import REPAIRED
from skillmine.web.workspaces import Analysis, Workspace

results = Blueprint("results", __name__)  # these also serve an upload's latest analysis
pages = Blueprint("analysis", __name__)


@results.get("/progress")
def progress(token: str, number: int | None = None) -> str | Response:
    workspace, analysis = _found(token, number)
    if analysis.state == "done":
        return go(".report", workspace, analysis if number else None)
    if analysis.state == "running":
        return render("progress.html", workspace=workspace, analysis=analysis)
    fault = analysis.fault or phrase("The analysis was cancelled.")
    if "answers" not in workspace.choices.files:
        return upload_pages.start(fault)
    return upload_pages.upload_page(workspace, fault)


@results.get("/status")
def status(token: str, number: int | None = None) -> dict[str, str]:
    _, analysis = _found(token, number)
    return {"state": analysis.state, "message": analysis.message}


@results.post("/cancel")
def cancel(token: str, number: int | None = None) -> Response:
    workspace, analysis = _found(token, number)
    analysis.cancel()
    return go("results.progress", workspace, analysis)


@results.route("/report", methods=["GET", "POST"])
def report(token: str, number: int | None = None) -> str | Response:
    (workspace, analysis), fault = _finished(token, number), None
    with workspace.editing:
        if request.method == "POST":
            try:
                workspace.rename(analysis, typed_names(request.form, analysis.skills))
                return go(".report", workspace, analysis if number else None)
            except InputError as error:
                fault = error.note
        page = (analysis.folder / "report.html").read_text("utf-8")
        bar = render(
            "toolbar.html", fault, workspace=workspace, analysis=analysis, typed=request.form
        )
    return page.replace("<body>", "<body>" + bar, 1)


@results.get("/files/<name>")
def download(token: str, name: str, number: int | None = None) -> Response:
    workspace, analysis = _finished(token, number)
    with workspace.editing:
        return send_file(analysis.files().get(name) or abort(404), as_attachment=True)


@results.get("/skillmine-results.zip")
def download_all(token: str, number: int | None = None) -> Response:
    workspace, analysis = _finished(token, number)
    with workspace.editing:
        packed = TemporaryFile(dir=workspace.folder.parent)  # noqa: SIM115 (the response closes it)
        with ZipFile(packed, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for name, path in analysis.files().items():
                archive.write(path, name)
    packed.seek(0)
    return send_file(packed, as_attachment=True, download_name="skillmine-results.zip")


@pages.route("/repairs", methods=["GET", "POST"])
def repairs(token: str, number: int) -> str | Response:
    (workspace, analysis), fault = _finished(token, number), None
    proposed = analysis.repairs or abort(404)
    names = {skill.first_name: Skill(skill.name) for skill in analysis.skills}

    def renamed(note: Note) -> Note:
        return note.mapped(lambda fact: names.get(fact, fact) if isinstance(fact, Skill) else fact)

    if request.method == "POST":
        numbers = range(len(proposed.each))
        analysis.accepted = [at for at in numbers if request.form.get(f"repair-{at}") == "accept"]
        try:
            return _fit_repaired(workspace, proposed.applied(analysis.accepted))
        except InputError as error:
            fault = renamed(error.note)
    return render("repairs.html", fault, workspace=workspace, analysis=analysis, renamed=renamed)


@pages.route("/delete", methods=["GET", "POST"])
def delete(token: str, number: int) -> str | Response:
    workspace, analysis = _found(token, number)
    if request.method != "POST":
        return render("delete.html", workspace=workspace, analysis=analysis)
    workspace.remove(analysis)
    return go("upload.page", workspace, deleted="")


def _fit_repaired(workspace: Workspace, q: pd.DataFrame) -> Response:
    with workspace.editing:
        choices = workspace.choices
        choices.repaired, choices.tags, choices.settings["topics_from"] = q, {}, REPAIRED
        workspace.preview, workspace.refusal = preview(choices), None
        if "fit" in request.form and not workspace.preview.fault:
            return upload_pages.analyse(workspace, "fit")
    return go("upload.page", workspace, _anchor="topics")


def _found(token: str, number: int | None) -> tuple[Workspace, Analysis]:
    workspace = workspace_of(token)
    number = max(workspace.analyses, default=0) if number is None else number
    return workspace, workspace.analyses.get(number) or abort(404)


def _finished(token: str, number: int | None) -> tuple[Workspace, Analysis]:
    workspace, analysis = _found(token, number)
    if analysis.state != "done":
        abort(go("results.progress", workspace, analysis))
    return workspace, analysis
