"""A forked child shares the libraries that its parent has loaded."""

from __future__ import annotations

import gc
import os
import signal
from typing import Callable


class Fork:
    """This runs a function as Popen runs a program, with pipes of text.

    :param is_quiet: If this is true, the child's stderr goes nowhere.
    """

    def __init__(self, work: Callable[[], None], is_quiet: bool) -> None:
        (its_input, our_output), (our_input, its_output) = os.pipe(), os.pipe()
        self.returncode: int | None = None
        gc.freeze()  # A search for garbage would copy the shared pages.
        self.pid = os.fork()
        if not self.pid:
            code = 1
            try:
                # It ends with our end of the pipe, so it must not hold that.
                os.close(our_output)
                os.dup2(its_input, 0)
                os.dup2(its_output, 1)
                if is_quiet:
                    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
                work()
                code = 0
            finally:
                os._exit(code)  # Any clean-up would close our connections.
        os.close(its_input)
        os.close(its_output)
        self.stdin = os.fdopen(our_output, 'w')
        self.stdout = os.fdopen(our_input)

    def wait(self) -> int:
        if self.returncode is None:
            _, status = os.waitpid(self.pid, 0)
            self.returncode = os.WEXITSTATUS(status) or -os.WTERMSIG(status)
        return self.returncode

    def kill(self) -> None:
        if self.returncode is None:
            os.kill(self.pid, signal.SIGKILL)
