"""Neutron's database in a file, for the demo."""

import contextlib
import sqlite3
import sys

from neutron_consistency.tests.servers import database
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import schema

# Neutron's own migrations do not run on SQLite.
_CREATE = """\
import sys, sqlalchemy
from neutron.db.migration.models import head
head.get_metadata().create_all(sqlalchemy.create_engine(sys.argv[1]))
"""


class Database(database.Database):
    def __init__(self, path):
        self.path, self.url = path, f'sqlite:///{path}'

    def create(self):
        process.run(sys.executable, '-c', _CREATE, self.url)
        ours = ('--subproject', 'neutron-consistency')
        schema.db_manage(self, *ours, 'upgrade', 'heads')

    def sql(self, statement, *parameters):
        connection = sqlite3.connect(self.path, timeout=30)
        with contextlib.closing(connection), connection:
            query = statement.replace('%s', '?')
            return connection.execute(query, parameters).fetchall()
