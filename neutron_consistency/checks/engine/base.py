"""A check states one invariant, and yields a finding wherever it breaks."""

from __future__ import annotations

import abc
from typing import ClassVar, Iterable, Iterator

from neutron_consistency.actions import port_gate
from neutron_consistency.actions.base import Action
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.engine.scan import Scan
from neutron_consistency.common import constants
from neutron_consistency.common import text
from neutron_consistency.common.shell import Command
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.own.finding import Finding

_LONGEST_DETAIL = 6000


def _bounded(
    detail: str, commands: Iterable[Command | str]
) -> tuple[str, tuple[str, ...]]:
    """Return the detail and its commands. Half a command is never left."""
    detail, quoted = text.printable(detail), map(text.printable, commands)
    if len(detail) <= _LONGEST_DETAIL:
        return detail, tuple(quoted)
    first_command = min(map(detail.find, quoted), default=len(detail))
    return text.shortened(
        detail, min(max(first_command, 100), _LONGEST_DETAIL)
    ), ()


class Check(abc.ABC):
    # The name is printed and stored, so it may never change.
    name: str
    # Its findings concern this kind of resource, such as a port or a host.
    resource_type: ClassVar[str]
    # The check is skipped without these authorities.
    asks: ClassVar[tuple[str, ...]] = ()
    # The check's own evidence accounts for these signs of life.
    explains: ClassVar[frozenset[port_gate.Sign]] = frozenset()
    # This is true if a finding says that a whole port is unused. Other checks
    # delete parts of a port that is alive, such as a binding.
    finds_unused_ports: ClassVar[bool] = False

    @abc.abstractmethod
    def find(self, scan: Scan) -> Iterator[Finding]:
        """Yield the findings. Those outside the scan's scope are dropped.

        Just before a repair it runs again, with the finding's network, port
        and resource as the scope.

        :raises NotApplicable: with the reason.
        :raises Unknown: then none of its findings is closed or repaired.
        """

    def finding(
        self,
        identity: tuple[object, ...],
        detail: str,
        *actions: Action,
        resource_id: str | None,
        repair_class: str = constants.SAFE,
        must_choose: bool = False,
        revision: int | str | None = None,
        project_id: str | None = None,
        network_id: str | None = None,
        subnet_id: str | None = None,
        port_id: str | None = None,
        ip_address: str | None = None,
        row: str | None = None,
        addresses: Iterable[str] = (),
        touches: Iterable[str] = (),
        commands: Iterable[Command | str] = (),
    ) -> Finding:
        """Build a finding; with no action, it is advice.

        :param identity: These ids say what is at fault. Never use a name.
        :param revision: This short value changes when the evidence does.
        """
        detail, quoted = _bounded(detail, commands)
        return Finding(
            finding.derive_id(self.name, *identity),
            self.name,
            repair_class if actions else constants.NONE,
            detail,
            self.resource_type,
            resource_id and text.printable(resource_id)[:255],
            actions,
            must_choose,
            revision,
            project_id=project_id or None,
            network_id=network_id,
            subnet_id=subnet_id,
            port_id=port_id,
            ip_address=ip_address,
            row=row,
            addresses=tuple(sorted(set(addresses))),
            touches=tuple(sorted(set(touches))),
            commands=quoted,
        )


class PortCheck(Check):
    resource_type = 'port'

    def port_finding(
        self,
        scan: Scan,
        port: ports.Port,
        detail: str,
        *actions: Action,
        identity: tuple[object, ...] = (),
        repair_class: str = constants.SAFE,
        must_choose: bool = False,
        vouched: bool = False,
        row: str | None = None,
        touches: Iterable[str] = (),
        commands: Iterable[Command | str] = (),
    ) -> Finding:
        """Build a finding about a port, which changes with its revision."""
        # Of several addresses, show one in the subnet that was asked about.
        addresses = sorted(
            port.addresses, key=lambda a: a.subnet_id != scan.scope.subnet_id
        )
        return self.finding(
            (port.id, *identity),
            detail,
            *actions,
            resource_id=port.id,
            repair_class=repair_class,
            must_choose=must_choose,
            revision=port.revision,
            project_id=port.project_id,
            network_id=port.network_id,
            port_id=port.id,
            row=row,
            addresses=(each.ip_address for each in addresses),
            touches=touches,
            commands=commands,
            **(addresses[0]._asdict() if addresses else {}),
        )._replace(vouched=vouched)
