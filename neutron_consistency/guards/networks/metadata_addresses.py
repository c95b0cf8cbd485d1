"""A subnet's request changes the metadata port's address in that subnet only.

OVN's driver reads the port, and later writes its whole list of addresses. So
of two requests at once, the second removes what the first has added.
"""

from __future__ import annotations

from typing import Any, Callable, ContextManager

from oslo_db import exception as db_exc
from oslo_log import log as logging

from neutron_consistency.common import terms
from neutron_consistency.compat import ml2
from neutron_consistency.compat import seams
from neutron_consistency.db.neutron import metadata_ports
from neutron_consistency.guards.engine import guard
from neutron_consistency.guards.engine import request
from neutron_consistency.guards.networks import subnet_overlap

LOG = logging.getLogger(__name__)

# This is fewer than any release allows, so our retries fail no request.
_MOST_RETRIES = 8


class _Request:
    def __init__(self, subnet_id: str | None) -> None:
        self.subnet_id = subnet_id  # A new subnet has no address to lose.
        self.retries = 0


def keeping(but_in: str | None = None) -> ContextManager[object]:
    """Keep the metadata port's addresses in all subnets but that one."""
    return request.during(_Request(but_in))


def give_back(core: Any, admin: Any, subnet_id: str) -> None:
    """Free the metadata port's address in the subnet, and tell OVN.

    A subnet's delete would free it without a word to OVN.
    """
    filters = {'fixed_ips': {'subnet_id': [subnet_id]}}
    for port in core.get_ports(admin, filters):
        if _is_ovns(port):
            with keeping(but_in=subnet_id):
                core.update_port(
                    admin, port['id'], {'port': {'fixed_ips': []}}
                )


class MetadataAddresses(guard.Part):
    calls = seams.public(seams.CORE, 'get_ports', 'update_port')

    @guard.at(
        seams.Method(seams.CORE, 'update_subnet', ('context', 'id', 'subnet'))
    )
    def _update(
        self, original: Callable[..., Any], context: Any, id: str, subnet: Any
    ) -> Any:
        with keeping(but_in=id.lower()):
            return original(context, id, subnet)

    @guard.at(ml2.ADDRESS_UPDATE, during=_Request)
    def _merge(
        self,
        ours: _Request,
        original: Callable[..., Any],
        context: Any,
        old_port_db: Any,
        old_port: dict[str, Any],
        new_port: dict[str, Any],
    ) -> Any:
        if 'fixed_ips' in new_port and _is_ovns(old_port):
            # With an old snapshot, OVN would be told too few addresses.
            is_stale = subnet_overlap.has_changed(context.session, old_port_db)
            if is_stale and ours.retries < _MOST_RETRIES:
                ours.retries += 1
                LOG.info(
                    'Subnet request %s: retrying, port %s has changed',
                    context.request_id,
                    old_port['id'],
                )
                raise db_exc.RetryRequest(db_exc.DBDeadlock())
            new_port['fixed_ips'] = _merged(
                old_port['fixed_ips'], new_port['fixed_ips'], ours.subnet_id
            )
        return original(context, old_port_db, old_port, new_port)


def _is_ovns(port: dict[str, Any]) -> bool:
    """Another backend may mean each address that it asks for a DHCP port."""
    owner, device_id = port['device_owner'], port['device_id']
    return owner == terms.OVN_METADATA or metadata_ports.is_labelled(
        owner, device_id
    )


def _merged(
    present: list[dict[str, Any]],
    asked: list[dict[str, Any]],
    own_subnet_id: str | None,
) -> list[dict[str, Any]]:
    """Return the addresses to write.

    The port keeps what it has in other subnets, since the request may have
    read those too early.
    """
    kept = [dict(ip) for ip in present if ip['subnet_id'] != own_subnet_id]
    served = {ip['subnet_id'] for ip in kept}
    return kept + [
        ip
        for ip in asked
        if ip.get('subnet_id') in (own_subnet_id, None)
        or not ('ip_address' in ip or ip['subnet_id'] in served)
    ]
