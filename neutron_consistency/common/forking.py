"""A forked child shares the libraries that its parent has loaded."""

from __future__ import annotations

import gc
from multiprocessing import context
import os
from typing import Callable


class Fork(context.ForkProcess):
    """This runs a function as Popen runs a program, with pipes of text.

    :param is_quiet: If this is true, the child's stderr goes nowhere.
    """

    def __init__(self, work: Callable[[], None], is_quiet: bool) -> None:
        super().__init__(daemon=True)
        self._work, self._is_quiet = work, is_quiet
        self._its_input, our_output = os.pipe()
        our_input, self._its_output = os.pipe()
        gc.freeze()  # A search for garbage would copy the shared pages.
        self.start()
        os.close(self._its_input)
        os.close(self._its_output)
        self.stdin = os.fdopen(our_output, 'w')
        self.stdout = os.fdopen(our_input)

    def run(self) -> None:
        os.dup2(self._its_input, 0)
        os.dup2(self._its_output, 1)
        # The child must not keep its parent's pipes, connections and locks.
        # Their numbers stay taken, since objects may still close them.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for number in map(int, os.listdir('/dev/fd')):
            if number > 2 or (number == 2 and self._is_quiet):
                os.dup2(nowhere, number)
        self._work()

    def wait(self) -> int | None:
        self.join()
        return self.exitcode
