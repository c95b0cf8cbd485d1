"""Resources, runs, dismissals that end, and the brake's mark.

Every new column may be null, so that older nodes can still write.
"""

from __future__ import annotations

from alembic import op
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

revision = '7b3e5a90d2c4'
down_revision = '2f8d94b1a6c5'

_FINDINGS, _JOURNAL = 'consistency_findings', 'consistency_journal'
# Table, column, and whether it may be null.
_TIMES = (
    ('findings', 'first_seen_at', False),
    ('findings', 'last_seen_at', False),
    ('findings', 'decided_at', True),
    ('journal', 'created_at', False),
    ('journal', 'undone_at', True),
    ('checks', 'scanned_at', True),
    ('checks', 'succeeded_at', True),
    ('leases', 'expires_at', False),
    ('hosts', 'last_seen_at', False),
    ('port_events', 'created_at', False),
)


def upgrade() -> None:
    is_mysql = op.get_context().dialect.name in ('mysql', 'mariadb')
    time = mysql.DATETIME(fsp=6) if is_mysql else sa.DateTime()
    if is_mysql:
        # Under a mariadb:// URL, the first migration made plainer types.
        for table, column, nullable in _TIMES:
            op.alter_column(
                f'consistency_{table}',
                column,
                type_=time,
                existing_nullable=nullable,
            )
        op.alter_column(
            _JOURNAL, 'changes', type_=mysql.LONGTEXT(), existing_nullable=True
        )
    for table in (_FINDINGS, _JOURNAL):
        op.add_column(table, sa.Column('resource_type', sa.String(32)))
        op.add_column(table, sa.Column('resource_id', sa.String(255)))
    op.add_column(_FINDINGS, sa.Column('dismissed_until', time))
    op.add_column(_FINDINGS, sa.Column('until_decided_at', time))
    op.add_column(_FINDINGS, sa.Column('braked', sa.Boolean))
    op.add_column(_JOURNAL, sa.Column('run_id', sa.String(36)))
    op.add_column(_JOURNAL, sa.Column('reason', sa.Text))
    op.create_index(f'ix_{_JOURNAL}_run_id', _JOURNAL, ['run_id'])
