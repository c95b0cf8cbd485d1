"""These are our tables. None has a foreign key into Neutron's."""

from __future__ import annotations

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from neutron_consistency.common import text

METADATA = sa.MetaData()
VERSION_TABLE = 'alembic_version_consistency'


def _with_mysql(generic: Any, special: Any) -> Any:
    """Return a type for both dialects, since a mariadb:// URL has its own."""
    return generic.with_variant(special, 'mysql').with_variant(
        special, 'mariadb'
    )


class _Prose(sa.types.TypeDecorator):
    """This column cuts a long text. MySQL's TEXT has 65,535 bytes."""

    impl, cache_ok = sa.Text, True

    def process_bind_param(
        self, value: str | None, dialect: Any
    ) -> str | None:
        return value and text.shortened(value, 20_000)


_TIME = _with_mysql(sa.DateTime(), mysql.DATETIME(fsp=6))
_JSON = _with_mysql(sa.Text(), mysql.LONGTEXT())


def _table(name: str, *columns: sa.Column[Any]) -> sa.Table:
    return sa.Table(
        f'consistency_{name}', METADATA, *columns, mysql_engine='InnoDB'
    )


def _place() -> list[sa.Column[Any]]:
    return [
        sa.Column('project_id', sa.String(255)),
        sa.Column('network_id', sa.String(36)),
        sa.Column('subnet_id', sa.String(36), index=True),
        sa.Column('port_id', sa.String(36)),
        sa.Column('ip_address', sa.String(64)),
        sa.Column('resource_type', sa.String(32)),
        sa.Column('resource_id', sa.String(255)),
    ]


findings = _table(
    'findings',
    sa.Column('id', sa.String(16), primary_key=True),
    sa.Column('check_name', sa.String(64), nullable=False, index=True),
    sa.Column('state', sa.String(16), nullable=False),
    sa.Column('repair', sa.String(16), nullable=False),
    *_place(),
    sa.Column('detail', _Prose, nullable=False),
    sa.Column('version', sa.String(128), nullable=False),
    sa.Column('actions', sa.String(64), nullable=False),
    sa.Column('action', sa.String(16)),
    sa.Column('first_seen_at', _TIME, nullable=False),
    sa.Column('last_seen_at', _TIME, nullable=False),
    sa.Column('reason', _Prose),
    sa.Column('decided_by', sa.String(255)),
    sa.Column('decided_at', _TIME),
    sa.Column('dismissed_until', _TIME),
    # An older node decides without clearing dismissed_until. So that holds
    # only while this equals decided_at.
    sa.Column('until_decided_at', _TIME),
    sa.Column('braked', sa.Boolean),
    sa.Column('fields', _JSON),
)

journal = _table(
    'journal',
    sa.Column('id', sa.String(32), primary_key=True),
    sa.Column('finding_id', sa.String(16), nullable=False, index=True),
    sa.Column('check_name', sa.String(64), nullable=False),
    *_place(),
    sa.Column('detail', _Prose, nullable=False),
    sa.Column('event', sa.String(16), nullable=False),
    sa.Column('action', sa.String(32)),
    sa.Column('outcome', sa.String(16), nullable=False, index=True),
    sa.Column('actor', sa.String(255), nullable=False),
    sa.Column('note', _Prose),
    # This holds all that an undo needs.
    sa.Column('changes', _JSON),
    sa.Column('created_at', _TIME, nullable=False, index=True),
    sa.Column('undone_at', _TIME),
    sa.Column('run_id', sa.String(36), index=True),
    sa.Column('reason', _Prose),
)

checks = _table(
    'checks',
    sa.Column('check_name', sa.String(64), primary_key=True),
    sa.Column('outcome', sa.String(16)),
    sa.Column('note', _Prose),
    sa.Column('scanned_at', _TIME),
    sa.Column('scanned_by', sa.String(255)),
    sa.Column('succeeded_at', _TIME),
    # These totals must outlast the journal's purge.
    sa.Column('repairs', sa.BigInteger, nullable=False, default=0),
    sa.Column('failures', sa.BigInteger, nullable=False, default=0),
    sa.Column('braked', sa.BigInteger, nullable=False, default=0),
)

leases = _table(
    'leases',
    sa.Column('name', sa.String(32), primary_key=True),
    sa.Column('holder', sa.String(255), nullable=False),
    sa.Column('expires_at', _TIME, nullable=False),
)

hosts = _table(
    'hosts',
    sa.Column('host', sa.String(255), primary_key=True),
    sa.Column('version', sa.String(64), nullable=False),
    sa.Column('guards', sa.String(255), nullable=False),
    sa.Column('config_files', sa.Text),
    sa.Column('last_seen_at', _TIME, nullable=False),
)

port_events = _table(
    'port_events',
    sa.Column('port_id', sa.String(36), primary_key=True),
    sa.Column('id', sa.String(32), primary_key=True),
    sa.Column('kind', sa.String(16), nullable=False),
    sa.Column('device_id', sa.String(255), nullable=False),
    sa.Column('host', sa.String(255), nullable=False),
    sa.Column('request_id', sa.String(64)),
    sa.Column('by_nova', sa.Boolean, nullable=False),
    sa.Column('created_at', _TIME, nullable=False),
)
