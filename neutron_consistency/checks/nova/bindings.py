"""A server's port is bound where the server is, and expects no migration."""

from __future__ import annotations

import abc
from typing import Iterator

from neutron_consistency.actions import port_gate
from neutron_consistency.actions import rebinding
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.nova import placing
from neutron_consistency.common import constants
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.own.finding import Finding

Sign = port_gate.Sign


class BindingCheck(base.PortCheck):
    """A port gets a finding from at most one of these checks."""

    asks = ('nova',)
    # The port stays its server's, with all that depends on it.
    explains = frozenset(Sign) - {Sign.OTHER_SERVER, Sign.BARE_METAL}

    @abc.abstractmethod
    def judge(
        self, scan: base.Scan, placed: placing.Placed, active: sql.Row
    ) -> Finding | None: ...

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        deployment.require_ml2(scan.conf)
        for placed in placing.suspects(scan):
            active = placed.active
            if active and (found := self.judge(scan, placed, active)):
                yield found

    def report(
        self,
        scan: base.Scan,
        placed: placing.Placed,
        active: sql.Row,
        fault: str,
        action: type[rebinding.Rebind],
    ) -> Finding:
        port, host = placed.port, placed.server.host or ''
        obstacle = placing.obstacle(scan, placed, active)
        if not obstacle and placed.binding_on(host) not in (None, active):
            # Neutron allows a port only one binding for each host.
            obstacle = (
                f'First delete its inactive binding on {host}, which '
                'binding-stale-inactive reports.'
            )
        found = self.port_finding(
            scan,
            port,
            text.sentences(f'Port {port.id} {fault}', obstacle),
            *([] if obstacle else [action(port, host)]),
            repair_class=constants.APPROVAL,
        )
        return placing.tied(found, placed)


def _is_on_its_host(placed: placing.Placed, active: sql.Row) -> bool:
    host = placed.server.host
    return bool(host and active.host.lower() == host.lower())


class WrongHost(BindingCheck):
    name = 'binding-wrong-host'

    def judge(
        self, scan: base.Scan, placed: placing.Placed, active: sql.Row
    ) -> Finding | None:
        server = placed.server
        if not server.host or _is_on_its_host(placed, active):
            return None
        fault = (
            f'is bound to {active.host or "no host"}, but Nova shows server '
            f'{server.id} on {server.host}, with no migration under way.'
        )
        found = self.report(scan, placed, active, fault, rebinding.Rebind)
        if active.host and placed.port.status == terms.ACTIVE:
            # A live migration can fail after the guest has moved.
            return found.warning(
                f'the port is ACTIVE on {active.host}, so Nova may be wrong. '
                'See on both hosts where the server runs'
            )
        return found


class Failed(BindingCheck):
    name = 'binding-failed'

    def judge(
        self, scan: base.Scan, placed: placing.Placed, active: sql.Row
    ) -> Finding | None:
        if not (
            _is_on_its_host(placed, active)
            and active.vif_type in terms.NOT_PLUGGED
        ):
            return None
        fault = (
            f'has the VIF type {active.vif_type} on {active.host}, where '
            f'Nova shows server {placed.server.id}. A hard reboot fails.'
        )
        return self.report(scan, placed, active, fault, rebinding.BindAgain)


class StaleMigration(BindingCheck):
    name = 'binding-stale-migration'

    def judge(
        self, scan: base.Scan, placed: placing.Placed, active: sql.Row
    ) -> Finding | None:
        target = ports.profile(active.profile).get(terms.MIGRATING_TO)
        if not (
            target
            and _is_on_its_host(placed, active)
            and active.vif_type not in terms.NOT_PLUGGED
        ):
            return None
        fault = (
            f'still says that it is migrating to {target}, but Nova shows '
            f'server {placed.server.id} on {active.host}, with no migration '
            'under way.'
        )
        return self.report(scan, placed, active, fault, rebinding.EndMigration)


class ShelvedHost(BindingCheck):
    name = 'binding-shelved-host'

    def judge(
        self, scan: base.Scan, placed: placing.Placed, active: sql.Row
    ) -> Finding | None:
        if not (placed.server.is_offloaded and active.host):
            return None
        fault = (
            f'is still bound to {active.host}, but server {placed.server.id} '
            'is shelved and has left that host.'
        )
        return self.report(scan, placed, active, fault, rebinding.ClearHost)


NAMES = frozenset(check.name for check in BindingCheck.__subclasses__())
