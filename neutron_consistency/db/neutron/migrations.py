"""Each of Neutron's migrations after 16.0.0, and whether rows can stop it."""

from __future__ import annotations

import enum
from typing import NamedTuple

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t


class Verdict(enum.Enum):
    CHECKED = 'Rows can stop it, and a check looks for them.'
    NEW_TABLE = 'It makes tables, which no old row goes into.'
    NEW_COLUMN = 'It adds columns that have a default, or may be null.'
    INDEX = 'It adds or drops indexes that are not unique.'
    LOOSER = 'It widens a type, changes a default or drops a column.'
    RELABEL = 'It updates a column that is in no unique key.'
    SAME_KEY = 'Its unique keys follow from keys that are enforced already.'
    COLLATION = (
        'It makes tags case-sensitive, so fewer are equal. Its SQL is '
        "MySQL's, and fails on PostgreSQL whatever the rows."
    )


class Migration(NamedTuple):
    revision: str
    release: int
    verdict: Verdict


# This is the expand head of 16.0.0. The contract branch has not moved since.
START = 'd8bdf05313f4'

ALL = (
    VLAN_RANGE := Migration('dfe425060830', 17, Verdict.CHECKED),
    METADATA_OWNER := Migration('fd6107509ccd', 17, Verdict.RELABEL),
    ADDRESS_GROUPS := Migration('1ea5dab0897a', 17, Verdict.NEW_TABLE),
    Migration('49d8622c5221', 17, Verdict.LOOSER),
    Migration('I38991de2b4', 17, Verdict.NEW_COLUMN),
    Migration('532aa95457e2', 18, Verdict.NEW_TABLE),
    UNIQUE_QUOTA := Migration('f010820fc498', 18, Verdict.CHECKED),
    Migration('a964d94b4677', 18, Verdict.NEW_COLUMN),
    SHORT_DESCRIPTION := Migration('26d1e9f5c766', 18, Verdict.CHECKED),
    Migration('1e0744e4ffea', 18, Verdict.NEW_TABLE),
    Migration('6135a7bd4425', 18, Verdict.NEW_TABLE),
    Migration('8df53b0d2c0e', 19, Verdict.LOOSER),
    Migration('1bb3393de75d', 19, Verdict.NEW_TABLE),
    Migration('c181bb1d89e4', 20, Verdict.NEW_TABLE),
    Migration('ba859d649675', 20, Verdict.INDEX),
    UNIQUE_SEGMENT := Migration('e981acd076d3', 20, Verdict.CHECKED),
    Migration('76df7844a8c6', 20, Verdict.NEW_TABLE),
    Migration('1ffef8d6f371', 20, Verdict.SAME_KEY),
    Migration('cd9ef14ccf87', 20, Verdict.INDEX),
    NDP_PROXIES := Migration('34cf8b009713', 20, Verdict.NEW_TABLE),
    # Its unique keys are the old ones, and its sockets are always IPv4.
    PORT_RANGES := Migration('I43e0b669096', 21, Verdict.CHECKED),
    Migration('4e6e655746f6', 21, Verdict.INDEX),
    Migration('659cbedf30a1', 21, Verdict.INDEX),
    UNIQUE_NDP_PROXY := Migration('21ff98fabab1', 21, Verdict.CHECKED),
    GROUP_CASCADE := Migration('5881373af7f5', 21, Verdict.CHECKED),
    # Its unique key is looser than that of UNIQUE_SEGMENT, which it replaces.
    SEGMENT_INDEX := Migration('fc153938cdc1', 22, Verdict.CHECKED),
    Migration('93f394357a27', 23, Verdict.LOOSER),
    Migration('6f1145bff34c', 23, Verdict.NEW_TABLE),
    UNIQUE_HA_NETWORK := Migration('682c319773d7', 23, Verdict.CHECKED),
    Migration('0aefee21cd87', 23, Verdict.INDEX),
    Migration('b1199a3adbef', 23, Verdict.INDEX),
    Migration('c33da356b165', 23, Verdict.NEW_TABLE),
    Migration('89c58a70ceba', 23, Verdict.NEW_COLUMN),
    Migration('0e6eff810791', 24, Verdict.NEW_TABLE),
    Migration('175fa80908e1', 25, Verdict.LOOSER),
    TRUSTED_PORTS := Migration('5bcb7b31ec7d', 25, Verdict.CHECKED),
    Migration('ad80a9f07c5c', 26, Verdict.NEW_COLUMN),
    MYSQL_ONLY := Migration('d553edeb540f', 27, Verdict.COLLATION),
    UNIQUE_RANGE := Migration('b1bca967e19d', 28, Verdict.CHECKED),
    Migration('bdae3a00c493', 29, Verdict.NEW_TABLE),
    Migration('a00aa97899c0', 29, Verdict.SAME_KEY),
    Migration('a1b2c3d4e5f6', 29, Verdict.NEW_TABLE),
    Migration('c7f8d9e0f1a2', 29, Verdict.NEW_TABLE),
)
NOT_KNOWN = (
    f'the database is at no revision of Neutron 16 to {ALL[-1].release}'
)


def pending(db: sql.Connection) -> tuple[Migration, ...] | None:
    """Return those still to run, or None at an unknown revision."""
    if t.revisions.name not in sa.inspect(db).get_table_names():
        return None
    heads = {row.version_num for row in db.execute(sql.select(t.revisions))}
    for done, revision in enumerate([START, *(m.revision for m in ALL)]):
        if revision in heads:
            return ALL[done:]
    return None
