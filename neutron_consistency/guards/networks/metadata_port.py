"""This brings back OVN's metadata port after a network delete has failed.

A DHCP agent replaces its own port. Nothing replaces this one, and the
network's servers would boot without their metadata.
"""

from __future__ import annotations

from typing import Any

from neutron_lib.plugins import utils as plugin_utils

from neutron_consistency.db.neutron import metadata_ports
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
        if not metadata_ports.may_be_one(
            port['device_owner'], port['device_id']
        ):
            continue
        with undo.step(f'restore metadata port {port["id"]}') as admin:
            _create_again(core, admin, port, undo)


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
