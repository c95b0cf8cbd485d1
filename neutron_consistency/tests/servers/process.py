"""Starting, awaiting and stopping processes."""

import contextlib
import errno
import os
import pathlib
import shutil
import signal
import socket
import subprocess
import sys
import time

import fixtures


def program(name):
    """The path of a program. A missing one fails a test; it never skips."""
    path = os.pathsep.join(
        [os.path.dirname(sys.executable), os.environ['PATH'], '/usr/sbin']
    )
    found = shutil.which(name, path=path)
    if not found:
        raise RuntimeError(f'{name} is not installed: see bindep.txt')
    return found


def free_port():
    with socket.socket() as sock:
        sock.bind(('127.0.0.1', 0))
        return sock.getsockname()[1]


def is_free(port):
    with socket.socket() as sock:
        return sock.connect_ex(('127.0.0.1', port)) == errno.ECONNREFUSED


def wait_until(condition, what, seconds=120, pause=0.1):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while True:
        value = condition()
        if value:
            return value
        if time.monotonic() > deadline:
            raise AssertionError(f'waited {seconds} s in vain for {what}')
        time.sleep(pause)


# In a terminal this wide, a test finds each sentence on one line.
UNWRAPPED = 100000


def environment(**extra):
    """Ours, less whatever could lead a server away from loopback."""
    kept = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith('OS_') and not key.lower().endswith('_proxy')
    }
    return {**kept, 'COLUMNS': str(UNWRAPPED), **extra}


def run(*argv, **kwargs):
    """Run a program to its end and return its output."""
    done = subprocess.run(
        [str(arg) for arg in argv], capture_output=True, text=True, **kwargs
    )
    if done.returncode:
        output = (done.stdout + done.stderr)[-3000:]
        raise RuntimeError(f'{argv} exited with {done.returncode}: {output}')
    return done.stdout


def write_ini(path, *configs):
    """Write {section: {option: value}} dicts, later ones winning."""
    merged = {}
    for config in configs:
        for section, options in config.items():
            merged.setdefault(section, {}).update(options)
    lines = []
    for section, options in merged.items():
        lines.append(f'[{section}]')
        lines.extend(f'{key} = {value}' for key, value in options.items())
    path.write_text('\n'.join(lines) + '\n')
    return path


class Process:
    """A program in a process group of its own, with its output in a file."""

    def __init__(self, argv, log, env=None, cwd=None):
        self.log = log
        with open(log, 'a') as output:
            self._child = subprocess.Popen(
                [str(arg) for arg in argv],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env or environment(),
                cwd=cwd or log.parent,
                start_new_session=True,
            )
        self.pid = self._child.pid

    @property
    def running(self):
        return self._child.poll() is None

    def wait_until(self, condition, what, seconds=180):
        """As wait_until(), but fail with the log if the program ends."""

        def alive_and_true():
            if not self.running:
                tail = self.log.read_text(errors='replace')[-3000:]
                raise RuntimeError(f'{self._child.args[0]} exited: {tail}')
            return condition()

        return wait_until(alive_and_true, what, seconds, pause=0.2)

    def stop(self, how=signal.SIGKILL):
        if self.pid:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, how)
            self._child.wait()
            self.pid = None  # the id may be someone else's from now on


class Server(fixtures.Fixture):
    """A fixture with a scratch directory, that stops what it spawns."""

    def _setUp(self):
        self.dir = pathlib.Path(self.useFixture(fixtures.TempDir()).path)
        self.start()

    def start(self):
        raise NotImplementedError

    def spawn(self, name, *argv, **kwargs):
        child = Process(argv, self.dir / f'{name}.log', **kwargs)
        self.addCleanup(child.stop)
        return child
