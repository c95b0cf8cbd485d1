"""This brings back OVN's metadata port after a network delete has failed.

A DHCP agent replaces its own port. Nothing replaces this one, and the
network's servers would boot without their metadata.
"""

from __future__ import annotations

from typing import Any

from neutron_lib.plugins import utils as plugin_utils

from neutron_consistency.common import terms
from neutron_consistency.guards.engine import request

_KEPT = [
    'id',
    'project_id',
    'network_id',
    'mac_address',
    'device_id',
    'device_owner',
]


def restore(core: Any, context: Any, deleted: list[dict[str, Any]]) -> None:
    undo = request.Compensation('Network delete', context)
    for port in deleted:
        if not _may_be_metadata_port(port):
            continue
        with undo.step(f'restore metadata port {port["id"]}') as admin:
            _create_again(core, admin, port, undo)


def _may_be_metadata_port(port: dict[str, Any]) -> bool:
    """Return whether the port may be OVN's metadata port.

    Old releases set its device_owner to network:dhcp, and the oldest left its
    device_id empty.
    """
    owner, device = port['device_owner'], port['device_id']
    is_dhcp_agents = device.startswith(('dhcp', terms.RESERVED_DHCP))
    return owner == terms.OVN_METADATA or (
        owner == terms.DHCP and not is_dhcp_agents
    )


def _create_again(
    core: Any, admin: Any, port: dict[str, Any], undo: request.Compensation
) -> None:
    network_id = port['network_id']
    networks = core.get_networks(admin, {'id': [network_id]})
    if not networks:
        return
    attributes = {name: port[name] for name in _KEPT}
    attributes['fixed_ips'] = [
        ip
        for ip in port['fixed_ips']
        if ip['subnet_id'] in networks[0]['subnets']
    ]
    plugin_utils.create_port(
        core, admin, {'port': attributes}, check_allow_post=False
    )
    undo.log(f'restored metadata port {port["id"]} of network {network_id}')
