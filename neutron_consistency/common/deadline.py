"""Work that may hang, and that nobody has to wait for."""

from __future__ import annotations

from concurrent import futures
import threading
from typing import Callable, TypeVar

T = TypeVar('T')


def start(work: Callable[[], T]) -> futures.Future[T]:
    """Unlike an executor's thread, this one does not delay the exit."""
    future: futures.Future[T] = futures.Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
