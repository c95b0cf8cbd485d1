"""The drafter asks Neutron's own OVN client which rows a resource should have.

Neutron is loaded in a process of its own, which `drafting.py` describes.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import logging
import signal
import subprocess
import sys
from typing import Any, Iterable, NamedTuple, Union

from oslo_config import cfg

from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import exceptions
from neutron_consistency.common import forking
from neutron_consistency.compat import large_imports
from neutron_consistency.config import files
from neutron_consistency.db import paging

LOG = logging.getLogger(__name__)

# A subject of this kind is the DNS names of all ports of a network.
DNS_RECORDS = 'dns-records'
# The child may take this long to load Neutron, and again for each job.
_MOST_SECONDS = 900

# The child finds our code where we did, and never in the current directory.
_PROGRAM = """
import json, sys
sys.path[:], paths, seconds = json.loads(sys.argv.pop())
from neutron_consistency.clients.ovn import drafter
drafter.serve(paths, seconds)
"""
# Neutron must be the first to load these, so their user cannot just fork.
_HAVE_STATE = {'neutron', 'oslo_messaging', 'oslo_service'}

Child = Union['subprocess.Popen[str]', forking.Fork]


class Subject(NamedTuple):
    """This is a resource whose rows are wanted."""

    kind: str
    id: str
    # The subjects of one network, router or group share a draft.
    part_of: str


class Draft(NamedTuple):
    """These are the rows of some subjects, and of all that those need."""

    rows: list[Row]
    # Neutron has failed for the subjects with these ids.
    errors: dict[str, str]


class Drafter:
    """Its process starts on first use, and serves until close()."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._conf = conf
        self._process: Child | None = None
        self._failure: str | None = None

    def start(self) -> Child:
        """Let Neutron load, which takes seconds, while we do other work."""
        if not self._process:
            self._process = _child(files.loaded(self._conf))
        return self._process

    def drafts(self, subjects: Iterable[Subject]) -> dict[str, Draft]:
        """Return a draft for each `part_of`.

        :raises Unknown: if Neutron cannot be loaded, or cannot read.
        """
        wanted = paging.grouped(
            (s.part_of, s) for s in dict.fromkeys(subjects)
        )
        if not wanted:
            return {}
        answer = {} if self._failure else self._ask(list(wanted.values()))
        if 'drafts' not in answer:
            self._failure = self._failure or answer['error']
            raise exceptions.Unknown(
                f"Neutron's OVN client could not work out the rows. "
                f'{self._failure}'
            )
        return {
            key: Draft([Row(*row) for row in rows], errors)
            for key, (rows, errors) in zip(wanted, answer['drafts'])
        }

    def _ask(self, job: list[list[Subject]]) -> dict[str, Any]:
        process = self.start()
        assert process.stdin and process.stdout
        with contextlib.suppress(BrokenPipeError):  # It has left its reason.
            print(json.dumps(job), file=process.stdin, flush=True)
        if line := process.stdout.readline():
            return json.loads(line)
        if process.wait() == -signal.SIGALRM:
            return {'error': f'It gave no answer in {_MOST_SECONDS} s.'}
        return {
            'error': f'Its process ended with the code {process.wait()}. Run '
            "this with the Python of Neutron's server."
        }

    def close(self) -> None:
        process, self._process, self._failure = self._process, None, None
        if process:
            assert process.stdin and process.stdout
            process.kill()
            process.wait()
            with contextlib.suppress(BrokenPipeError), process.stdout:
                process.stdin.close()


def _child(paths: list[str]) -> Child:
    is_quiet = not LOG.isEnabledFor(logging.DEBUG)
    if _HAVE_STATE.isdisjoint(sys.modules):
        return forking.Fork(lambda: serve(paths, _MOST_SECONDS), is_quiet)
    arguments = json.dumps([sys.path, paths, _MOST_SECONDS])
    return subprocess.Popen(
        [sys.executable, '-I', '-c', _PROGRAM, arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL if is_quiet else None,
        text=True,
    )


def serve(paths: list[str], seconds: int) -> None:
    """Be the child, which reads these configuration files."""
    # Loading makes little garbage, and to look for it takes half a second.
    gc.disable()
    with large_imports.postponed():
        drafting = importlib.import_module('neutron_consistency.drafting')
    drafting.main(paths, seconds)
