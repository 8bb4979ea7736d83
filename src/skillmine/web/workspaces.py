"""Each upload's files and analyses, kept in a temporary folder under an unguessable token."""

import json
import secrets
import shutil
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from threading import Event, Lock, Thread
from typing import Literal, Self

from skillmine.core import progress
from skillmine.core.notes import Note
from skillmine.result import Result
from skillmine.tasks.rename import rename
from skillmine.web.choices import Choices
from skillmine.web.names import NamedSkill, Names
from skillmine.web.preview import Preview, explain
from skillmine.web.repairs import Repairs
from skillmine.web.voice import plain_step


@dataclass(kw_only=True, eq=False)
class Analysis:
    """One run, which its own thread moves along."""

    number: int
    task: str
    folder: Path
    anonymous: bool
    settings: list[str]  # in words, to tell it from the upload's other analyses
    topics: list[str]
    started: datetime = field(default_factory=datetime.now)
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    message: str = "Waiting for an earlier analysis to end"  # the step, and at last the outcome
    fault: Note | None = None
    skills: list[NamedSkill] = field(default_factory=list)
    likely_keys: dict[str, str] = field(default_factory=dict)  # of the items whose key it doubts
    repairs: Repairs | None = None
    accepted: list[int] | None = None  # of the repairs, once the user has decided
    stop: Event = field(default_factory=Event)

    def cancel(self) -> None:
        self.stop.set()
        if self.state == "running":  # the work itself ends at its next checkpoint
            self.state, self.message = "cancelled", "The analysis was cancelled."

    def files(self) -> dict[str, Path]:
        return {path.name: path for path in sorted(self.folder.iterdir())}


@dataclass(eq=False)
class Workspace:
    token: str
    folder: Path
    browser: str  # whose start page lists it
    created: datetime = field(default_factory=datetime.now)
    choices: Choices = field(default_factory=Choices)
    preview: Preview = field(default_factory=Preview)
    refusal: Note | None = None  # why the analysis last asked for could not start
    analyses: dict[int, Analysis] = field(default_factory=dict)
    started: int = 0  # analyses, with the deleted ones, so that no address is used twice
    names: Names = field(default_factory=Names)
    editing: Lock = field(default_factory=Lock)

    @property
    def title(self) -> str:
        answers = self.choices.files.get("answers")
        return answers.name if answers else "The example"

    @property
    def likely_keys(self) -> dict[str, str]:
        done = [each for each in list(self.analyses.values()) if each.state == "done"]
        return done[-1].likely_keys if done else {}

    def remove_unused_files(self) -> None:
        """Delete uploads that were replaced, unless an analysis may have yet to read them."""
        if not any(each.state == "running" for each in self.analyses.values()):
            used = {upload.path for upload in self.choices.files.values()}
            for path in set(filter(Path.is_file, self.folder.iterdir())) - used:
                path.unlink(missing_ok=True)

    def rename(self, analysis: Analysis, names: dict[str, str]) -> None:
        renamed = rename(analysis.folder, names)
        renamed.save(analysis.folder)
        analysis.message = renamed.headline
        for at, name in enumerate(renamed.findings.skill_names):
            if name != (skill := analysis.skills[at]).name:
                analysis.skills[at] = skill._replace(name=name)
                self.names.remember(skill.identity, name)

    def remove(self, analysis: Analysis) -> None:
        analysis.cancel()
        with self.editing:
            self.analyses.pop(analysis.number, None)
            shutil.rmtree(analysis.folder, ignore_errors=True)


class Workspaces:
    """All the workspaces of one server. Leaving its `with` block removes every file."""

    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = jobs
        self._root = TemporaryDirectory(prefix="skillmine-", ignore_cleanup_errors=True)
        self._open: dict[str, Workspace] = {}
        self._computing = Lock()  # one analysis at a time, since each uses every core

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for workspace in list(self._open.values()):
            self.remove(workspace)
        self._root.cleanup()

    def new(self, browser: str) -> Workspace:
        token, folder = secrets.token_urlsafe(24), Path(mkdtemp(dir=self._root.name))
        self._open[token] = workspace = Workspace(token, folder, browser)
        return workspace

    def get(self, token: str) -> Workspace | None:
        return self._open.get(token)

    def of(self, browser: str) -> list[Workspace]:
        """Return a browser's uploads, the newest first."""
        return [each for each in list(self._open.values())[::-1] if each.browser == browser]

    def remove(self, workspace: Workspace) -> None:
        self._open.pop(workspace.token, None)
        for analysis in list(workspace.analyses.values()):
            analysis.cancel()
        with workspace.editing:
            shutil.rmtree(workspace.folder, ignore_errors=True)

    def start(self, workspace: Workspace, task: str, call: Callable[[], Result]) -> Analysis:
        """Run an analysis in the background. The caller holds the workspace's lock."""
        workspace.started += 1
        topics, choices = workspace.preview.topics, workspace.choices
        analysis = workspace.analyses[workspace.started] = Analysis(
            number=workspace.started,
            task=task,
            folder=workspace.folder / secrets.token_hex(8),
            anonymous=choices.anonymous,
            settings=[*topics.in_words(choices) * (task != "count"), *choices.in_words(task)],
            topics=[] if topics.q is None else list(topics.q.columns),
        )
        # The copy carries the page's voice into the thread.
        work = partial(copy_context().run, self._work, workspace, analysis, call)
        Thread(target=work, daemon=True).start()
        return analysis

    def _work(self, workspace: Workspace, analysis: Analysis, call: Callable[[], Result]) -> None:
        def tell(step: str) -> None:
            analysis.message = plain_step(step, analysis.task)

        try:
            with self._computing, progress.stopped_by(analysis.stop), progress.reporting_to(tell):
                progress.announce("Reading")
                found = call()
                analysis.repairs = Repairs.of(found.findings)
                if found.items is not None and "likely_key" in found.items:
                    keys = found.items["likely_key"].dropna()
                    analysis.likely_keys = dict(keys[keys != ""])
                with workspace.editing:
                    progress.checkpoint()  # nothing is written to a removed workspace
                    analysis.message = "Writing the report"
                    result, analysis.skills = workspace.names.applied(found, analysis.topics)
                    result.save(analysis.folder, anonymous=analysis.anonymous)
                    # From the folder, since the result's own headline may name students.
                    summary = json.loads((analysis.folder / "summary.json").read_text())
            analysis.message, analysis.state = summary["headline"], "done"
        except progress.CancelledError:
            pass
        except Exception as error:
            analysis.fault = explain(error)
            analysis.message, analysis.state = str(analysis.fault), "failed"
