"""Each rule of a security group has one ACL, which says the same.

Two rules that mean the same may share one ACL.
"""

from __future__ import annotations

from typing import Any, Iterator, Sequence

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.placing import Part
from neutron_consistency.checks.ovn import acls
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import addresses
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.drafter import Subject
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.db.neutron.security_groups import Rule
from neutron_consistency.db.neutron.security_groups import SecurityGroup

PRIORITY = 1002
_STATEFUL = 'allow-related'
_REPLIES_STOP = (
    'the group is marked stateless, but OVN has treated it as stateful. '
    'Replies that no rule allows will stop'
)


def ignores_address_group(snapshot: Snapshot, rule: Rule) -> bool:
    """Return whether this Neutron opens the rule to all, as 18 does."""
    id = rule.remote_address_group_id
    return bool(id and not snapshot.writes_sets(id))


def faults(
    snapshot: Snapshot,
    resource: fault.Resource,
    group: SecurityGroup,
    rows: list[Row],
) -> Iterator[Fault]:
    comparison = _Comparison(snapshot, resource, group)
    own = [row for row in rows if ovn.RULE_ID in row.external_ids]
    for rule_id, found in comparison.run(own):
        yield found._replace(writers=[rule_id])


class _Comparison:
    def __init__(
        self,
        snapshot: Snapshot,
        resource: fault.Resource,
        group: SecurityGroup,
    ) -> None:
        self._snapshot, self._resource = snapshot, resource
        self._rules = {rule.id: rule for rule in group.rules}
        self._matches = {rule.id: acls.matches(rule) for rule in group.rules}
        self._wanted = {m for each in self._matches.values() for m in each}
        self._actions = [_STATEFUL]
        if not group.stateful:
            # Where OVN has no allow-stateless, Neutron wrote a plain allow.
            older = [] if snapshot.writes_stateless else self._actions
            self._actions = [*older, 'allow-stateless', 'allow']

    def run(self, rows: list[Row]) -> Iterator[tuple[str, Fault]]:
        """Yield each fault, with the id of its rule."""
        own = [(row.external_ids[ovn.RULE_ID], row) for row in rows]
        # Of two ACLs for one rule, the right one stays.
        own.sort(
            key=lambda p: p[1].one('match') not in self._matches.get(p[0], ())
        )
        served: set[str] = set()
        present: set[str] = set()
        for id, row in own:
            match = row.one('match')
            if id in served:
                what = f'has a second ACL in OVN for rule {id}: "{match}"'
                yield id, self._resource.leftover(row, what)
            elif id in self._rules:
                if found := self._different(self._rules[id], row):
                    yield id, found
            elif match in present or match not in self._wanted:
                what = f'has lost rule {id}, but OVN still lets "{match}" pass'
                yield id, self._resource.leftover(row, what)
            served.add(id)
            present.add(match)
        for id in sorted(self._rules.keys() - served):
            rule, matches = self._rules[id], self._matches[id]
            # An ACL that is open to all lets the rule's traffic pass too.
            wider = acls.matches_without_group(rule)
            if matches and present.isdisjoint(matches + wider):
                yield id, self._missing(rule, rows)

    def _missing(self, rule: Rule, others: list[Row]) -> Fault:
        match = self._matches[rule.id][0]
        what = f'has no ACL in OVN for rule {rule.id}, so "{match}" is blocked'
        if ignores_address_group(self._snapshot, rule):
            what += '. It has no repair: this Neutron would open it to all'
            return self._resource.fault(fault.MISSING, rule.id, what, None)
        action = actions.Rebuild(actions.Stage.CONTENT, *_acl_of(rule))
        found = self._resource.fault(fault.MISSING, rule.id, what, action)
        return self._warned(found, others)

    def _different(self, rule: Rule, row: Row) -> Fault | None:
        match, matches = row.one('match'), self._matches[rule.id]
        is_open = match in acls.matches_without_group(rule)
        if is_open and ignores_address_group(self._snapshot, rule):
            return None if match in self._wanted else self._open_to_all(rule)
        accepted: dict[str, list[Any]] = {
            'match': [] if _is_among(match, matches) else matches,
            'direction': [acls.direction(rule)],
            'action': self._actions,
            'priority': [PRIORITY],
        }
        values = {
            column: each[0]
            for column, each in accepted.items()
            if each and row.one(column) not in each
        }
        if not values:
            return None
        wrong = fault.differences(
            *((f'its {c}', row.one(c), value) for c, value in values.items())
        )
        found = self._resource.fault(
            fault.UNFILTERED if is_open else fault.DIFFERENT,
            rule.id,
            f'lets the wrong traffic pass for rule {rule.id}: in OVN {wrong}',
            actions.Rewrite(
                actions.Stage.CONTENT, *_acl_of(rule, row, list(values))
            ),
        )
        return self._warned(found, [row])

    def _open_to_all(self, rule: Rule) -> Fault:
        """Report only: Neutron would not keep an address set up to date."""
        return self._resource.fault(
            fault.UNFILTERED,
            rule.id,
            f'is open to every address by rule {rule.id}, because this '
            f'Neutron does not give address group '
            f'{rule.remote_address_group_id} to OVN. Replace the rule by one '
            'rule for each prefix of that group',
            None,
        )

    def _warned(self, found: Fault, rows: list[Row]) -> Fault:
        """Warn if the repair takes traffic away from a stateful ACL."""
        is_stateful = any(row.one('action') == _STATEFUL for row in rows)
        if is_stateful and _STATEFUL not in self._actions:
            return found._replace(warning=_REPLIES_STOP)
        return found


def _acl_of(
    rule: Rule, existing: Row | None = None, columns: Sequence[str] = ()
) -> tuple[list[Subject], Part]:
    subject = Subject(
        kinds.SECURITY_GROUP_RULE, rule.id, rule.security_group_id
    )
    return [subject], Part(ovn.ACL, {ovn.RULE_ID: rule.id}, existing, columns)


def _is_among(match: str, matches: list[str]) -> bool:
    return match in matches or (
        addresses.respelled(match) in map(addresses.respelled, matches)
    )
