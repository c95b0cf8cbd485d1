"""Add the fields of a finding, and the files that a host's plugin has read.

Both columns may be null, so that older nodes can still write.
"""

from __future__ import annotations

from alembic import op
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

revision = 'c41f7a6e85d9'
down_revision = '7b3e5a90d2c4'


def upgrade() -> None:
    is_mysql = op.get_context().dialect.name in ('mysql', 'mariadb')
    document = mysql.LONGTEXT() if is_mysql else sa.Text()
    op.add_column('consistency_findings', sa.Column('fields', document))
    op.add_column('consistency_hosts', sa.Column('config_files', sa.Text))
