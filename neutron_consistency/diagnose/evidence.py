"""What the checks say of a path: scanned now, or stored by the last scan."""

from __future__ import annotations

import abc
import datetime
from typing import Iterable, Iterator, Mapping, NamedTuple, Sequence

from oslo_config import cfg
import sqlalchemy as sa

from neutron_consistency.actions import ovn_holders
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import look
from neutron_consistency.clients import ovn
from neutron_consistency.clients import ovn_chassis
from neutron_consistency.clients import ovsdb
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import clock
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import scans
from neutron_consistency.db.own import schema
from neutron_consistency.db.own import tables as own
from neutron_consistency.diagnose.path import Path
from neutron_consistency.explain import answer
from neutron_consistency.explain import findings
from neutron_consistency.reconciler import scanning

DRIFT = (
    fault.UNFILTERED,
    fault.LEFTOVER,
    fault.MISSING,
    fault.DIFFERENT,
    fault.DOWN,
)
UNHOSTED = 'ovn-gateway-unhosted'
METADATA = ('metadata-port-missing', 'metadata-address-missing')
UNREACHABLE = 'floatingip-unreachable'
NO_ATTRIBUTES = 'router-missing-attributes'
MISMATCH = 'router-port-mismatch'
OVERLAP = 'router-overlapping-subnets'
DEAD_ROUTE = 'router-unreachable-route'
NO_BINDING = 'binding-missing'
DUPLICATE = 'ipam-duplicate-address'
NO_DHCP_PORT = 'dhcp-missing-port'
_OF_OVN = (*DRIFT, UNHOSTED)
_OF_NEUTRON = (
    UNREACHABLE,
    NO_ATTRIBUTES,
    MISMATCH,
    OVERLAP,
    DEAD_ROUTE,
    NO_BINDING,
    DUPLICATE,
    NO_DHCP_PORT,
)

_TABLES = {
    'floatingip': t.floating_ips,
    'network': t.networks,
    'port': t.ports,
    'router': t.routers,
    'security_group': t.security_groups,
    'subnet': t.subnets,
}


class Chassis(NamedTuple):
    is_alive: bool
    physnets: set[str]


class Evidence(abc.ABC):
    def __init__(
        self, conf: cfg.ConfigOpts, command_line: answer.CommandLine
    ) -> None:
        self.conf, self.command_line = conf, command_line
        self.has_ovn = deployment.has_ovn(conf)
        self.found: list[answer.Known] = []
        # Why each check did not run, though it may apply.
        self.unread: dict[str, str] = {}
        # Of the scan of OVN, unless that is this one.
        self.scanned_at: datetime.datetime | None = None
        # The ids of findings whose resource has changed as they were made,
        # or since.
        self.doubtful: set[str] = set()
        # The last change on the path, if the findings are stored ones.
        self._changed_at: datetime.datetime | None = None
        # Those on the port's host. None if OVN was not asked, or failed.
        self.chassis: list[Chassis] | None = None

    @abc.abstractmethod
    def gather(
        self, path: Path, ids: dict[str, set[str]], host: str | None
    ) -> None:
        """:param ids: of the resources on the path, as a Scan takes them."""

    def of(self, *checks: str) -> list[answer.Known]:
        return [each for each in self.found if each.check in checks]

    def is_outdated(self, seen_at: datetime.datetime) -> bool:
        return bool(self._changed_at and self._changed_at >= seen_at)

    def why_unread(self, *checks: str) -> str | None:
        return next(filter(None, map(self.unread.get, checks)), None)


class Live(Evidence):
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
        self._scan(_OF_NEUTRON, {**ids, 'network': networks})
        if subnet := path.subnet:
            scope = finding.Scope(None, subnet.network_id, subnet.id)
            self._scan(METADATA, ids, scope)
        if not self.has_ovn:
            return
        try:
            self._scan(_OF_OVN, self._with_rivals(path, ids))
            self._find_chassis(host)
        except (exceptions.Unknown, exceptions.NotConfigured) as error:
            self.unread.update(dict.fromkeys(_OF_OVN, text.printable(error)))
            if isinstance(error, exceptions.Unknown):
                self.failure = self.failure or text.printable(error)
            return
        suspects = {each.resource_id or '' for each in self.of(*DRIFT)}
        busy = self._cloud.db.ask(ovn_revisions.in_flight, suspects)
        self.doubtful = {
            f.id for f in self.of(*DRIFT) if f.resource_id in busy
        }

    def _scan(
        self,
        checks: Sequence[str],
        ids: dict[str, set[str]],
        scope: finding.Scope | None = None,
    ) -> None:
        scope = scope or finding.Scope()
        selection = scanning.Selection(checks, scope, only=ids)
        for each in self._scanner.sightings(selection):
            self.found.append(findings.known(*each))
        for result in self._scanner.results:
            if result.verdict == constants.FAILED:
                self.failure = self.failure or result.note
            # The steps can do without these, if an operator wants so.
            elif result.check in _OF_NEUTRON:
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
            'security_group': {*ids['security_group'], look.DROP_GROUP},
            'port': {*ids['port'], *ports},
            'router': {*ids['router'], *routers},
        }

    def _find_chassis(self, host: str | None) -> None:
        client = self._cloud.ovn
        if host and not self.why_unread(*DRIFT):
            self.chassis = [
                Chassis(each.is_alive, ovn_chassis.physnets(client, each))
                for each in ovn_chassis.every(
                    client, self.conf.agent_down_time
                )
                if each.host == host
            ]


