"""Turns the signals that ask a command to end into a request that it can finish its files on."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

_HANGUP = getattr(signal, "SIGHUP", None)  # Windows has none.


@contextlib.contextmanager
def handling(handler: signal.Handlers | Callable[..., None]) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if _HANGUP and signal.getsignal(_HANGUP) != signal.SIG_IGN:  # Under nohup, the command is meant to go on.
        numbers.append(_HANGUP)
    before = [signal.signal(number, handler) for number in numbers]
    try:
        yield
    finally:
        for number, old in zip(numbers, before, strict=True):
            signal.signal(number, old)


@contextlib.contextmanager
def interruptions() -> Iterator[threading.Event]:
    """Ctrl-C, SIGTERM or SIGHUP sets the event. A second Ctrl-C or SIGTERM raises KeyboardInterrupt."""
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        if stop.is_set() and number != _HANGUP:  # A terminal that closes sends two: the shell's and the kernel's.
            raise KeyboardInterrupt
        stop.set()

    with handling(handle):
        yield stop
