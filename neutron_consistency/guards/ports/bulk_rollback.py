"""This module takes back what a failed bulk did.

Nothing here raises: one failed step does not stop the rest, and the caller
must get the bulk's own error.
"""

from __future__ import annotations

from typing import Any, Collection, Set, Tuple

from neutron.ipam import driver as ipam_driver
from neutron_lib import exceptions as n_exc
from neutron_lib.db import api as db_api
from oslo_log import log as logging

from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import reservations
from neutron_consistency.db.neutron import tables as t

LOG = logging.getLogger(__name__)

# read_ports() returns these rows for one port. Each begins with a subnet's id.
PortRows = Set[Tuple[Any, ...]]


class Rollback:
    def __init__(self, core: Any, internal_ipam: bool) -> None:
        self._core = core
        self._release = _release_row if internal_ipam else _release_by_driver

    def delete_ports(
        self,
        context: Any,
        port_ids: set[str],
        as_committed: dict[str, PortRows],
    ) -> bool:
        """Delete the ports that no other request has changed.

        Return whether any of the ports may have existed.
        """
        if not port_ids:
            return False
        admin = context.elevated()
        try:
            survivors = _surviving_ports(admin, port_ids)
        except Exception as error:
            LOG.error(
                'Bulk %s: could not look for ports %s, which keep their '
                'reservations: %s',
                context.request_id,
                ', '.join(sorted(port_ids)),
                error,
            )
            return True
        for port_id, rows in survivors.items():
            if rows != as_committed.get(port_id, rows):
                LOG.info(
                    'Bulk %s: kept port %s: another request has changed it',
                    context.request_id,
                    port_id,
                )
                continue
            subnet_ids = sorted({row[0] or 'none' for row in rows})
            self._delete_port(admin, port_id, ', '.join(subnet_ids))
        return bool(survivors)

    def _delete_port(self, context: Any, port_id: str, subnets: str) -> None:
        names = (context.request_id, port_id, subnets)
        try:
            self._core.delete_port(context, port_id, l3_port_check=False)
        except n_exc.PortNotFound:
            LOG.debug('Bulk %s: port %s (subnet %s) is already gone', *names)
        except Exception as error:
            LOG.error(
                'Bulk %s: could not delete port %s (subnet %s), which keeps '
                'its reservation: %s',
                *names,
                error,
            )
        else:
            LOG.info('Bulk %s: deleted port %s (subnet %s)', *names)

    def release(
        self, context: Any, addresses: set[reservations.Address]
    ) -> None:
        """Release those of the addresses that no port holds."""
        for address in sorted(addresses):
            names = (context.request_id, address.ip_address, address.subnet_id)
            try:
                if self._release(context.elevated(), address):
                    LOG.info('Bulk %s: released %s in subnet %s', *names)
            except Exception as error:
                LOG.error(
                    'Bulk %s: could not release %s in subnet %s, which stays '
                    'reserved: %s',
                    *names,
                    error,
                )


def read_ports(
    db: sql.Connection, ids: Collection[str]
) -> dict[str, PortRows]:
    """Return what a request may set on each port, and what uses the port.

    The revision would not do, since agents and drivers raise it too.
    """
    port = t.ports.c
    joined = t.ports.join(
        t.attributes, t.attributes.c.id == port.standard_attr_id
    )
    for port_id in (
        t.addresses.c.port_id,
        t.address_pairs.c.port_id,
        t.bindings.c.port_id,
        t.floating_ips.c.fixed_port_id,
        t.port_forwardings.c.internal_neutron_port_id,
        t.group_ports.c.port_id,
        t.port_security.c.port_id,
    ):
        assert port_id.table is not None
        joined = joined.outerjoin(port_id.table, port_id == port.id)
    query = sql.select(
        t.addresses.c.subnet_id,
        port.id,
        port.name,
        port.admin_state_up,
        port.device_id,
        port.device_owner,
        port.mac_address,
        t.attributes.c.description,
        t.addresses.c.ip_address,
        t.address_pairs.c.ip_address.label('allowed_address'),
        t.bindings.c.host,
        t.floating_ips.c.floating_ip_address,
        t.port_forwardings.c.floatingip_id,
        t.group_ports.c.security_group_id,
        t.port_security.c.port_security_enabled,
    ).select_from(joined)
    found: dict[str, PortRows] = {}
    for row in db.execute(query.where(port.id.in_(sorted(ids)))):
        found.setdefault(row.id, set()).add(tuple(row))
    return found


@db_api.retry_if_session_inactive()
def _surviving_ports(context: Any, ids: set[str]) -> dict[str, PortRows]:
    with db_api.CONTEXT_WRITER.using(context) as db:
        return read_ports(db, ids)


@db_api.retry_if_session_inactive()
def _release_row(context: Any, address: reservations.Address) -> bool:
    """The internal driver's deallocate() cannot check and delete at once."""
    with db_api.CONTEXT_WRITER.using(context):
        rows = reservations.locate(context.session, [address])
        return any(reservations.release(context.session, row) for row in rows)


@db_api.retry_if_session_inactive()
def _release_by_driver(context: Any, address: reservations.Address) -> bool:
    with db_api.CONTEXT_WRITER.using(context):
        if reservations.holder(context.session, address):
            return False
        pool = ipam_driver.Pool.get_instance(None, context)
        try:
            pool.get_subnet(address.subnet_id).deallocate(address.ip_address)
        except n_exc.SubnetNotFound:
            return False
        return True
