"""Evidence is what only an operator may know of a path.

It has the findings of the checks, OVN's chassis and Neutron's agents.
"""

from __future__ import annotations

import abc
import datetime
from typing import Any, Callable, Iterable, Iterator, NamedTuple, TypeVar

from oslo_config import cfg

from neutron_consistency.checks.ovn import fault
from neutron_consistency.clients.ovn.chassis import Chassis
from neutron_consistency.common import kinds
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import agents
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import CommandLine
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.diagnose import rules
from neutron_consistency.diagnose.foreign_rows import ForeignRow
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note
from neutron_consistency.explain import findings

T = TypeVar('T')

# The steps read the findings of these checks.
DRIFT = fault.CHECKS
UNHOSTED = 'ovn-gateway-unhosted'
HOST_DOWN = 'ovn-host-down'
NO_MAPPING = 'ovn-bridge-mapping-missing'
NORTHD = 'ovn-northd-behind'
METADATA = ('metadata-port-missing', 'metadata-address-missing')
UNREACHABLE = 'floatingip-unreachable'
NO_ATTRIBUTES = 'router-missing-attributes'
MISMATCH = 'router-port-mismatch'
OVERLAP = 'router-overlapping-subnets'
DEAD_ROUTE = 'router-unreachable-route'
NO_BINDING = 'binding-missing'
DUPLICATE = 'ipam-duplicate-address'
NO_DHCP_PORT = 'dhcp-missing-port'
INACTIVE = 'binding-stale-inactive'
STALE_MIGRATION = 'binding-stale-migration'
SHELVED_HOST = 'binding-shelved-host'
VIRTUAL = 'port-turns-virtual'
OF_SERVERS = (
    INACTIVE,
    'binding-wrong-host',
    'binding-failed',
    STALE_MIGRATION,
    SHELVED_HOST,
    VIRTUAL,
)
OVN_CHECKS = (*DRIFT, UNHOSTED, NORTHD)
# These read every port, so the command reads the path's own chassis instead.
HOST_CHECKS = (HOST_DOWN, NO_MAPPING)
NEUTRON_CHECKS = (
    UNREACHABLE,
    NO_ATTRIBUTES,
    MISMATCH,
    OVERLAP,
    DEAD_ROUTE,
    NO_BINDING,
    DUPLICATE,
    NO_DHCP_PORT,
    *OF_SERVERS,
)

# We never offer to cure a symptom by deleting a resource.
_DELETES = ('delete', 'unlabel')
# These repairs put back what a port in use needs.
_HARMLESS = ('link', 'restore')


class Claim(NamedTuple):
    # This is the type of the southbound port. A guest's is empty.
    type: str
    chassis: Chassis | None


class OvnView(NamedTuple):
    """This is what OVN shows of one path now."""

    chassis: list[Chassis]
    # The keys are the names of the southbound ports that exist.
    claims: dict[str, Claim]
    # The floating IP is translated on the host of its port.
    is_distributed: bool
    # This is None if OVN lacks the interface.
    has_advertisements: bool | None
    foreign_rows: list[ForeignRow]

    def alive_on(self, host: str) -> list[Chassis]:
        return [c for c in self.chassis if c.host == host and c.is_alive]


