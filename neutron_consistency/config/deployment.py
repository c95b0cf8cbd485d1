"""This module reads what Neutron's own options say about this cloud."""

from __future__ import annotations

import socket

from oslo_config import cfg

from neutron_consistency.common import exceptions
from neutron_consistency.common import text

_NO_DOMAIN = 'openstacklocal'
# Neutron's modules register these in the server. The command line cannot
# afford their imports, so it registers these twins.
_NEUTRON_OPTS: dict[str, list[cfg.Opt]] = {
    'DEFAULT': [
        cfg.IntOpt('agent_down_time', default=75),
        cfg.StrOpt('core_plugin'),
        cfg.StrOpt('dns_domain', default=_NO_DOMAIN),
        # Other options often refer to these, which have defaults.
        cfg.StrOpt('bind_host', default='0.0.0.0'),
        cfg.StrOpt('bind_port', default='9696'),
        cfg.StrOpt('host', default=socket.gethostname()),
        cfg.StrOpt('state_path', default='/var/lib/neutron'),
        cfg.StrOpt('ipam_driver', default='internal'),
        cfg.ListOpt('service_plugins', default=[]),
    ],
    'database': [
        cfg.StrOpt('connection', secret=True),
        cfg.StrOpt('connection_parameters', default=''),
    ],
    'ml2': [
        cfg.ListOpt('mechanism_drivers', default=[]),
        cfg.ListOpt('extension_drivers', default=[]),
    ],
    'ml2_type_vlan': [cfg.ListOpt('network_vlan_ranges', default=[])],
    'ml2_type_vxlan': [cfg.ListOpt('vni_ranges', default=[])],
    'ml2_type_geneve': [cfg.ListOpt('vni_ranges', default=[])],
    'ml2_type_gre': [cfg.ListOpt('tunnel_id_ranges', default=[])],
    'nova': [
        cfg.StrOpt('region_name'),
        cfg.StrOpt('endpoint_type', default='public'),
    ],
    'ovn': [
        *(
            cfg.StrOpt(f'ovn_{side}_{name}', default='')
            for side in ('nb', 'sb')
            for name in ('connection', 'private_key', 'certificate', 'ca_cert')
        ),
        cfg.BoolOpt('enable_distributed_floating_ip', default=False),
        cfg.IntOpt('ovsdb_connection_timeout', default=180),
        cfg.BoolOpt('logical_switch_per_vlan_segment', default=False),
        cfg.BoolOpt('disable_ovn_dhcp_for_baremetal_ports', default=False),
        cfg.BoolOpt('stateless_nat_enabled', default=False),
        cfg.BoolOpt('ovn_metadata_enabled', default=False),
    ],
    'OVS': [cfg.BoolOpt('igmp_snooping_enable', default=False)],
    'SECURITYGROUP': [cfg.BoolOpt('enable_security_group', default=True)],
    'QUOTAS': [
        cfg.StrOpt('quota_driver'),  # Its default differs between releases.
        cfg.BoolOpt('track_quota_usage', default=True),
        cfg.IntOpt('default_quota', default=-1),
        cfg.IntOpt('quota_floatingip', default=50),
        cfg.IntOpt('quota_network', default=100),
        cfg.IntOpt('quota_port', default=500),
        cfg.IntOpt('quota_router', default=10),
        cfg.IntOpt('quota_security_group', default=10),
        cfg.IntOpt('quota_security_group_rule', default=100),
        cfg.IntOpt('quota_subnet', default=100),
    ],
}

_ML2 = {'ml2', 'neutron.plugins.ml2.plugin.Ml2Plugin'}
_STOCK_IPAM = {
    'internal',
    'neutron.ipam.drivers.neutrondb_ipam.driver.NeutronDbPool',
}
_OUR_IPAM = {'consistency', 'neutron_consistency.ipam.driver.Pool'}
# service_plugins takes a plugin's alias or its class.
_PLUGIN_CLASSES = {
    'consistency': 'neutron_consistency.plugin.ConsistencyPlugin',
    'network_segment_range': 'neutron.services.network_segment_range.plugin.'
    'NetworkSegmentRangePlugin',
    'ovn-router': 'neutron.services.ovn_l3.plugin.OVNL3RouterPlugin',
    'qos': 'neutron.services.qos.qos_plugin.QoSPlugin',
    'router': 'neutron.services.l3_router.l3_router_plugin.L3RouterPlugin',
    'segments': 'neutron.services.segments.plugin.Plugin',
    'trunk': 'neutron.services.trunk.plugin.TrunkPlugin',
}
# These map no host to a segment, unless it has a row in Neutron's agents.
_DRIVERS_WITH_AGENTS = {
    'baremetal',
    'genericswitch',
    'l2population',
    'linuxbridge',
    'macvtap',
    'openvswitch',
    'sriovnicswitch',
}


