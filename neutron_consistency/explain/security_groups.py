"""What blocks the delete of a security group."""

from __future__ import annotations

from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import records
from neutron_consistency.explain import users
from neutron_consistency.explain.steps import Steps
from neutron_consistency.explain.steps import openstack


def members(group: records.Record) -> list[records.Record]:
    links = group.all(t.group_ports.c.security_group_id)
    return [link.parent(t.ports, 'port_id') for link in links]


def clear(steps: Steps, group: records.Record) -> None:
    for port in members(group):
        if steps.is_done('gone', port.id):
            continue
        detail = f'It has the security group. {users.sentence(steps, port)}'
        if len(port.all(t.group_ports.c.port_id)) == 1:
            detail += ' It has no other group, so its traffic will stop.'
        steps.block(
            'port',
            port,
            detail,
            openstack('port unset --security-group', group.id, port.id),
            users.is_used(steps, port),
        )
    steps.first('gone', group.id)
    for rule in group.all(t.group_rules.c.remote_group_id):
        if not steps.is_done('gone', rule.security_group_id):
            steps.automatic(
                'security-group-rule',
                rule,
                f'It is a rule of security group {rule.security_group_id}, '
                f'and names {group.id} as its remote group. Neutron deletes '
                'it.',
            )
    for share in group.all(x.group_shares.c.object_id):
        what = f'Neutron deletes it with security group {group.id}.'
        steps.automatic('rbac-policy', share, what)
