"""One run over many files: from its targets to jobs, and from their outcomes to the outputs."""

import collections
import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from mien.export.record import Provenance
from mien.recordings.batch import pool
from mien.recordings.batch.collector import Kind
from mien.recordings.batch.job import Job, Outcome
from mien.recordings.batch.outputs import Output
from mien.recordings.batch.targets import Target, nearest_folder
from mien.recordings.interruptions import interruptions
from mien.recordings.recording import Method
from mien.recordings.relay import RELAY
from mien.recordings.scratch import scratch_folder
from mien.recordings.source import Source

_IMAGES_WORTH_A_WORKER = 20  # They take about as long as its start.


@dataclass(frozen=True, slots=True)
class Run:
    targets: list[Target]
    method: Method
    models: Path | None
    made_with: Provenance
    written: list[Path] = field(default_factory=list)

    def execute(
        self, cores: int, advance: Callable[[Source, float], None], on_outcome: Callable[[Outcome], None]
    ) -> bool:
        """`advance` gets the share of a file that is done, and 1 at its end. Gives whether the run was interrupted."""

        def advanced(job: Job, share: float) -> None:
            advance(job.source, min(share, 0.999))

        paths = [target.path for target in self.targets if target.path]
        scratch = scratch_folder(*map(nearest_folder, paths[:1]))
        outputs = [Output(target, self.method.options, self.made_with, scratch) for target in self.targets]
        outputs_of = collections.defaultdict(list)
        with contextlib.ExitStack() as stack:
            stop = stack.enter_context(interruptions())
            for output in outputs:
                stack.callback(output.close)
                for source in output.target.sources:
                    outputs_of[source].append(output)
            images = sum(source.is_still for source in outputs_of)
            wanted = len(outputs_of) - images + math.ceil(images / _IMAGES_WORTH_A_WORKER)
            workers = max(min(wanted, cores, pool.MOST_WORKERS), 1)
            each = min(cores // workers, RELAY.most_legs)
            jobs = [
                Job(source, self.method, self.models, _wanted(its), scratch, each) for source, its in outputs_of.items()
            ]
            if wanted > 1:
                finished = pool.in_workers(jobs, workers, advanced, stop)
            else:
                finished = pool.in_this_process(jobs, advanced, stop)
            for job, outcome in stack.enter_context(contextlib.closing(finished)):
                on_outcome(outcome)
                for output in outputs_of.pop(job.source):
                    output.add(job.source, outcome)
                advance(job.source, 1)
        self.written.extend(output.target.path for output in outputs if output.begun and output.target.path)
        return stop.is_set()


def _wanted(outputs: list[Output]) -> dict[Kind, str]:
    wanted = {output.target.kind: output.target.suffix for output in outputs}
    # In a folder of outputs each record holds its file's summary, so that the study's needs no second analysis.
    return {**wanted, "summary": ".csv"} if outputs[0].target.in_folder else wanted
