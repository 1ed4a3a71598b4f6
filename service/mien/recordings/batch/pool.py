"""Runs jobs, each in one process, and gives their outcomes as they come."""

import dataclasses
import functools
import sys
import tempfile
import threading
from collections.abc import Callable, Generator
from multiprocessing.connection import Connection, wait

from mien.errors import MienError
from mien.export.files import writing
from mien.recordings.batch.job import Job, Outcome
from mien.recordings.worker import LOOK_SECONDS, Worker

Advance = Callable[[Job, float], None]
Finished = Generator[tuple[Job, Outcome], None, None]

MOST_WORKERS = 60 if sys.platform == "win32" else sys.maxsize  # Windows waits on at most 63 things at once.
_STOP = "stop"
_CHUNK_BYTES = 2**20


def in_this_process(jobs: list[Job], advance: Advance, stop: threading.Event) -> Finished:
    def on_progress(job: Job, share: float) -> bool:
        advance(job, share)
        return not stop.is_set()

    for job in jobs:
        if not stop.is_set():
            yield job, job.run(functools.partial(on_progress, job))


def in_workers(jobs: list[Job], count: int, advance: Advance, stop: threading.Event) -> Finished:
    """A worker that dies fails its own job and no other, which is more than the standard library's pools promise."""
    waiting, stopping = jobs[::-1], False
    idle: list[Worker] = []
    busy: dict[object, tuple[Worker, Job]] = {}
    try:
        while True:
            while waiting and len(busy) < count and not stop.is_set():
                worker, job = idle.pop() if idle else Worker.start(_work), waiting.pop()
                busy[worker.pipe] = worker, job
                worker.send(job)
            if not busy:
                return
            if stop.is_set() and not stopping:
                stopping = True
                for worker, _ in busy.values():
                    worker.send(_STOP)
            for pipe in wait([worker.pipe for worker, _ in busy.values()], LOOK_SECONDS):
                worker, job = busy[pipe]
                try:
                    message = _receive(worker.pipe, job)
                except (EOFError, OSError):  # The second, if it died within a message.
                    message = _failure_of_dead_worker(worker, job)
                if not isinstance(message, Outcome):
                    advance(job, message)
                    continue
                del busy[pipe]
                if not worker.pipe.closed:
                    idle.append(worker)
                yield job, message
    finally:
        for worker in [*idle, *(worker for worker, _ in busy.values())]:
            worker.end()


def _send(pipe: Connection, outcome: Outcome) -> None:
    """The scratch files have no names, so their content goes through the pipe."""
    pipe.send(dataclasses.replace(outcome, files={}))
    for kind, file in outcome.files.items():
        pipe.send(kind)
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            pipe.send_bytes(chunk)
        pipe.send_bytes(b"")
    pipe.send(None)
    outcome.discard()


def _receive(pipe: Connection, job: Job) -> Outcome | float:
    message: Outcome | float = pipe.recv()
    while isinstance(message, Outcome) and (kind := pipe.recv()):
        file = message.files[kind] = tempfile.SpooledTemporaryFile(_CHUNK_BYTES, dir=str(job.scratch))  # noqa: SIM115
        while chunk := pipe.recv_bytes():
            with writing(f"a temporary file in {job.scratch}"):
                file.write(chunk)
    return message


def _failure_of_dead_worker(worker: Worker, job: Job) -> Outcome:
    worker.process.join(1)
    worker.end()
    outcome = Outcome.of(job.source)
    outcome.fail(MienError("worker_died", f"the process that analysed it ended with status {worker.process.exitcode}"))
    return outcome


def _work(pipe: Connection) -> None:
    def on_progress(share: float) -> bool:
        pipe.send(share)
        return not pipe.poll()

    while isinstance(job := pipe.recv(), Job):
        _send(pipe, job.run(on_progress))
