"""This module starts a run, which tells the journal who acts."""

from __future__ import annotations

import getpass
import os
import socket
import uuid

from neutron_consistency.common import text
from neutron_consistency.db.own import record


def local_actor(who: str | None = None) -> str:
    """By default, whoever ran this command."""
    try:
        who = who or os.environ.get('SUDO_USER') or getpass.getuser()
    except (KeyError, OSError):  # A container's uid may have no name.
        who = f'uid {os.getuid()}'
    return f'{who}@{socket.gethostname()}'


def start(actor: str | None = None, reason: str | None = None) -> record.Run:
    return record.Run(
        str(uuid.uuid4()),
        text.printable(actor or local_actor())[:255],
        None if reason is None else text.parse_reason(reason),
    )
