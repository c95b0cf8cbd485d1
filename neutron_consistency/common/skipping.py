"""Why a guard that the options ask for is not at work."""

from __future__ import annotations

import enum
from typing import NamedTuple


class Reason(enum.Enum):
    """Where several apply, the first explains the others."""

    NOT_ML2 = 'not ML2'
    NO_L3 = 'no L3 plugin'
    OTHER_L3 = 'another L3 plugin'
    CHANGED = 'Neutron changed'
    UNKNOWN_BULK = 'bulk not recognised'
    UNSTATED = 'see the log'  # as older releases store it

    @classmethod
    def _missing_(cls, value: object) -> Reason:
        return cls.UNSTATED  # a host with a later release stored it

    @property
    def is_harmless(self) -> bool:
        """The routers that our guards know do not exist in this cloud."""
        return self in (Reason.NO_L3, Reason.OTHER_L3)


class Skipped(NamedTuple):
    guard: str
    reason: Reason
    seam: str | None = None
