"""This module runs work that may hang, so that the caller can give up."""

from __future__ import annotations

from concurrent import futures
import threading
from typing import Callable, TypeVar

T = TypeVar('T')


def start(work: Callable[[], T]) -> futures.Future[T]:
    """Run the work in a thread that does not delay the program's exit."""
    future: futures.Future[T] = futures.Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
