"""What a database holds, to show that something changed it or did not."""

# Rows that an undo brings back with new surrogate keys or revisions.
VOLATILE = ('standardattributes', 'networksegments', 'quotausages')


def checksums(database, skip=()):
    tables = [
        table
        for table in database.column('SHOW TABLES')
        if not table.startswith(tuple(skip))
    ]
    return dict(database.sql(f'CHECKSUM TABLE {", ".join(tables)}'))


def of_neutron(database, skip=()):
    return checksums(database, ('consistency_', *skip))
