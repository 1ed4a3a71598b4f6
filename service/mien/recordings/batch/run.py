"""One run over many files: from its targets to jobs, and from their outcomes to the outputs."""

import collections
import contextlib
import math
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mien.export.record import Provenance
from mien.recordings.batch import pool
from mien.recordings.batch.inputs import is_image
from mien.recordings.batch.job import Job, Outcome
from mien.recordings.batch.outputs import Output
from mien.recordings.batch.plan import Target
from mien.recordings.recording import Method

_IMAGES_WORTH_A_WORKER = 20  # They take about as long as its start.
_MOST_THREADS = 8  # for one file. More would wait on its tracking and drawing.


@dataclass(frozen=True, slots=True)
class Run:
    targets: list[Target]
    method: Method
    models: Path | None
    made_with: Provenance

    def go(self, cores: int, advance: Callable[[Path, float], None], hear: Callable[[Outcome], None]) -> bool:
        """`advance` hears what share of a file is done, and 1 at its end. Gives whether the run was interrupted."""

        def advanced(job: Job, share: float) -> None:
            advance(job.source, min(share, 0.999))

        with contextlib.ExitStack() as stack:
            stop = stack.enter_context(pool.interruptions())
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mien-")))
            outputs = collections.defaultdict(list)
            for target in self.targets:
                stack.callback((output := Output(target, self.made_with)).close)
                for source in target.sources:
                    outputs[source].append(output)
            images = sum(map(is_image, outputs))
            wanted = len(outputs) - images + math.ceil(images / _IMAGES_WORTH_A_WORKER)
            workers = max(min(wanted, cores, pool.MOST_WORKERS), 1)
            jobs = self._jobs(scratch, threads=min(cores // workers, _MOST_THREADS))
            if wanted > 1:
                finished = pool.in_workers(jobs, workers, advanced, stop)
            else:
                finished = pool.in_this_process(jobs, advanced, stop)
            for job, outcome in stack.enter_context(contextlib.closing(finished)):
                hear(outcome)
                for output in outputs.pop(job.source):
                    output.add(job, outcome)
                advance(job.source, 1)
        return stop.is_set()

    def _jobs(self, scratch: Path, threads: int) -> list[Job]:
        suffixes: dict[Path, dict[str, str]] = collections.defaultdict(dict)
        for target in self.targets:
            for source in target.sources:
                suffixes[source][target.kind] = target.suffix
        jobs = []
        for index, (source, wanted) in enumerate(suffixes.items()):
            files = {kind: scratch / f"{index}{suffix}" for kind, suffix in wanted.items()}
            rows, overlay = files.get("rows"), files.get("overlay")
            jobs.append(Job(source, self.method, self.models, rows, overlay, "report" in files, threads))
        return jobs