def register_outside_server(conf: cfg.ConfigOpts) -> None:
    for group, opts in _NEUTRON_OPTS.items():
        conf.register_opts(opts, None if group == 'DEFAULT' else group)


def has_plugin(conf: cfg.ConfigOpts, alias: str) -> bool:
    return not {alias, _PLUGIN_CLASSES[alias]}.isdisjoint(conf.service_plugins)


def has_ovn_routers(conf: cfg.ConfigOpts) -> bool:
    return has_plugin(conf, 'ovn-router')


def has_ovn(conf: cfg.ConfigOpts) -> bool:
    """Without ml2_conf.ini, only the router plugin shows it."""
    drivers = conf.ml2.mechanism_drivers if 'ml2' in conf else []
    return 'ovn' in drivers if drivers else has_ovn_routers(conf)


def ovn_remotes(conf: cfg.ConfigOpts, side: str) -> list[str]:
    """Return the addresses of OVN's northbound or southbound database.

    Neutron's default is not used: more likely, a file was left out.
    """
    option = f'ovn_{side}_connection'
    value = conf.ovn[option]  # In the server of new releases, this is a list.
    words = value.split(',') if isinstance(value, str) else value
    # A cluster's id may stand among them.
    remotes = [w.strip() for w in words if w.strip() and 'cid:' not in w]
    where = conf.get_location(option, 'ovn')
    if not remotes or (where and where.location is cfg.Locations.opt_default):
        raise exceptions.Unknown(
            f'[ovn] {option} is not set. Add the file that has it with '
            '--config-file, or turn [consistency] check_ovn off.'
        )
    return remotes


def has_stock_ipam(conf: cfg.ConfigOpts) -> bool:
    return conf.ipam_driver in _STOCK_IPAM


def has_internal_ipam(conf: cfg.ConfigOpts) -> bool:
    """Return whether the IPAM driver keeps its records in Neutron's tables."""
    return has_stock_ipam(conf) or conf.ipam_driver in _OUR_IPAM


def require_internal_ipam(conf: cfg.ConfigOpts) -> None:
    if not has_internal_ipam(conf):
        raise exceptions.NotApplicable(
            f'ipam_driver is {text.printable(conf.ipam_driver)}, whose '
            "records are not in Neutron's database"
        )


def require_ml2(conf: cfg.ConfigOpts) -> None:
    if conf.core_plugin not in _ML2:
        raise exceptions.NotApplicable(
            f'core_plugin is {text.printable(conf.core_plugin)}, not ml2'
        )


def knows_every_host(conf: cfg.ConfigOpts) -> bool:
    """Return whether each host has an agent or a chassis of OVN."""
    drivers = set(conf.ml2.mechanism_drivers)
    return bool(drivers) and drivers <= {*_DRIVERS_WITH_AGENTS, 'ovn'}


def require_agent_on_every_host(conf: cfg.ConfigOpts) -> None:
    """Skip a check if some hosts have no agent, as under OVN."""
    require_ml2(conf)
    drivers = conf.ml2.mechanism_drivers
    others = [name for name in drivers if name not in _DRIVERS_WITH_AGENTS]
    if others:
        raise exceptions.NotApplicable(
            f'with the mechanism driver {text.printable(others[0])}, a host '
            'may have no agent row, so a removed host cannot be told'
        )
    if not drivers:
        raise exceptions.NotConfigured(
            '[ml2] mechanism_drivers is not set: add ml2_conf.ini with '
            '--config-file'
        )


def require_ovn_metadata(conf: cfg.ConfigOpts) -> None:
    require_ml2(conf)
    drivers = conf.ml2.mechanism_drivers
    if not drivers and has_ovn_routers(conf):
        raise exceptions.NotConfigured(
            '[ml2] mechanism_drivers is not set: add ml2_conf.ini with '
            '--config-file'
        )
    if not ('ovn' in drivers and conf.ovn.ovn_metadata_enabled):
        raise exceptions.NotApplicable('OVN does not serve metadata here')


