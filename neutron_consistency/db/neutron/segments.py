"""This module reads the segments of Neutron's networks."""

from __future__ import annotations

import datetime
from typing import Iterable, NamedTuple

from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import records
from neutron_consistency.db.neutron import tables as t


class Segment(NamedTuple):
    id: str
    name: str | None
    network_id: str
    network_type: str
    physical_network: str | None
    segmentation_id: int | None
    is_dynamic: bool
    segment_index: int
    created_at: datetime.datetime | None


_SEGMENTS = records.select(t.segments, Segment._fields)


def find(db: sql.Connection, *conditions: sql.Condition) -> list[Segment]:
    return list(map(Segment._make, db.execute(_SEGMENTS.where(*conditions))))


def of_networks(db: sql.Connection, ids: Iterable[str]) -> list[Segment]:
    return records.among(db, find, t.segments.c.network_id, ids)


get = records.get(find, t.segments)
