"""Notes on stderr, and on a terminal one line of progress."""

from __future__ import annotations

import time
from typing import TextIO

from neutron_consistency.common import text
from neutron_consistency.reconciler import passes

_ERASE_LINE = '\r\x1b[K'


class Progress(passes.Observer):
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._is_terminal = stream.isatty()

    def __call__(self, what: str, done: int, total: int) -> None:
        self._show(f'{what}: {100 * done // total}%')

    def tell(self, note: object) -> None:
        self.clear()
        print(text.printable(note), file=self._stream)

    def sleep(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._show(f'waiting: {left:.0f} s to go')
            time.sleep(min(left, 1))

    def clear(self) -> None:
        self._show('')

    def _show(self, line: str) -> None:
        if self._is_terminal:
            self._stream.write(_ERASE_LINE + line)
            self._stream.flush()
