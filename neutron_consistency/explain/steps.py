"""Steps lead towards a delete, and know what the earlier ones removed."""

from __future__ import annotations

from typing import Sequence

from neutron_consistency.checks.engine import finding as finding_module
from neutron_consistency.common import commands
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import delete_rules
from neutron_consistency.config import deployment
from neutron_consistency.db import paging
from neutron_consistency.db.neutron.subnets import Subnet
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.explain import answer
from neutron_consistency.explain import inventory
from neutron_consistency.explain import resources as r


def item_of(
    record: r.AnyResource,
    detail: str,
    role: str = answer.INFO,
    in_use: bool = False,
    command: answer.AnyCommand | None = None,
) -> answer.Item:
    resource = r.summary(record)
    owner = resource.device_owner if isinstance(resource, r.UsedPort) else ''
    return answer.Item(
        resource.kind,
        resource.id,
        text.printable(resource.name) if resource.name else None,
        text.printable(resource.project_id) if resource.project_id else None,
        text.printable(detail),
        command=command,
        role=role,
        in_use=in_use,
        owner=text.printable(owner) if owner else None,
        created_at=resource.created_at,
    )


class Steps:
    """A rule adds whatever must go first, and then its own step."""

    def __init__(
        self,
        source: inventory.Inventory,
        context: answer.Context,
        findings: Sequence[Finding] = (),
    ) -> None:
        self.inventory = source
        self.context, self.conf = context, context.conf
        self.command_line = context.command_line
        self.rules = delete_rules.installed()
        # oslo.config is too slow to ask once for each port.
        self.has_ovn_routers = deployment.has_ovn_routers(self.conf)
        self.has_internal_ipam = deployment.has_internal_ipam(self.conf)
        self.items: list[answer.Item] = []
        # These are the ids of what is deleted, and of what has lost its user.
        self.gone: set[str] = set()
        self.freed: set[str] = set()
        # Findings of these ports and subnets matter. Each id has its network.
        self.ports: dict[str, str] = {}
        self.subnets: dict[str, str] = {}
        self.users: dict[str, r.User | None] = {}
        # This says whether a port is a load balancer's VIP. It has None if
        # Octavia gave no answer, and lacks a port that nobody was asked about.
        self.vips: dict[str, bool | None] = {}
        self.lacks_ipam_record = False
        self.findings = {found.id: found for found in findings}
        ordered = sorted(findings, key=lambda f: (f.is_dismissed, f.id))
        self._findings = paging.grouped((f.resource_id, f) for f in ordered)
        self._given: set[tuple[str, answer.AnyCommand]] = set()

    def finding(self, check: str, *identity: str) -> Finding | None:
        """Return the finding with that identity, if the check reported it."""
        return self.findings.get(finding_module.derive_id(check, *identity))

    def findings_of(self, resource: r.AnyResource) -> Sequence[Finding]:
        return self._findings.get(resource.id, ())

    def block(
        self,
        resource: r.AnyResource,
        detail: str,
        command: answer.AnyCommand | None,
        in_use: bool = False,
        finding: Finding | None = None,
        cause: str = '',
        quoted: Sequence[str] = (),
    ) -> None:
        """Add a blocker, unless it is there or its resource is gone.

        :param cause: This id or address tells this blocker from the
            resource's others, if it has no command.
        """
        key = (resource.id, command or cause)
        if resource.id not in self.gone and key not in self._given:
            self._given.add(key)
            step = item_of(resource, detail, answer.BLOCKER, in_use, command)
            self._add(
                step._replace(quoted=quoted) if quoted else step,
                resource,
                finding,
            )

    def delete(
        self, what: r.AnyResource, why: str, in_use: bool = False
    ) -> None:
        self.block(
            what, why, commands.delete(r.summary(what).kind, what.id), in_use
        )
        self.gone.add(what.id)

    def bring_back(self, resource: r.AnyResource) -> None:
        self.gone.remove(resource.id)
        self._given = {key for key in self._given if key[0] != resource.id}

    def repair(
        self,
        resource: r.AnyResource,
        detail: str,
        found: Finding | None,
        may_harm: bool = False,
        cause: str = '',
    ) -> None:
        """Add a blocker that only the repair of this finding removes."""
        command = None
        if not found:
            detail += ' A scan reports this as a finding, with its repair.'
        elif found.verbs and not found.is_dismissed:
            command = found.command(
                self.command_line, answer.freeing_verb(found)
            )
            if not self.context.has_tables:
                detail += f' It needs our tables: run {exceptions.MIGRATE}.'
        is_safe = found and found.repair_class == constants.SAFE
        in_use, cause = may_harm and not is_safe, found.id if found else cause
        self.block(
            resource,
            detail,
            command,
            in_use,
            found,
            cause,
            [exceptions.MIGRATE],
        )

    def automatic(
        self, resource: r.AnyResource, what: str, in_use: bool = False
    ) -> None:
        """Say what Neutron does to it by itself, unless it is gone."""
        if resource.id not in self.gone:
            step = item_of(resource, what, answer.AUTOMATIC, in_use)
            self._add(step, resource)

    def goes_with(
        self, whole: r.AnyResource, *parts: r.AnyResource, in_use: bool = False
    ) -> None:
        what = f'Neutron deletes it with {r.summary(whole).kind} {whole.id}.'
        for part in parts:
            self.automatic(part, what, in_use)
            self.gone.add(part.id)

    def inform(
        self, kind: str, id: str, name: str | None, what: str, *quoted: str
    ) -> None:
        name = name and text.printable(name)
        self.items.append(
            answer.Item(
                kind, id, name, None, text.printable(what), quoted=quoted
            )
        )

    def watch(self, resource: r.AnyResource) -> None:
        """Have the findings of this resource looked up."""
        if isinstance(resource, r.UsedPort):
            self.ports[resource.id] = resource.network_id
        elif isinstance(resource, Subnet):
            self.subnets[resource.id] = resource.network_id

    def _add(
        self,
        step: answer.Item,
        resource: r.AnyResource,
        finding: Finding | None = None,
    ) -> None:
        self.watch(resource)
        # A leak is about one address, not about its subnet.
        own = (
            f for f in self.findings_of(resource) if f.check != answer.LEAKED
        )
        if finding := finding or next(own, None):
            step = step._replace(
                finding_id=finding.id,
                detail=text.printable(f'{step.detail} {finding.description}'),
                quoted=(*step.quoted, *finding.commands),
            )
        self.items.append(step)
