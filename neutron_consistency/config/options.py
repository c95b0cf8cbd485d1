"""This module declares and validates our options."""

from __future__ import annotations

from typing import Any

from oslo_config import cfg

from neutron_consistency.common import exceptions
from neutron_consistency.config import substitution

GROUP = 'consistency'
NEUTRON_GROUP = 'consistency_neutron'

GUARD_OPTS = [
    cfg.BoolOpt(
        'guard_bulk_ports',
        default=True,
        help='Make a bulk port create all or nothing.',
    ),
    cfg.BoolOpt(
        'fence_reservations',
        default=True,
        help="Write a bulk's IPAM reservations in the transaction that "
        'creates its ports, so that a repair cannot release an address '
        'from under it. Without the fence, only the grace period protects '
        'a slow bulk. Needs guard_bulk_ports and the internal IPAM driver.',
    ),
    cfg.BoolOpt(
        'guard_segment_delete',
        default=True,
        help="Delete a segment's DHCP ports with it, and keep them when "
        'the delete is refused.',
    ),
    cfg.BoolOpt(
        'delete_unbound_dhcp_ports',
        default=True,
        help="With a segment, also delete its network's DHCP ports that "
        'have neither an address nor a binding. Turn this off if the DHCP '
        "agents' interface driver sets use_gateway_ips: its ports never "
        'have an address.',
    ),
    cfg.BoolOpt(
        'guard_network_delete',
        default=True,
        help='Release the VLAN or tunnel id of a segment that is created '
        'while its network is being deleted.',
    ),
    cfg.BoolOpt(
        'guard_network_in_use',
        default=True,
        help="Keep a network's floating IPs, DHCP ports and subnets when "
        'its delete is refused because a port uses it.',
    ),
    cfg.BoolOpt(
        'guard_subnet_create',
        default=True,
        help='Delete a subnet whose create fails after its commit, and '
        'refuse the second of two overlapping subnets that a network gets '
        'at once. Under OVN, keep the metadata port in each subnet when '
        'several change at once.',
    ),
    cfg.BoolOpt(
        'guard_router_update',
        default=True,
        help="Keep a router's gateways, enable_snat and routes when its "
        'update or delete is refused, and leave no spare gateway port when '
        'two updates run at once.',
    ),
    cfg.BoolOpt(
        'guard_router_interface',
        default=True,
        help='Give a port to only one of two routers that attach it at '
        'once, and leave no part of an interface whose attach fails.',
    ),
    cfg.BoolOpt(
        'guard_floatingip_create',
        default=True,
        help='Delete a floating IP whose create fails after its commit.',
    ),
    cfg.BoolOpt(
        'guard_port_delete',
        default=True,
        help="Keep a port's port forwardings in the backend when a driver "
        'refuses its delete.',
    ),
    cfg.BoolOpt(
        'record_port_history',
        default=True,
        help="Record how servers' ports are born and claimed. A port with "
        'no record is repaired only on approval.',
    ),
    cfg.ListOpt(
        'nova_users',
        default=['nova'],
        help='Names or ids of the Keystone users that Nova calls Neutron '
        'as: those of [neutron] and [service_user] in nova.conf.',
    ),
]

RECONCILER_OPTS = [
    cfg.IntOpt(
        'scan_interval',
        default=300,
        min=0,
        help='Seconds between scans of the periodic worker. 0 turns the '
        'worker off.',
    ),
    cfg.IntOpt(
        'grace_period',
        default=900,
        min=0,
        help='Seconds for which a finding must last before it is repaired.',
    ),
    cfg.ListOpt(
        'auto_repair',
        default=[],
        help='Checks whose safe repairs the periodic worker makes '
        'unattended. It also makes the repairs that an admin has approved.',
    ),
    cfg.ListOpt(
        'disabled_checks',
        default=[],
        help='Checks that are skipped.',
    ),
    cfg.BoolOpt(
        'check_ovn',
        default=True,
        help="With the ovn mechanism driver, read OVN's databases. Turn this "
        'off on a host that cannot reach them. The ovn- checks are then '
        'skipped, and a repair may free an address that OVN still uses.',
    ),
    cfg.IntOpt(
        'repair_limit',
        default=100,
        min=0,
        help='The brake: when more repairs than this are due at once, none '
        'is made.',
    ),
    cfg.IntOpt(
        'journal_retention_days',
        default=90,
        min=0,
        help='Days for which the journal keeps an entry, and so for which '
        'a repair can be undone. 0 keeps entries for ever.',
    ),
]

ENDPOINT_OPTS = [
    cfg.StrOpt(
        'endpoint_override',
        help="Neutron's URL. By default it comes from the service catalog.",
    ),
    cfg.StrOpt('region_name', help='The region to look for in the catalog.'),
    cfg.ListOpt(
        'valid_interfaces',
        default=['internal', 'public'],
        help='The interfaces to look for in the catalog, best first.',
    ),
]


def register(conf: cfg.ConfigOpts) -> None:
    conf.register_opts(GUARD_OPTS + RECONCILER_OPTS, GROUP)
    conf.register_opts(ENDPOINT_OPTS, NEUTRON_GROUP)


def validate(conf: cfg.ConfigOpts, group: str = GROUP) -> None:
    """Fail now, not in some later request, on a value that is not valid."""
    for name in conf[group]:
        try:
            conf[group][name]
        except substitution.ERRORS:
            why = substitution.complaint(conf, group)
            raise exceptions.UsageError(why) from None
        except (cfg.Error, ValueError) as error:
            raise exceptions.UsageError(f'[{group}]: {error}') from error


def client_opts() -> list[Any]:
    """Return keystoneauth's options, without those of the auth plugin."""
    from keystoneauth1 import loading  # This is slow, and rarely needed.

    return [
        *loading.get_auth_common_conf_options(),
        *loading.get_session_conf_options(),
    ]
