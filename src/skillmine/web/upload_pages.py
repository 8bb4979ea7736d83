"""The start page, and the page on which an upload is corrected and its analysis chosen."""

import secrets
from functools import partial
from pathlib import PurePath

from flask import Blueprint, abort, after_this_request, redirect, request, url_for
from werkzeug.datastructures import FileStorage
from werkzeug.wrappers import Response

from skillmine.core.errors import InputError
from skillmine.core.notes import Note
from skillmine.tasks.demo import demo
from skillmine.web import offers
from skillmine.web.fields import FILES
from skillmine.web.preview import preview, take_corrections
from skillmine.web.rendering import go, render, workspace_of, workspaces
from skillmine.web.uploads import Upload, purpose
from skillmine.web.workspaces import Workspace

_COOKIE, _COOKIE_SECONDS = "skillmine", 90 * 24 * 3600

pages = Blueprint("upload", __name__)


@pages.get("/")
def start(fault: object = None) -> str:
    uploads = workspaces().of(request.cookies.get(_COOKIE, ""))
    return render("start.html", fault, uploads=uploads, deleted="deleted" in request.args)


@pages.post("/upload")
def upload() -> Response:
    if not request.files.get("answers") and not any(request.files.getlist("dropped")):
        abort(400, "Choose a file of answers first.")
    workspace = _new_workspace()
    with workspace.editing:
        _take_form(workspace)
    return go("upload.page", workspace)


@pages.post("/example")
def example() -> Response:
    workspace = _new_workspace()
    with workspace.editing:
        workspaces().start(workspace, "discover", partial(demo, jobs=workspaces().jobs))
    return go("latest.progress", workspace)


@pages.get("/w/<token>/")
def page(token: str) -> str | Response:
    workspace = workspace_of(token)
    if "answers" not in workspace.choices.files:
        return redirect(url_for("upload.start"), 303)
    return upload_page(workspace, workspace.refusal)


@pages.post("/w/<token>/")
def submit(token: str) -> Response:
    """Read the file again with the form's choices and then, if that was the button, analyse it."""
    workspace = workspace_of(token)
    if "answers" not in workspace.choices.files:
        abort(404)
    with workspace.editing:
        _take_form(workspace)
        if "analyse" in request.form and not workspace.preview.fault:
            return analyse(workspace, request.form.get("task", "discover"))
    return go("upload.page", workspace, _anchor="top" if workspace.preview.fault else None)


@pages.route("/w/<token>/delete", methods=["GET", "POST"])
def delete(token: str) -> str | Response:
    workspace = workspace_of(token)
    if request.method != "POST":
        return render("delete.html", workspace=workspace, analysis=None)
    workspaces().remove(workspace)
    return redirect(url_for("upload.start", deleted=""), 303)


def upload_page(workspace: Workspace, fault: Note | None) -> str:
    shown = workspace.preview
    content = {"offer": offers.offer(shown), "deleted": "deleted" in request.args}
    return render("upload.html", shown.fault or fault, workspace=workspace, **content)


def analyse(workspace: Workspace, task: str) -> Response:
    try:
        call = offers.call(task, workspace.choices, workspace.preview, workspaces().jobs)
    except InputError as error:
        workspace.refusal = error.note
        return go("upload.page", workspace, _anchor="top")
    return go("results.progress", workspace, workspaces().start(workspace, task, call))


def _new_workspace() -> Workspace:
    browser = request.cookies.get(_COOKIE) or secrets.token_urlsafe(24)

    @after_this_request
    def remember(response: Response) -> Response:
        response.set_cookie(_COOKIE, browser, _COOKIE_SECONDS, httponly=True, samesite="Strict")
        return response

    return workspaces().new(browser)


def _take_form(workspace: Workspace) -> None:
    form, choices, shown = request.form.to_dict(), workspace.choices, workspace.preview
    if form.get("rows") == "questions":
        form["items_in_rows"] = "yes"
    # What the page had selected by itself is no choice, and may change with the file.
    if form.get("topics_from") == shown.topics.chosen:
        del form["topics_from"]
    if (offer := offers.offer(shown)) and form.get("task") == offer.suitable[0]:
        form["task"] = ""
    take_corrections(choices, shown, form)
    choices.take_settings(form)
    for role, file in _files(workspace).items():
        choices.take_file(role, file)
    workspace.remove_unused_files()
    workspace.preview, workspace.refusal = preview(choices), None


def _files(workspace: Workspace) -> dict[str, Upload | None]:
    """Return the request's files by their field. Those dropped beside the fields go by content."""

    def stored(file: FileStorage) -> Upload:
        return Upload.stored(workspace.folder, file.filename or "", file.stream)

    files: dict[str, Upload | None] = {
        role: None for role in FILES if f"without-{role}" in request.form and role != "answers"
    }
    files |= {role: stored(file) for role in FILES if (file := request.files.get(role))}
    dropped = [stored(file) for file in request.files.getlist("dropped") if file]
    purposes = {each: purpose(each, PurePath(each.name).stem) for each in dropped}
    # Those that say what they are choose first.
    for each in sorted(dropped, key=lambda each: purposes[each] is None):
        free = [role for role in FILES if role not in files]
        if workspace.preview.shape and purposes[each] != "answers" and "answers" in free:
            free.remove("answers")
        for role in ([role for role in free if role == purposes[each]] or free)[:1]:
            files[role] = each
    if "answers" not in files and "answers" not in workspace.choices.files:
        files["answers"] = files.pop(next(role for role in files if files[role] in dropped))
    return files
