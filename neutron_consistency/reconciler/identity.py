"""What tells one cloud from another, with no table of ours.

Neutron stores no id of its own, and the database's URL differs from node to
node. So a cloud is known by its database's name and its oldest resources.
"""

from __future__ import annotations

import datetime
import os
from typing import NamedTuple

from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t

_OF_EACH_KIND = 5
_AGES = {
    t.networks: t.networks.c.standard_attr_id,
    t.security_groups: t.security_groups.c.standard_attr_id,
    t.agents: t.agents.c.created_at,
}
MOST_LANDMARKS = _OF_EACH_KIND * len(_AGES)


class Identity(NamedTuple):
    database: str
    landmarks: list[str]


def read(db: sql.Connection) -> Identity:
    queries = (
        sql.select(table.c.id).order_by(age).limit(_OF_EACH_KIND)
        for table, age in _AGES.items()
    )
    landmarks = [row.id for query in queries for row in db.execute(query)]
    return Identity(_name(db), landmarks)


def matches(
    db: sql.Connection, then: Identity, moment: datetime.datetime
) -> bool:
    """Whether this is the cloud that had that identity at that moment."""
    if then.database != _name(db):
        return False
    if then.landmarks:
        return any(
            db.execute(
                sql.select(table.c.id).where(table.c.id.in_(then.landmarks))
            ).first()
            for table in _AGES
        )
    # That cloud was empty. Neutron keeps whole seconds.
    older = sql.select(t.networks.c.id).where(
        sql.exists(
            t.attributes,
            t.attributes.c.id == t.networks.c.standard_attr_id,
            t.attributes.c.created_at < moment.replace(microsecond=0),
        )
    )
    return not db.execute(older.limit(1)).first()


def _name(db: sql.Connection) -> str:
    return os.path.basename(db.engine.url.database or '')
