"""An answer is what the doctor says about one topic."""

from __future__ import annotations

from typing import Callable, NamedTuple

from neutron_consistency.clients.cloud import Cloud

YES = 'yes'
NO = 'no'
NOTE = 'note'  # Nothing is broken, but there is something to know.
UNKNOWN = 'unknown'  # The question could not be asked.
ABSENT = 'absent'  # The cloud does without it, so it gets no line.


class Answer(NamedTuple):
    word: str
    detail: str
    remedy: str | None = None
    # This command to paste follows the remedy.
    command: str = ''


class Installation(NamedTuple):
    cloud: Cloud
    # This makes one of our commands, with this run's configuration.
    command_line: Callable[..., str]
