"""Of two overlapping subnets that a network gets at once, one is refused.

Neutron tests for an overlap with the subnets that it has read, and takes no
lock before it reads them.
"""

from __future__ import annotations

from typing import Any

import netaddr
from neutron_lib import constants
from oslo_db import exception as db_exc
from oslo_log import log as logging

from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t

LOG = logging.getLogger(__name__)


def has_changed(db: sql.Connection, resource: Any) -> bool:
    """Lock the row that the request writes anyway; compare its revision."""
    query = sql.select(t.attributes.c.revision_number).where(
        t.attributes.c.id == resource.standard_attr_id
    )
    revision = db.execute(query.with_for_update()).scalar()
    return revision != resource.revision_number


def retry_if_any(db: sql.Connection, subnet: Any, request_id: str) -> None:
    """Have Neutron retry the request if another subnet overlaps this one.

    In its next attempt, Neutron sees the other subnet and refuses.
    """
    query = sql.select(t.subnets.c.id, t.subnets.c.cidr).where(
        t.subnets.c.network_id == subnet.network_id
    )
    wanted = netaddr.IPSet([str(subnet.cidr)])
    # A locking read sees past the snapshot.
    for other in db.execute(query.with_for_update(read=True)).fetchall():
        is_placeholder = other.cidr == constants.PROVISIONAL_IPV6_PD_PREFIX
        if not is_placeholder and wanted & netaddr.IPSet([other.cidr]):
            LOG.info(
                'Subnet create %s: retrying, subnet %s took %s meanwhile',
                request_id,
                other.id,
                other.cidr,
            )
            raise db_exc.RetryRequest(db_exc.DBDeadlock())
