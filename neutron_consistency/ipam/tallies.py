"""What one request has counted, so that a bulk counts its subnet once.

ML2 asks for each port's address separately, and the request's context is all
that those calls share. A tally that is kept here is only a hint: it misses
what other requests have done since.
"""

from __future__ import annotations

import time
from typing import Any
import weakref

import sqlalchemy as sa

from neutron_consistency.ipam.tally import Tally

# Code outside the API may use one context for as long as it runs.
MAX_AGE = 30


class Tallies:
    """One request's, by the id of the IPAM subnet."""

    def __init__(self) -> None:
        self._kept: dict[str, Tally] = {}

    def take(self, ipam_subnet_id: str) -> Tally | None:
        """Remove it, so that a failure loses it and no thread shares it."""
        tally = self._kept.pop(ipam_subnet_id, None)
        if tally and time.monotonic() - tally.counted_at < MAX_AGE:
            return tally
        return None

    def keep(self, ipam_subnet_id: str, tally: Tally, session: Any) -> None:
        self._kept[ipam_subnet_id] = tally
        # Neutron retries with the same context, but without our last rows.
        sa.event.listen(session, 'after_soft_rollback', self.forget)

    def add(self, ipam_subnet_id: str, address: str) -> None:
        tally = self._kept.get(ipam_subnet_id)
        if tally:
            tally.add(address)

    def forget(self, *_: object) -> None:
        self._kept.clear()


_BY_CONTEXT: weakref.WeakKeyDictionary[Any, Tallies] = (
    weakref.WeakKeyDictionary()
)


def of(context: Any) -> Tallies:
    return _BY_CONTEXT.setdefault(context, Tallies())
