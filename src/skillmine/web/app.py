"""The local page as an application, with the guards in front of its addresses."""

from flask import Flask, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from skillmine.core.notes import spoken_in
from skillmine.web import analysis_pages, upload_pages
from skillmine.web.rendering import MOST_UPLOAD_BYTES, TOO_LARGE, render
from skillmine.web.voice import PageVoice
from skillmine.web.workspaces import Workspaces

_OWN_HOSTS = ("127.0.0.1", "localhost")
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
    "style-src 'unsafe-inline'; base-uri 'none'; "
)
_NOT_FOUND = (
    "There is nothing at this address. Uploads and results last until they are deleted or "
    "skillmine is stopped."
)


def create_app(workspaces: Workspaces) -> Flask:
    app = Flask(__name__)
    app.config.update(
        MAX_CONTENT_LENGTH=MOST_UPLOAD_BYTES,
        # A form has a field for each column and question.
        MAX_FORM_PARTS=20_000,
        MAX_FORM_MEMORY_SIZE=8 << 20,
        WORKSPACES=workspaces,
    )
    app.register_blueprint(upload_pages.pages)
    app.register_blueprint(analysis_pages.pages, url_prefix="/w/<token>/a/<int:number>")
    # Without a number, an address stands for the upload's latest analysis.
    app.register_blueprint(analysis_pages.results, url_prefix="/w/<token>", name="latest")
    app.register_blueprint(analysis_pages.results, url_prefix="/w/<token>/a/<int:number>")
    app.before_request(_refuse_other_sites)
    app.after_request(_keep_private)
    app.register_error_handler(HTTPException, _refusal)
    app.wsgi_app = spoken_in(PageVoice())(app.wsgi_app)  # type: ignore[method-assign]
    return app


def _refuse_other_sites() -> None:
    """Keep out pages from elsewhere, which a browser would let call this computer."""
    host = request.headers.get("Host", "")
    name, colon, port = host.lower().partition(":")
    if name not in _OWN_HOSTS or (colon and not port.isdigit()):
        abort(403, "Open this page at the address that skillmine gave when it started.")
    foreign = request.headers.get("Origin") not in (None, f"http://{host}")
    if request.method not in ("GET", "HEAD"):
        foreign |= request.headers.get("Sec-Fetch-Site") not in (None, "same-origin", "none")
    if foreign:
        abort(403, "This request came from another site, so it was refused.")


def _keep_private(response: Response) -> Response:
    # The report states its own policy on scripts, since it must also work as a file.
    policy = "" if request.endpoint in ("results.report", "latest.report") else _POLICY
    response.headers.update(
        {
            "Content-Security-Policy": policy + "form-action 'self'; frame-ancestors 'none'",
            "Cache-Control": "no-store",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }
    )
    return response


def _refusal(error: HTTPException) -> tuple[str, int]:
    status = error.code or 500
    message = {404: _NOT_FOUND, 413: TOO_LARGE}.get(status, error.description)
    if status == 403:
        return render("refusal.html", fault=message), status
    return upload_pages.start(message), status
