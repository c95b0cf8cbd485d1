"""Installs the guards that the options ask for."""

from __future__ import annotations

import collections
from typing import Any, Callable

from oslo_config import cfg
from oslo_log import log as logging

from neutron_consistency.common import exceptions
from neutron_consistency.compat import l3 as l3_compat
from neutron_consistency.compat import ml2
from neutron_consistency.config import deployment
from neutron_consistency.guards.networks import network
from neutron_consistency.guards.networks import network_in_use
from neutron_consistency.guards.networks import segment
from neutron_consistency.guards.networks import subnet
from neutron_consistency.guards.ports import bulk
from neutron_consistency.guards.ports import port_history
from neutron_consistency.guards.routers import floating_ip
from neutron_consistency.guards.routers import interface
from neutron_consistency.guards.routers import router_update

LOG = logging.getLogger(__name__)


def install(
    conf: cfg.ConfigOpts,
    core: Any,
    on_bulk_verdict: Callable[[bool], None] = lambda works: None,
) -> list[str]:
    """Install the guards without which Neutron must not start; name them.

    :raises CannotGuard: naming the cause, and the option that avoids it.
    """
    options = conf.consistency
    internal_ipam = deployment.has_internal_ipam(conf)
    fence = options.fence_reservations and internal_ipam
    bulk_guard = bulk.BulkGuard(
        core,
        internal_ipam=internal_ipam,
        fence=fence,
        on_verdict=on_bulk_verdict,
    )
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

    installed = []
    for name, option, install_guard in guards:
        if not options[option]:
            continue
        if error := _install_once(core, name, install_guard):
            raise exceptions.CannotGuard(
                f'cannot install the {name} guard: {error}. Set '
                f'[consistency] {option} = false to run without it.'
            )
        installed.append(name)
    if fence and options.guard_bulk_ports:
        installed.insert(1, 'fence')
    return installed


def install_optional(conf: cfg.ConfigOpts, core: Any, l3: Any) -> list[str]:
    """Install the guards that need all plugins loaded, as far as possible.

    Return their names, and a short note for each reason to skip some.
    """
    guards = {
        'network-in-use': network_in_use.NetworkInUseGuard(core, l3).install,
        'subnet-create': subnet.SubnetGuard(core, l3).install,
        'router-update': router_update.RouterUpdateGuard(core, l3).install,
        'router-interface': interface.InterfaceGuard(core, l3).install,
        'floatingip-create': floating_ip.FloatingIpGuard(l3).install,
    }
    installed, skipped = [], collections.defaultdict(list)
    for name, install_guard in guards.items():
        option = f'guard_{name.replace("-", "_")}'
        if not conf.consistency[option]:
            continue
        if error := _install_once(core, name, install_guard):
            # A cloud without routers has nothing for such a guard to prevent.
            log = LOG.info if error == l3_compat.NO_PLUGIN else LOG.warning
            log('neutron-consistency skips the %s guard: %s', name, error)
            is_short = error in (l3_compat.NO_PLUGIN, l3_compat.OTHER_PLUGIN)
            skipped[error if is_short else 'see the log'].append(name)
        else:
            installed.append(name)
    return installed + [
        f'skipped ({reason}): {" ".join(names)}'
        for reason, names in skipped.items()
    ]


def _install_once(
    core: Any, name: str, install_guard: Callable[[], None]
) -> str | None:
    """Return why the guard is not in place, if it is not."""
    attempted = ml2.attempted_guards(core)
    if name not in attempted:
        try:
            ml2.require_ml2(core)
            install_guard()
            attempted[name] = None
        except exceptions.CannotGuard as error:
            attempted[name] = str(error)
    return attempted[name]
