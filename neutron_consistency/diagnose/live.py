"""The command gets its evidence by running the checks for the path alone."""

from __future__ import annotations

import contextlib
from typing import Iterable, Iterator, Sequence

from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.ovn import drift
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.clients.ovn import addresses
from neutron_consistency.clients.ovn import chassis as ovn_chassis
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import northd
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import kinds
from neutron_consistency.common import text
from neutron_consistency.db.own.finding import CommandLine
from neutron_consistency.diagnose import evidence
from neutron_consistency.diagnose import foreign_rows
from neutron_consistency.diagnose import server
from neutron_consistency.diagnose.path import Path
from neutron_consistency.reconciler import scanning


class Live(evidence.Evidence):
    def __init__(self, cloud: Cloud, command_line: CommandLine) -> None:
        super().__init__(cloud.db.read, cloud.conf, command_line)
        self._cloud, self._scanner = cloud, scanning.Scanner(cloud)
        # This is the first error that a check has met.
        self.failure: str | None = None

    def holder(self, path: Path) -> str | None:
        if not (self.has_ovn and path.port):
            return None
        # gather() meets the same error, and reports it.
        with contextlib.suppress(exceptions.Unknown, exceptions.NotConfigured):
            columns, ids = 'virtual_parent chassis', [path.port.id]
            for row in northd.bindings(self._cloud.ovn, columns, ids).values():
                return row.one('chassis') and row.one('virtual_parent')
        return None

    def gather(self, path: Path) -> None:
        self.found, self.view = [], None
        ids = evidence.resource_ids(path)
        # These checks read a whole network, so they get only the port's own.
        networks = {path.network.id} if path.network else set()
        self._scan(evidence.NEUTRON_CHECKS, {**ids, kinds.NETWORK: networks})
        self.of_server = server.ask_nova(self._cloud, path)
        if subnet := path.subnet:
            scope = finding.Scope(None, subnet.network_id, subnet.id)
            self._scan(evidence.METADATA, ids, scope)
        if not self.has_ovn:
            return
        try:
            self._scan(evidence.OVN_CHECKS, self._with_rivals(path, ids))
            if not self.why_unanswered(*evidence.DRIFT):
                self.view = self._read_view(path)
        except (exceptions.Unknown, exceptions.NotConfigured) as error:
            self.unanswered.update(
                dict.fromkeys(evidence.OVN_CHECKS, text.printable(error))
            )
            if isinstance(error, exceptions.Unknown):
                self.failure = self.failure or text.printable(error)
            return
        self.outdated_ids = {
            found.id
            for found in self.found
            if found.revision == drift.IN_FLIGHT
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
            elif result.check in evidence.NEUTRON_CHECKS:
                continue
            if (
                result.note
                and (
                    result.verdict != constants.NOT_APPLICABLE
                    or result.check == evidence.NORTHD
                )
                and not (
                    result.verdict == constants.OK
                    and result.check in evidence.DRIFT
                )
            ):
                self.unanswered[result.check] = result.note

    def _with_rivals(
        self, path: Path, ids: dict[str, set[str]]
    ) -> dict[str, set[str]]:
        """Add the ports and routers that have the same addresses in OVN."""
        north = self._cloud.ovn.north
        ports: Iterable[str] = ()
        routers: Iterable[str] = ()
        if path.port and path.address:
            ports = _ports_at(north, path.port.network_id, path.address)
        if ip := path.floating_ip:
            routers = _routers_at(north, ip.floating_ip_address)
        return {
            **ids,
            kinds.SECURITY_GROUP: {*ids[kinds.SECURITY_GROUP], ovn.DROP_GROUP},
            kinds.PORT: {*ids[kinds.PORT], *ports},
            kinds.ROUTER: {*ids[kinds.ROUTER], *routers},
        }

    def _read_view(self, path: Path) -> evidence.OvnView:
        client = self._cloud.ovn
        chassis = ovn_chassis.every(client)
        by_uuid = {each.uuid: each for each in chassis}
        gateway = path.entry and northd.GATEWAY_PREFIX + path.entry.port.id
        names = filter(None, (path.port and path.port.id, gateway))
        claims = {
            name: evidence.Claim(
                row.one('type'), by_uuid.get(row.one('chassis'))
            )
            for name, row in northd.bindings(
                client, 'type chassis', names
            ).items()
        }
        is_distributed = _is_distributed(client.north, path)
        carrier = claims.get(gateway or '')
        if carrier and carrier.chassis and not is_distributed:
            path.gateway_host = carrier.chassis.host
        hosts = path.gateway_host, path.binding and path.binding.host
        for each in chassis:
            if each.is_alive and each.host in hosts:
                own = ovn_chassis.tunnel_addresses(client, each)
                self.tunnel_addresses[each.host] = own
        return evidence.OvnView(
            chassis,
            claims,
            is_distributed,
            _has_advertisements(client.north, path),
            foreign_rows.read(client.north, path),
        )


def _is_distributed(north: ovsdb.Database, path: Path) -> bool:
    if not path.floating_ip:
        return False
    is_its = ovn.has_external_id(ovn.FLOATING_IP, path.floating_ip.id)
    rows = north.select(ovn.NAT, 'external_mac logical_port', is_its)
    return any(r.one('external_mac') and r.one('logical_port') for r in rows)


def _has_advertisements(north: ovsdb.Database, path: Path) -> bool | None:
    if not (path.subnet and path.subnet.ipv6_ra_mode):
        return None
    is_its = ovn.has_external_id(
        ovn.NETWORK, ovn.NEUTRON_PREFIX + path.subnet.network_id
    )
    rows = north.select(ovn.ROUTER_PORT, 'ipv6_ra_configs networks', is_its)
    subnet = path.subnet
    own = [r for r in rows if any(map(subnet.contains, addresses.of_row(r)))]
    return any(row.map('ipv6_ra_configs') for row in own) if own else None


def _ports_at(
    north: ovsdb.Database, network_id: str, address: str
) -> Iterator[str]:
    for switch in north.named(
        ovn.SWITCH, 'ports', ovn.row_names([network_id])
    ):
        for row in north.get(ovn.PORT, 'name addresses', switch.all('ports')):
            if addresses.canonical(address) in addresses.of_row(row):
                yield row.name


def _routers_at(north: ovsdb.Database, address: str) -> Iterator[str]:
    nats = north.select(ovn.NAT, '_uuid', ['external_ip', '==', address])
    clauses = [ovsdb.refers_to('nat', r.uuid) for r in nats]
    is_forwarding = ovn.has_external_id(ovn.DEVICE_OWNER, ovn.FORWARDING_OWNER)
    for row in north.select(ovn.BALANCER, 'vips', is_forwarding):
        if address in addresses.of_row(row):
            clauses.append(ovsdb.refers_to('load_balancer', row.uuid))
    routers = north.any_of(ovn.ROUTER, 'name', clauses)
    return filter(None, (ovn.id_in(row.name) for row in routers))
