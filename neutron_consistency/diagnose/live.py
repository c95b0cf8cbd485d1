"""The evidence of the command, which runs the checks for the path alone."""

from __future__ import annotations

from typing import Iterable, Iterator, Sequence

from neutron_consistency.actions.ovn import holders as ovn_holders
from neutron_consistency.checks.engine import finding
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.clients.ovn import chassis as ovn_chassis
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import kinds
from neutron_consistency.common import text
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.diagnose import evidence
from neutron_consistency.diagnose.path import Path
from neutron_consistency.explain import answer
from neutron_consistency.reconciler import scanning


class Live(evidence.Evidence):
    def __init__(self, cloud: Cloud, command_line: answer.CommandLine) -> None:
        super().__init__(cloud.conf, command_line)
        self._cloud, self._scanner = cloud, scanning.Scanner(cloud)
        # The first error.
        self.failure: str | None = None

    def gather(
        self, path: Path, ids: dict[str, set[str]], host: str | None
    ) -> None:
        # These read all that is on a network, which the others must not.
        networks = {path.network.id} if path.network else set()
        self._scan(evidence.OF_NEUTRON, {**ids, 'network': networks})
        if subnet := path.subnet:
            scope = finding.Scope(None, subnet.network_id, subnet.id)
            self._scan(evidence.METADATA, ids, scope)
        if not self.has_ovn:
            return
        try:
            self._scan(evidence.OF_OVN, self._with_rivals(path, ids))
            self._find_chassis(host)
        except (exceptions.Unknown, exceptions.NotConfigured) as error:
            self.unread.update(
                dict.fromkeys(evidence.OF_OVN, text.printable(error))
            )
            if isinstance(error, exceptions.Unknown):
                self.failure = self.failure or text.printable(error)
            return
        suspects = {
            each.resource_id or '' for each in self.of(*evidence.DRIFT)
        }
        busy = self._cloud.db.ask(ovn_revisions.in_flight, suspects)
        self.doubtful = {
            f.id for f in self.of(*evidence.DRIFT) if f.resource_id in busy
        }

    def _scan(
        self,
        checks: Sequence[str],
        ids: dict[str, set[str]],
        scope: finding.Scope | None = None,
    ) -> None:
        scope = scope or finding.Scope()
        selection = scanning.Selection(checks, scope, only=ids)
        self.found += self._scanner.findings(selection)
        for result in self._scanner.results:
            if result.verdict == constants.FAILED:
                self.failure = self.failure or result.note
            # The steps can do without these, if an operator wants so.
            elif result.check in evidence.OF_NEUTRON:
                continue
            if result.note and result.verdict != constants.NOT_APPLICABLE:
                self.unread[result.check] = result.note

    def _with_rivals(
        self, path: Path, ids: dict[str, set[str]]
    ) -> dict[str, set[str]]:
        """Also those that answer for the packet's addresses in OVN."""
        north = self._cloud.ovn.north
        ports: Iterable[str] = ()
        routers: Iterable[str] = ()
        if path.port and path.address:
            ports = _ports_at(north, path.port.network_id, path.address)
        if path.floating_ip:
            routers = _routers_at(north, path.floating_ip.floating_ip_address)
        return {
            **ids,
            kinds.SECURITY_GROUP: {*ids[kinds.SECURITY_GROUP], ovn.DROP_GROUP},
            'port': {*ids['port'], *ports},
            'router': {*ids['router'], *routers},
        }

    def _find_chassis(self, host: str | None) -> None:
        client = self._cloud.ovn
        if host and not self.why_unread(*evidence.DRIFT):
            self.chassis = [
                evidence.Chassis(
                    each.is_alive, ovn_chassis.physnets(client, each)
                )
                for each in ovn_chassis.every(
                    client, self.conf.agent_down_time
                )
                if each.host == host
            ]


def _ports_at(
    north: ovsdb.Database, network_id: str, address: str
) -> Iterator[str]:
    name = ['name', '==', ovn.NEUTRON_PREFIX + network_id]
    for switch in north.select(ovn.SWITCH, 'ports', name):
        for row in north.get(ovn.PORT, 'name addresses', switch.all('ports')):
            if address in ovn_holders.addresses(row):
                yield row.name


def _routers_at(north: ovsdb.Database, address: str) -> Iterator[str]:
    rows = north.select(ovn.NAT, '_uuid', ['external_ip', '==', address])
    clauses = (['nat', 'includes', ovsdb.reference(r.uuid)] for r in rows)
    for routers in north.search(ovn.ROUTER, 'name', clauses):
        yield from filter(None, (ovn.id_in(row.name) for row in routers))
