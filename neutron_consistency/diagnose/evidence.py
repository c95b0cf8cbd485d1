"""What the checks say of a path: scanned now, or stored by the last scan."""

from __future__ import annotations

import abc
import datetime
from typing import NamedTuple

from oslo_config import cfg

from neutron_consistency.checks.ovn import fault
from neutron_consistency.config import deployment
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.diagnose.path import Path
from neutron_consistency.explain import answer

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
OF_OVN = (*DRIFT, UNHOSTED)
OF_NEUTRON = (
    UNREACHABLE,
    NO_ATTRIBUTES,
    MISMATCH,
    OVERLAP,
    DEAD_ROUTE,
    NO_BINDING,
    DUPLICATE,
    NO_DHCP_PORT,
)


class Chassis(NamedTuple):
    is_alive: bool
    physnets: set[str]


class Evidence(abc.ABC):
    def __init__(
        self, conf: cfg.ConfigOpts, command_line: answer.CommandLine
    ) -> None:
        self.conf, self.command_line = conf, command_line
        self.has_ovn = deployment.has_ovn(conf)
        self.found: list[Finding] = []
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

    def of(self, *checks: str) -> list[Finding]:
        return [each for each in self.found if each.check in checks]

    def is_outdated(self, seen_at: datetime.datetime) -> bool:
        return bool(self._changed_at and self._changed_at >= seen_at)

    def why_unread(self, *checks: str) -> str | None:
        return next(filter(None, map(self.unread.get, checks)), None)
