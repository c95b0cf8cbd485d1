"""This module installs the guards that the options ask for."""

from __future__ import annotations

from oslo_log import log as logging

from neutron_consistency.common import exceptions
from neutron_consistency.common import skipping
from neutron_consistency.compat import ml2
from neutron_consistency.guards.engine import guard
from neutron_consistency.guards.networks import network
from neutron_consistency.guards.networks import network_in_use
from neutron_consistency.guards.networks import segment
from neutron_consistency.guards.networks import subnet
from neutron_consistency.guards.ports import bulk
from neutron_consistency.guards.ports import port_delete
from neutron_consistency.guards.ports import port_history
from neutron_consistency.guards.routers import floating_ip
from neutron_consistency.guards.routers import interface
from neutron_consistency.guards.routers import router_update

LOG = logging.getLogger(__name__)

GUARDS: tuple[type[guard.Guard], ...] = (
    bulk.BulkGuard,
    segment.SegmentGuard,
    network.NetworkGuard,
    port_history.Recorder,
    network_in_use.NetworkInUseGuard,
    subnet.SubnetGuard,
    router_update.RouterUpdateGuard,
    interface.InterfaceGuard,
    floating_ip.FloatingIpGuard,
    port_delete.PortDeleteGuard,
)
# The core plugin keeps this attribute, so that a second plugin of ours wraps
# nothing again.
_INSTALLED = '_neutron_consistency_guards'


def install(
    server: guard.Server, *, only_required: bool = False
) -> tuple[list[str], list[skipping.Skipped]]:
    """Return the guards that are in place, and those that were skipped.

    :param only_required: If this is true, the other guards are left for later.
    :raises ConsistencyError: for a required guard that does not fit.
    """
    installed = vars(server.core).setdefault(_INSTALLED, {})
    skipped = []
    for kind in GUARDS:
        is_due = kind.is_required or not only_required
        is_wanted = server.conf.consistency[kind.option]
        if kind in installed or not (is_due and is_wanted):
            continue
        new = kind(server)
        try:
            ml2.require_ml2(server.core)
            new.install()
        except exceptions.CannotGuard as error:
            skipped.append(_skip(kind, error))
        else:
            installed[kind] = new.names()
    return [name for names in installed.values() for name in names], skipped


def _skip(
    kind: type[guard.Guard], error: exceptions.CannotGuard
) -> skipping.Skipped:
    if kind.is_required:
        raise exceptions.ConsistencyError(
            f'cannot install the {kind.name} guard: {error}. Set '
            f'[consistency] {kind.option} = false to run without it.'
        )
    is_routerless = error.reason is skipping.Reason.NO_L3
    log = LOG.info if is_routerless else LOG.warning
    log('neutron-consistency skips the %s guard: %s', kind.name, error)
    return skipping.Skipped(kind.name, error.reason, error.seam)
