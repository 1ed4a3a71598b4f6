"""A process that works for this one, and ends with it."""

import contextlib
import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from typing import NamedTuple, Self

from mien.core.process import set_up_process
from mien.recordings.interruptions import handling

LOOK_SECONDS = 0.1  # between looks at whether to stop, while waiting for a worker


class Worker(NamedTuple):
    process: multiprocessing.process.BaseProcess
    pipe: Connection

    @classmethod
    def start(cls, work: Callable[[Connection], None], *, fork: bool = False) -> Self:
        context = multiprocessing.get_context("fork") if fork else multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_run, args=(work, theirs))
        # A terminal signals every process of the command. A worker inherits this setting, and obeys only us.
        with theirs, handling(signal.SIG_IGN):
            process.start()
        return cls(process, ours)

    def send(self, message: object) -> None:
        with contextlib.suppress(ConnectionError):  # Its death is noticed when the pipe is next read.
            self.pipe.send(message)

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _run(work: Callable[[Connection], None], pipe: Connection) -> None:
    gc.freeze()  # After a fork, freeing one of the parent's decoders would wait for threads that are not here.
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_end_with, args=(parent.sentinel,), daemon=True).start()
    set_up_process()
    with handling(signal.SIG_IGN), contextlib.suppress(EOFError, ConnectionError):  # On Windows it inherits nothing.
        work(pipe)


def _end_with(parent: int) -> None:
    wait([parent])
    os._exit(1)
