"""These types say why a guard that is switched on does not run."""

from __future__ import annotations

import enum
from typing import NamedTuple


class Reason(enum.Enum):
    """If several reasons apply, the first one here explains the others."""

    NOT_ML2 = 'not ML2'
    NO_L3 = 'no L3 plugin'
    OTHER_L3 = 'another L3 plugin'
    CHANGED = 'Neutron changed'
    UNKNOWN_BULK = 'bulk not recognised'
    UNSTATED = 'see the log'  # Older releases store only this.

    @classmethod
    def _missing_(cls, value: object) -> Reason:
        return cls.UNSTATED  # A host with a later release stored the value.

    @property
    def is_harmless(self) -> bool:
        """Return whether the cloud has no routers for the guard to protect."""
        return self in (Reason.NO_L3, Reason.OTHER_L3)


class Skipped(NamedTuple):
    guard: str
    reason: Reason
    seam: str | None = None
