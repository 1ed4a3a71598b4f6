"""Puts finished jobs into their outputs, in the order of the inputs, with a record beside each."""

import shutil
import sys
from pathlib import Path

from mien.export import record, report, table
from mien.export.record import Provenance
from mien.recordings.batch.job import Job, Outcome
from mien.recordings.batch.plan import Target


class Output:
    """Its file is first touched when an input gives a result, so a run without one leaves it as it was."""

    def __init__(self, target: Target, made_with: Provenance) -> None:
        self._target, self._made_with = target, made_with
        self._early: dict[Path, tuple[Job, Outcome]] = {}
        self._outcomes: list[Outcome] = []
        self._begun = self._closed = False

    def add(self, job: Job, outcome: Outcome) -> None:
        self._early[job.source], sources = (job, outcome), self._target.sources
        while len(self._outcomes) < len(sources) and sources[len(self._outcomes)] in self._early:
            self._take(*self._early.pop(sources[len(self._outcomes)]))
        if len(self._outcomes) == len(sources):
            self.close()

    def close(self) -> None:
        """Takes what is finished without waiting for the inputs before it."""
        if self._closed:
            return
        self._closed, path = True, self._target.path
        for source in self._target.sources[len(self._outcomes) :]:
            if source in self._early:
                self._take(*self._early.pop(source))
            else:
                self._outcomes.append(Outcome.of(source))
        if path and self._begun:
            inputs = [outcome.input for outcome in self._outcomes]
            if self._target.kind == "report":
                digests = [outcome.digest for outcome in self._outcomes]
                path.write_text(report.page(inputs, digests, self._made_with), "utf-8")
            record.write(path, self._made_with, inputs, complete=all(one.status == "done" for one in inputs))
        self._outcomes.clear()  # Digests would otherwise pile up until the run ends.

    def _take(self, job: Job, outcome: Outcome) -> None:
        kind, path = self._target.kind, self._target.path
        scratch = {"rows": job.rows, "overlay": job.overlay, "report": None}[kind]
        if outcome.input.frames and (scratch is None or scratch.exists()):
            if path and not self._begun:
                self._begin(path, job)
            if scratch:
                self._append(scratch)
        self._outcomes.append(outcome)

    def _begin(self, path: Path, job: Job) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        # The record goes first, so that if the run is killed now, the next one knows the file as its own to redo.
        record.write(path, self._made_with, [Outcome.of(one).input for one in self._target.sources], complete=False)
        header = table.header(job.method.options, self._target.sources) if self._target.suffix == ".csv" else ""
        path.write_bytes(header.encode())
        self._begun = True

    def _append(self, scratch: Path) -> None:
        with scratch.open("rb") as part:
            if self._target.path:
                with self._target.path.open("ab") as file:
                    shutil.copyfileobj(part, file)
            else:
                shutil.copyfileobj(part, sys.stdout.buffer)
                sys.stdout.buffer.flush()
        scratch.unlink()
