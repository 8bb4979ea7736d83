"""Each visitor's files and analysis, kept in a temporary folder under an unguessable token."""

import logging
import secrets
import shutil
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from threading import Event, Lock, Thread
from typing import IO, Literal, Self

from skillmine.core import progress
from skillmine.core.errors import InputError
from skillmine.report.naming import suggested_names
from skillmine.result import Result

MOST_WORKSPACES = 20
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Upload:
    """A file that is opened by its path, and spoken of by its name."""

    path: Path
    name: str  # as the user knows it; only ever shown

    def __fspath__(self) -> str:
        return str(self.path)


@dataclass(eq=False)
class Run:
    """One analysis, which its own thread moves along."""

    folder: Path
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    message: str = "Waiting for an earlier analysis to end"
    skills: dict[str, str] = field(default_factory=dict)  # name -> suggested name, or ""
    stop: Event = field(default_factory=Event)


@dataclass(eq=False)
class Workspace:
    token: str
    folder: Path
    uploads: dict[str, Upload] = field(default_factory=dict)  # by the form's field
    choices: dict[str, str] = field(default_factory=dict)  # the forms, as last sent
    preview: Result | None = None  # how the answers were read
    fault: str = ""  # or why they could not be
    run: Run | None = None
    editing: Lock = field(default_factory=Lock)

    def store(self, role: str, name: str, content: IO[bytes]) -> None:
        name = name.replace("\\", "/").rpartition("/")[2][-200:]
        path = self.folder / secrets.token_hex(8)  # the reader tells formats by their content
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
        self.discard(role)
        self.uploads[role] = Upload(path, name)

    def discard(self, role: str) -> None:
        if upload := self.uploads.pop(role, None):
            upload.path.unlink(missing_ok=True)


def explain(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    _log.error("An analysis failed", exc_info=error)
    return (
        f"skillmine failed unexpectedly ({type(error).__name__}). The terminal in which it was "
        "started has the details."
    )


class Workspaces:
    """All the workspaces of one server. Leaving its `with` block removes every file."""

    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = jobs
        self._root = TemporaryDirectory(prefix="skillmine-", ignore_cleanup_errors=True)
        self._open: dict[str, Workspace] = {}
        self._listing = Lock()
        self._computing = Lock()  # one analysis at a time, since each uses every core

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for workspace in list(self._open.values()):
            self.remove(workspace)
        self._root.cleanup()

    def new(self) -> Workspace:
        workspace = Workspace(secrets.token_urlsafe(24), Path(mkdtemp(dir=self._root.name)))
        with self._listing:
            self._open[workspace.token] = workspace
            least_recent = list(self._open.values())[:-MOST_WORKSPACES]
        for old in least_recent:
            self.remove(old)
        return workspace

    def get(self, token: str) -> Workspace | None:
        with self._listing:
            if workspace := self._open.pop(token, None):
                self._open[token] = workspace
        return workspace

    def remove(self, workspace: Workspace) -> None:
        with self._listing:
            self._open.pop(workspace.token, None)
        if workspace.run:
            workspace.run.stop.set()
        with workspace.editing:
            shutil.rmtree(workspace.folder, ignore_errors=True)

    def start(self, workspace: Workspace, task: Callable[[], Result], *, anonymous: bool) -> None:
        """Run a task in the background, in place of the workspace's earlier run."""
        with workspace.editing:
            if earlier := workspace.run:
                earlier.stop.set()
                shutil.rmtree(earlier.folder, ignore_errors=True)
            workspace.run = run = Run(workspace.folder / secrets.token_hex(8))
        # The copy carries the page's voice into the thread.
        work = partial(copy_context().run, self._work, workspace, run, task, anonymous)
        Thread(target=work, daemon=True).start()

    def _work(
        self, workspace: Workspace, run: Run, task: Callable[[], Result], anonymous: bool
    ) -> None:
        def tell(message: str) -> None:
            run.message = message

        try:
            with self._computing, progress.stopped_by(run.stop), progress.reporting_to(tell):
                progress.announce(
                    "Starting. The first analysis after installing takes a minute longer"
                )
                result = task()
                with workspace.editing:
                    # Also a last checkpoint, so that nothing is written to a removed workspace.
                    progress.announce("Writing the report")
                    result.save(run.folder, anonymous=anonymous)
            run.skills, run.state = skills_to_rename(result), "done"
        except progress.CancelledError:
            run.state = "cancelled"
        except Exception as error:
            run.message, run.state = explain(error), "failed"


def skills_to_rename(result: Result) -> dict[str, str]:
    suggested = {
        skill: suggestion.name for skill, suggestion in suggested_names(result.findings).items()
    }
    return {skill: suggested.get(skill, "") for skill in result.findings.skill_names}
