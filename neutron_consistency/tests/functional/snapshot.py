"""What a database holds, to show that something changed it or did not."""

import contextlib

# Rows that an undo brings back with new surrogate keys or revisions.
VOLATILE = ('standardattributes', 'networksegments', 'quotausages')


def checksums(database, skip=()):
    return database.checksums(
        [
            name
            for name in database.tables()
            if not name.startswith(tuple(skip))
        ]
    )


def rows(database, table, but):
    """Its rows as text, without that column."""
    with contextlib.closing(database.connect()) as connection:
        cursor = connection.cursor()
        cursor.execute(f'SELECT * FROM {table}')
        names = [column[0] for column in cursor.description]
        return sorted(
            str({**dict(zip(names, row)), but: None})
            for row in cursor.fetchall()
        )


def of_neutron(database, skip=()):
    return checksums(database, ('consistency_', *skip))
