"""The local page's addresses, and the guards in front of them."""

from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from flask import Blueprint, Flask, abort, current_app, redirect, request, send_file, url_for
from jinja2 import ChoiceLoader, Environment, PackageLoader
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from skillmine.core.errors import InputError
from skillmine.core.notes import spoken_in
from skillmine.report.page import templates
from skillmine.tasks.demo import demo
from skillmine.tasks.rename import rename
from skillmine.web import forms
from skillmine.web.voice import PageVoice
from skillmine.web.workspaces import Run, Workspace, Workspaces, explain, skills_to_rename

MOST_UPLOAD_BYTES = 200 << 20
_OWN_HOSTS = ("127.0.0.1", "localhost")
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
    "style-src 'unsafe-inline'; base-uri 'none'; "
)
_TOO_LARGE = (
    f"The page takes files of up to {MOST_UPLOAD_BYTES >> 20} MB in all. For larger ones, use the "
    "command line: skillmine discover FILE --out DIR."
)
_NOT_FOUND = "There is nothing at this address. Results last only as long as skillmine is running."

pages = Blueprint("pages", __name__)


def create_app(workspaces: Workspaces) -> Flask:
    app = Flask(__name__)
    app.config.update(MAX_CONTENT_LENGTH=MOST_UPLOAD_BYTES, WORKSPACES=workspaces)
    app.register_blueprint(pages)
    app.wsgi_app = spoken_in(PageVoice())(app.wsgi_app)  # type: ignore[method-assign]
    return app


@pages.before_app_request
def _refuse_other_sites() -> None:
    """Keep out pages from elsewhere, which a browser would let call this computer."""
    host = request.headers.get("Host", "")
    name, colon, port = host.lower().partition(":")
    if name not in _OWN_HOSTS or (colon and not port.isdigit()):
        abort(403, "Open this page at the address that 'skillmine serve' printed.")
    foreign = request.headers.get("Origin") not in (None, f"http://{host}")
    if request.method not in ("GET", "HEAD"):
        foreign |= request.headers.get("Sec-Fetch-Site") not in (None, "same-origin", "none")
    if foreign:
        abort(403, "This request came from another site, so it was refused.")


@pages.after_app_request
def _keep_private(response: Response) -> Response:
    # The report states its own policy on scripts, since it must also work as a file.
    policy = "" if request.endpoint == "pages.report" else _POLICY
    response.headers.update(
        {
            "Content-Security-Policy": policy + "form-action 'self'; frame-ancestors 'none'",
            "Cache-Control": "no-store",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }
    )
    return response


@pages.app_errorhandler(HTTPException)
def _refusal(error: HTTPException) -> tuple[str, int]:
    status = error.code or 500
    message = {404: _NOT_FOUND, 413: _TOO_LARGE}.get(status, error.description)
    return _render("refusal.html" if status == 403 else "start.html", fault=message), status


@pages.get("/")
def start() -> str:
    return _render("start.html", fault="")


@pages.post("/upload")
def upload() -> Response:
    if not request.files.get("answers"):
        abort(400, "Choose a file of answers first.")
    return _read(_workspaces().new())


@pages.post("/example")
def example() -> Response:
    workspace = _workspaces().new()
    _workspaces().start(workspace, partial(demo, jobs=_workspaces().jobs), anonymous=False)
    return _go("progress", workspace)


@pages.get("/w/<token>/")
def reading(token: str) -> str | Response:
    workspace = _workspace(token)
    if "answers" not in workspace.uploads:
        return redirect(url_for(".start"), 303)
    return _render("reading.html", workspace=workspace, fault=workspace.fault)


@pages.post("/w/<token>/")
def submit(token: str) -> Response:
    """Read the file again with the form's choices and then, if that was the button, analyse it."""
    workspace = _workspace(token)
    if "answers" not in workspace.uploads:
        abort(404)
    again = _read(workspace)
    if workspace.fault or "analyse" not in request.form:
        return again
    try:
        task = forms.analysis(workspace, _workspaces().jobs)
    except InputError as error:
        workspace.fault = str(error)
        return again
    _workspaces().start(workspace, task, anonymous="anonymous" in workspace.choices)
    return _go("progress", workspace)


