"""What a database holds, to show that something changed it or did not."""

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


def of_neutron(database, skip=()):
    return checksums(database, ('consistency_', *skip))
