"""What a test can do with a database, whichever server has it."""

import contextlib


class Database:
    """One database on a server. Parameters are written %s."""

    QUOTE = '"'

    def __init__(self, server, name):
        self.server, self.name = server, name
        self.url = self.url_for('root')

    def url_for(self, user):
        raise NotImplementedError

    def connect(self):
        return self.server.connect(self.name)

    def sql(self, statement, *parameters):
        """Run statements; return the rows of the last, as tuples."""
        with contextlib.closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(statement, parameters or None)
            return self._last_rows(cursor)

    def _last_rows(self, cursor):
        return cursor.fetchall() if cursor.description else []

    def column(self, statement, *parameters):
        return [row[0] for row in self.sql(statement, *parameters)]

    def insert(self, table, **row):
        columns = ', '.join(f'{self.QUOTE}{name}{self.QUOTE}' for name in row)
        marks = ', '.join(['%s'] * len(row))
        self.sql(
            f'INSERT INTO {table} ({columns}) VALUES ({marks})', *row.values()
        )

    @contextlib.contextmanager
    def uncommitted(self, statement, *parameters):
        """Keep a statement's locks until the block ends, then commit."""
        with contextlib.closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute('BEGIN')
            cursor.execute(statement, parameters or None)
            yield
            cursor.execute('COMMIT')

    def tables(self):
        raise NotImplementedError

    def checksums(self, tables):
        """{database.table: a value that changes with its rows}"""
        raise NotImplementedError

    def without_foreign_keys(self, *statements):
        raise NotImplementedError

    def dump(self):
        """Statements that fill an empty database with a copy of this one."""
        raise NotImplementedError

    def lock_waits(self):
        """The statements that are waiting for another transaction's lock."""
        raise NotImplementedError

    def logged_statements(self):
        """A block; the list that it yields has, at its end, all that ran."""
        raise NotImplementedError

    def refusing_inserts(self, table, message='refused'):
        """A block in which each insert fails."""
        raise NotImplementedError

    def deadlocking_once(self, table):
        """A block in which the first insert fails as a deadlock's victim."""
        raise NotImplementedError

    @contextlib.contextmanager
    def _between(self, first, last):
        self.sql(first)
        try:
            yield
        finally:
            self.sql(last)
