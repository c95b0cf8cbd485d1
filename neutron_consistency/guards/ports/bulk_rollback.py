"""Takes back what a failed bulk did.

Nothing here raises: one failed step does not stop the rest, and the caller
must get the bulk's own error.
"""

from __future__ import annotations

from typing import Any

from neutron.ipam import driver as ipam_driver
from neutron_lib import exceptions as n_exc
from neutron_lib.db import api as db_api
from oslo_log import log as logging

from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import reservations
from neutron_consistency.db.neutron import tables as t

LOG = logging.getLogger(__name__)


class Rollback:
    def __init__(self, core: Any, internal_ipam: bool) -> None:
        self._core = core
        self._release = _release_row if internal_ipam else _release_by_driver

    def delete_ports(self, context: Any, port_ids: set[str]) -> bool:
        """Delete those of the ports that exist; return whether any may."""
        if not port_ids:
            return False
        admin = context.elevated()
        try:
            survivors = _subnets_by_port(admin, port_ids)
        except Exception as error:
            LOG.error(
                'Bulk %s: could not look for ports %s, which keep their '
                'reservations: %s',
                context.request_id,
                ', '.join(sorted(port_ids)),
                error,
            )
            return True
        for port_id, subnet_ids in survivors.items():
            self._delete_port(admin, port_id, ', '.join(subnet_ids) or 'none')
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


@db_api.retry_if_session_inactive()
def _subnets_by_port(context: Any, port_ids: set[str]) -> dict[str, list[str]]:
    query = (
        sql.select(t.ports.c.id, t.addresses.c.subnet_id)
        .select_from(
            t.ports.outerjoin(
                t.addresses, t.addresses.c.port_id == t.ports.c.id
            )
        )
        .where(t.ports.c.id.in_(sorted(port_ids)))
    )
    found: dict[str, list[str]] = {}
    with db_api.CONTEXT_WRITER.using(context):
        for port_id, subnet_id in context.session.execute(query):
            found.setdefault(port_id, []).extend(filter(None, [subnet_id]))
    return found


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