def has_switch_per_segment(conf: cfg.ConfigOpts) -> bool:
    """The servers of older releases lack the option."""
    return getattr(conf.ovn, 'logical_switch_per_vlan_segment', False)


def has_distributed_floating_ips(conf: cfg.ConfigOpts) -> bool:
    return conf.ovn.enable_distributed_floating_ip


def has_stateless_nat(conf: cfg.ConfigOpts) -> bool:
    """The servers of older releases lack the option."""
    return getattr(conf.ovn, 'stateless_nat_enabled', False)


def serves_bare_metal_dhcp(conf: cfg.ConfigOpts) -> bool:
    """The servers of older releases lack the option."""
    return not getattr(conf.ovn, 'disable_ovn_dhcp_for_baremetal_ports', False)


def has_port_dns(conf: cfg.ConfigOpts) -> bool:
    """Return whether Neutron gives the DNS names of ports to its driver."""
    has_driver = any('dns' in name for name in conf.ml2.extension_drivers)
    return has_driver and conf.dns_domain.rstrip('.') not in ('', _NO_DOMAIN)


def require_trunk_tables(conf: cfg.ConfigOpts) -> None:
    if not has_plugin(conf, 'trunk'):
        raise exceptions.NotApplicable(
            'service_plugins has no trunk, so trunks may live outside '
            "Neutron's database"
        )


def default_quota(conf: cfg.ConfigOpts, resource: str) -> int:
    """Return the limit of a project that has no quota.

    Below 0, there is none.
    """
    return getattr(conf.QUOTAS, f'quota_{resource}', conf.QUOTAS.default_quota)


def require_l3_tables(conf: cfg.ConfigOpts) -> None:
    """Another L3 plugin may keep no rows in Neutron's tables."""
    if not (has_plugin(conf, 'router') or has_ovn_routers(conf)):
        raise exceptions.NotApplicable(
            'service_plugins has neither router nor ovn-router, so routers '
            "and floating IPs may live outside Neutron's database"
        )


def has_ranges_in_database(conf: cfg.ConfigOpts) -> bool:
    return has_plugin(conf, 'network_segment_range')


def driver_of_dynamic_segments(conf: cfg.ConfigOpts) -> str | None:
    """Return a driver that must hear of it when a dynamic segment goes."""
    return next((d for d in conf.ml2.mechanism_drivers if 'l2vni' in d), None)


def says_no_ranges(
    conf: cfg.ConfigOpts, network_type: str, physnet: str | None
) -> bool:
    """Return whether the files say that the pool has no ranges.

    Files that do not mention the pool say nothing.
    """
    group = f'ml2_type_{network_type}'
    if group not in conf:
        return True  # The server has not loaded this type driver.
    option = _NEUTRON_OPTS[group][0].dest
    if physnet:
        return physnet in conf[group][option] and not configured_ranges(
            conf, network_type, physnet
        )
    where = conf.get_location(option, group)
    is_set = where and where.location is not cfg.Locations.opt_default
    return bool(is_set and not conf[group][option])


def configured_ranges(
    conf: cfg.ConfigOpts, network_type: str, physnet: str | None
) -> list[tuple[int, int]]:
    """Return the ranges of ids that the type driver hands out."""
    group = f'ml2_type_{network_type}'
    option = _NEUTRON_OPTS[group][0].dest
    try:
        entries = conf[group][option]
    except (cfg.NoSuchOptError, cfg.NoSuchGroupError):
        return []  # The server has not loaded this type driver.
    # We import this late, since it is slow. It also decides what a physnet
    # with no range means.
    from neutron_lib import exceptions as n_exc
    from neutron_lib.plugins import utils

    try:
        if network_type == 'vlan':
            ranges = utils.parse_network_vlan_ranges(entries)
            return list(ranges.get(physnet, []))
        pairs = (entry.split(':') for entry in entries)
        return [(int(low), int(high)) for low, high in pairs]
    except (ValueError, n_exc.NeutronException) as error:
        raise exceptions.Refused(f'[{group}] {option}: {error}') from error
