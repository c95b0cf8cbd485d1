"""Installs the guards that the options ask for."""

from __future__ import annotations

from typing import Any

from oslo_config import cfg

from neutron_consistency import deployment
from neutron_consistency import exceptions
from neutron_consistency.compat import ml2
from neutron_consistency.guards import bulk
from neutron_consistency.guards import network
from neutron_consistency.guards import port_history
from neutron_consistency.guards import segment


def install(conf: cfg.ConfigOpts, core: Any) -> list[str]:
    """Return the names of the guards that are now in place.

    :raises CannotGuard: naming the cause, and the option that avoids it.
    """
    options = conf.consistency
    internal_ipam = deployment.has_internal_ipam(conf)
    fence = options.fence_reservations and internal_ipam
    bulk_guard = bulk.BulkGuard(core, internal_ipam=internal_ipam, fence=fence)
    segment_guard = segment.SegmentGuard(
        core, delete_unbound=options.delete_unbound_dhcp_ports
    )
    recorder = port_history.Recorder(options.nova_users)
    guards = (
        ('bulk-ports', 'guard_bulk_ports', bulk_guard.install),
        ('segment-delete', 'guard_segment_delete', segment_guard.install),
        ('network-delete', 'guard_network_delete', network.install),
        ('port-history', 'record_port_history', recorder.install),
    )

    first = ml2.claim(core)
    installed = []
    for name, option, install_guard in guards:
        if not options[option]:
            continue
        try:
            ml2.require_ml2(core)
            if first:
                install_guard()
        except exceptions.CannotGuard as error:
            raise exceptions.CannotGuard(
                f'cannot install the {name} guard: {error}. Set '
                f'[consistency] {option} = false to run without it.'
            ) from error
        installed.append(name)
    if fence and options.guard_bulk_ports:
        installed.insert(1, 'fence')
    return installed
