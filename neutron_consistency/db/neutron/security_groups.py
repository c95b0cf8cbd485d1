"""This module reads security groups, each with its rules."""

from __future__ import annotations

import datetime
from typing import NamedTuple

from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import records
from neutron_consistency.db.neutron import tables as t


class Rule(NamedTuple):
    id: str
    project_id: str | None
    security_group_id: str
    direction: str
    ethertype: str
    protocol: str | None
    # For ICMP, these two are the type and the code.
    port_range_min: int | None
    port_range_max: int | None
    remote_ip_prefix: str | None
    remote_group_id: str | None
    # This is None in releases that have no address groups.
    remote_address_group_id: str | None

    @property
    def is_ingress(self) -> bool:
        return self.direction == 'ingress'

    @property
    def ip_version(self) -> int:
        return 6 if self.ethertype == 'IPv6' else 4


class SecurityGroup(NamedTuple):
    id: str
    name: str | None
    project_id: str | None
    stateful: bool
    revision: int
    created_at: datetime.datetime | None
    rules: list[Rule]


_GROUPS = records.select(t.security_groups, SecurityGroup._fields[:-1])


def find(
    db: sql.Connection, *conditions: sql.Condition
) -> list[SecurityGroup]:
    rows = db.execute(_GROUPS.where(*conditions)).fetchall()
    key, ids = t.group_rules.c.security_group_id, (row.id for row in rows)
    rules = records.among(db, find_rules, key, ids)
    by_group = paging.grouped((rule.security_group_id, rule) for rule in rules)
    return [SecurityGroup._make([*row, by_group[row.id]]) for row in rows]


by_id = records.by_id(find, t.security_groups)


def find_rules(db: sql.Connection, *conditions: sql.Condition) -> list[Rule]:
    newer = records.if_present(db, t.group_rules, 'remote_address_group_id')
    query = records.select(t.group_rules, Rule._fields[:-1], newer)
    return list(map(Rule._make, db.execute(query.where(*conditions))))