class Evidence(abc.ABC):
    """A subclass either runs the checks now, or reads the last scan."""

    def __init__(
        self,
        read: findings.Read,
        conf: cfg.ConfigOpts,
        command_line: CommandLine,
    ) -> None:
        self.read, self._command_line = read, command_line
        self.conf, self.has_ovn = conf, deployment.has_ovn(conf)
        self.found: list[Finding] = []
        # These checks may apply but gave no answer. Each has the reason.
        self.unanswered: dict[str, str] = {}
        # The resources of the findings with these ids have just changed.
        self.outdated_ids: set[str] = set()
        # This is what Nova says of the port's server, if it was asked.
        self.of_server: Note | None = None
        # This is None if OVN was not asked, or did not answer.
        self.view: OvnView | None = None
        # These are by host, for each path so far.
        self.tunnel_addresses: dict[str, list[str]] = {}
        # For stored findings, this is the time of the last scan of OVN.
        self.scanned_at: datetime.datetime | None = None
        self.has_changed_since_scan = False

    @abc.abstractmethod
    def gather(self, path: Path) -> None:
        """Fill the attributes for this path."""

    def holder(self, path: Path) -> str | None:
        """Return the port that holds the path's virtual address, if known."""
        return None

    def repair(self, found: Iterable[Finding]) -> str | None:
        """Return one command for the findings that have a safe repair."""
        ids = [each.id for each in found if _safe_verbs(each)]
        words = 'repair', '--apply', '--wait', *ids
        return self._command_line(*words) if ids else None

    def ask(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call the function with a connection to Neutron's database."""
        with self.read() as db:
            return function(db, *arguments)

    def find_agents(self, *conditions: sql.Condition) -> list[agents.Agent]:
        return self.ask(agents.find, self.conf.agent_down_time, *conditions)

    def agents_on(self, type: str, *hosts: str) -> list[agents.Agent]:
        agent = t.agents.c
        return self.find_agents(
            agent.agent_type == type, agent.host.in_(hosts)
        )

    def without(self, down: list[agents.Agent], words: str) -> Note:
        """Return a note on agents that do not work, whose rules may stay."""
        hosts = [agent.host for agent in down if agent.is_enabled]
        neighbours = self.find_agents(t.agents.c.host.in_(hosts))
        if not any(agent.is_alive for agent in neighbours):
            return Note(BROKEN, words)
        return Note(
            UNKNOWN,
            f'{words} Its host is up, so what that agent has set up may '
            'still work. No change takes effect.',
        )

    def findings(self, *checks: str) -> list[Finding]:
        return [each for each in self.found if each.check in checks]

    def why_unanswered(self, *checks: str) -> str | None:
        return next(filter(None, map(self.unanswered.get, checks)), None)

    def gaps(self, *checks: str) -> Iterator[Note]:
        """Yield an `unknown` note if one of the checks gave no answer."""
        if why := self.why_unanswered(*checks):
            yield Note(UNKNOWN, f'A check did not run: {why.rstrip(".")}.')

    def notes(self, state: str, *checks: str) -> Iterator[Note]:
        """Yield a note with that state for each finding of the checks."""
        return (self.note(found, state) for found in self.findings(*checks))

    def note(self, found: Finding, state: str) -> Note:
        """Return a note that quotes the finding and offers its repair."""
        if found.id in self.outdated_ids:
            words = 'This may be over: the path has changed meanwhile.'
            state = OK if state == OK else UNKNOWN
            return Note(
                state, f'{found.detail} {words}', quoted=found.commands
            )
        words = f'Finding {found.id} ({found.check}): {found.description}'
        verbs = _safe_verbs(found)
        repair = found.command(self._command_line, verbs[0]) if verbs else None
        fix = None if state == OK else repair
        return Note(state, words, fix, repair, found.commands)


def _safe_verbs(found: Finding) -> list[str]:
    return [
        verb
        for verb in found.verbs
        if not found.is_dismissed
        and verb not in _DELETES
        # Outside OVN, this verb detaches a port from its router.
        and (verb != 'remove' or found.check in OVN_CHECKS)
        and (verb in _HARMLESS or not found.may_be_in_use)
    ]


def resource_ids(path: Path) -> dict[str, set[str]]:
    """Return the ids of the resources on the path, by kind."""
    ids: dict[str, set[str]] = {
        kinds.FLOATING_IP: set(),
        kinds.ROUTER: set(),
        kinds.SUBNET: set(),
        kinds.PORT: {port.id for port in path.ports},
        kinds.NETWORK: {port.network_id for port in path.ports},
        kinds.SECURITY_GROUP: set(),
        kinds.ADDRESS_GROUP: set(),
    }
    refs = list(map(path.ref, (kinds.FLOATING_IP, kinds.ROUTER, kinds.SUBNET)))
    if path.filter:
        ids[kinds.SECURITY_GROUP] = {group.id for group in path.filter.groups}
        refs += map(rules.remote, path.filter.for_source)
    for ref in filter(None, refs):
        ids[ref.kind].add(ref.id)
    # An interface that has lost its row is not on the path, but has a finding.
    for each in path.router.ports if path.router else ():
        if each.is_interface and ids[kinds.SUBNET] & each.subnets.keys():
            ids[kinds.PORT].add(each.port.id)
    return ids