def _ports_at(
    north: ovsdb.Database, network_id: str, address: str
) -> Iterator[str]:
    name = ['name', '==', ovn.OF_NEUTRON + network_id]
    for switch in north.select(ovn.SWITCH, 'ports', name):
        for row in north.get(ovn.PORT, 'name addresses', switch.all('ports')):
            if address in ovn_holders.addresses(row):
                yield row.name


def _routers_at(north: ovsdb.Database, address: str) -> Iterator[str]:
    rows = north.select(ovn.NAT, '_uuid', ['external_ip', '==', address])
    clauses = (['nat', 'includes', ovsdb.reference(r.uuid)] for r in rows)
    for routers in north.search(ovn.ROUTER, 'name', clauses):
        yield from filter(None, (ovn.id_in(row.name) for row in routers))


class Stored(Evidence):
    """For an API worker: it calls no other service."""

    def __init__(
        self,
        read: findings.Read,
        conf: cfg.ConfigOpts,
        command_line: answer.CommandLine,
        has_tables: bool,
    ) -> None:
        super().__init__(conf, command_line)
        self._read, self._has_tables = read, has_tables

    def gather(
        self, path: Path, ids: dict[str, set[str]], host: str | None
    ) -> None:
        needed: list[str] = []
        if self.has_ovn:
            needed += _OF_OVN
            needed += METADATA if self.conf.ovn.ovn_metadata_enabled else ()
        last = {}
        if self._has_tables:
            with self._read() as db:
                last, now = scans.by_check(db), clock.now(db)
                columns = schema.columns(db, own.findings)
                stored = store.find(db, _concerns(columns, path, ids))
                self._changed_at = _last_change(db, ids)
            self.doubtful = {
                f.subject.finding_id
                for f in stored
                if self.is_outdated(f.last_seen_at)
            }
            self.found = [
                findings.known(f, f.record.as_of(f.record.version, now))
                for f in stored
            ]
        for check in needed:
            if check not in last or last[check].outcome != constants.OK:
                self.unread[check] = f'The last scan did not run {check}.'
        if self.has_ovn and not self.why_unread(*DRIFT):
            self.scanned_at = min(last[name].succeeded_at for name in DRIFT)


def _last_change(
    db: sql.Connection, ids: dict[str, set[str]]
) -> datetime.datetime | None:
    times = []
    for kind, table in _TABLES.items():
        query = sql.select(t.attributes.c.updated_at).where(
            t.attributes.c.id == table.c.standard_attr_id
        )
        times += [r[0] for r in paging.among(db, query, table.c.id, ids[kind])]
    return max(filter(None, times), default=None)


def _concerns(
    columns: Mapping[str, sql.Column], path: Path, ids: dict[str, set[str]]
) -> sql.Condition:
    every = {look.DROP_GROUP}.union(*ids.values())
    conditions: list[sql.Condition] = [
        columns['resource_id'].in_(sorted(every))
    ]
    # A rival has another id, and the port of metadata is not on the path.
    floating = path.floating_ip and path.floating_ip.floating_ip_address
    for address in filter(None, (path.address, floating)):
        is_left = columns['check_name'] == fault.LEFTOVER
        conditions.append(is_left & columns['detail'].contains(f' {address} '))
    if path.network:
        is_here = columns['network_id'] == path.network.id
        conditions.append(columns['check_name'].in_(METADATA) & is_here)
    checks = (*_OF_NEUTRON, *_OF_OVN, *METADATA)
    return columns['check_name'].in_(checks) & sa.or_(*conditions)