@pages.get("/w/<token>/progress")
def progress(token: str) -> str | Response:
    workspace = _workspace(token)
    run = workspace.run or abort(404)
    if run.state == "done":
        return _go("report", workspace)
    if run.state == "running":
        return _render("progress.html", workspace=workspace, run=run, fault="")
    fault = run.message if run.state == "failed" else "The analysis was cancelled."
    page = "reading.html" if "answers" in workspace.uploads else "start.html"
    return _render(page, workspace=workspace, fault=fault)


@pages.get("/w/<token>/status")
def status(token: str) -> dict[str, str]:
    run = _workspace(token).run or abort(404)
    return {"state": run.state, "message": run.message}


@pages.post("/w/<token>/cancel")
def cancel(token: str) -> Response:
    workspace = _workspace(token)
    run = workspace.run or abort(404)
    run.stop.set()
    if run.state == "running":
        run.state = "cancelled"  # the work itself ends at its next checkpoint
    return _go("progress", workspace)


@pages.route("/w/<token>/report", methods=["GET", "POST"])
def report(token: str) -> str | Response:
    workspace = _workspace(token)
    fault = ""
    with workspace.editing:
        run = _finished(workspace)
        if request.method == "POST":
            try:
                renamed = rename(run.folder, forms.new_names(request.form, run.skills))
                renamed.save(run.folder)
                run.skills = skills_to_rename(renamed)
                return _go("report", workspace)
            except InputError as error:
                fault = str(error)
        page = (run.folder / "report.html").read_text("utf-8")
        files = list(_files(run))
    toolbar = _render(
        "toolbar.html", workspace=workspace, run=run, files=files, fault=fault, typed=request.form
    )
    return page.replace("<body>", "<body>" + toolbar, 1)


@pages.get("/w/<token>/files/<name>")
def download(token: str, name: str) -> Response:
    workspace = _workspace(token)
    with workspace.editing:
        return send_file(_files(_finished(workspace)).get(name) or abort(404), as_attachment=True)


@pages.get("/w/<token>/skillmine-results.zip")
def download_all(token: str) -> Response:
    workspace = _workspace(token)
    with workspace.editing:
        files = _files(_finished(workspace))
        packed = TemporaryFile(dir=workspace.folder)  # noqa: SIM115 (the response closes it)
        with ZipFile(packed, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for name, path in files.items():
                archive.write(path, name)
    packed.seek(0)
    return send_file(packed, as_attachment=True, download_name="skillmine-results.zip")


@pages.post("/w/<token>/delete")
def delete(token: str) -> Response:
    _workspaces().remove(_workspace(token))
    return redirect(url_for(".start"), 303)


def _read(workspace: Workspace) -> Response:
    """Take the request's files and choices, and note how the answers read with them."""
    workspace.choices = request.form.to_dict()
    for role in forms.FILES:
        if file := request.files.get(role):
            workspace.store(role, file.filename or "", file.stream)
        elif f"without-{role}" in request.form and role != "answers":
            workspace.discard(role)
    try:
        workspace.preview, workspace.fault = forms.preview(workspace), ""
    except Exception as error:
        workspace.preview, workspace.fault = None, explain(error)
    return _go("reading", workspace)


def _workspaces() -> Workspaces:
    workspaces: Workspaces = current_app.config["WORKSPACES"]
    return workspaces


def _workspace(token: str) -> Workspace:
    return _workspaces().get(token) or abort(404)


def _finished(workspace: Workspace) -> Run:
    if not workspace.run or workspace.run.state != "done":
        abort(_go("progress", workspace))
    return workspace.run


def _files(run: Run) -> dict[str, Path]:
    return {path.name: path for path in sorted(run.folder.iterdir())}


def _go(page: str, workspace: Workspace) -> Response:
    return redirect(url_for(f".{page}", token=workspace.token), 303)


def _render(name: str, **content: Any) -> str:
    limit = {"bytes": MOST_UPLOAD_BYTES, "message": _TOO_LARGE}
    return (
        _templates().get_template(name).render(url_for=url_for, forms=forms, limit=limit, **content)
    )


@cache
def _templates() -> Environment:
    loaders = [PackageLoader("skillmine.web"), PackageLoader("skillmine.report")]
    return templates().overlay(loader=ChoiceLoader(loaders))
