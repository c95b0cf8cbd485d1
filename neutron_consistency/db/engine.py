"""The reconciler's own connection to Neutron's database."""

from __future__ import annotations

import contextlib
import datetime
import random
import time
from typing import Any, Callable, Iterator, TypeVar

from oslo_config import cfg
from oslo_db import exception as db_exc
from oslo_db.sqlalchemy import engines
import sqlalchemy as sa

from neutron_consistency import exceptions
from neutron_consistency import text
from neutron_consistency.compat import sql
from neutron_consistency.db import clock

T = TypeVar('T')

_CONNECT_SECONDS = 5
_STATEMENT_SECONDS = 300
_ATTEMPTS = 5

_MYSQL_SESSION = (
    # A repair's conditions must see what a concurrent request has committed,
    # which weaker isolation does not ensure.
    'SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ',
    # A repair that has to wait for a row has met something alive.
    'SET SESSION innodb_lock_wait_timeout = 2',
    # Or each page of a scan may read the whole of a subquery's table.
    "SET SESSION optimizer_switch = 'materialization=off'",
)
_SESSION = {
    'mysql': _MYSQL_SESSION,
    'mariadb': _MYSQL_SESSION,
    'postgresql': (
        'SET SESSION CHARACTERISTICS AS TRANSACTION '
        'ISOLATION LEVEL REPEATABLE READ',
    ),
}


class Database:
    """Every failure comes out as a DatabaseError that holds no secret."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._conf = conf
        self._engine: Any = None

    @contextlib.contextmanager
    def read(self) -> Iterator[Any]:
        """One transaction, and so one snapshot. Keep it short."""
        with _explained('The database failed'), self.connect().begin() as db:
            yield db

    def fetch(self, query: Any) -> list[Any]:
        with self.read() as db:
            return db.execute(query).fetchall()

    def now(self) -> datetime.datetime:
        """UTC by the database's clock, which every node shares."""
        return self.fetch(sql.select(clock.Now()))[0][0]

    def write(self, work: Callable[..., T], *args: Any, **kwargs: Any) -> T:
        """Run work(connection, ...) in a transaction; again after a race."""
        attempt = 1
        with _explained('The database refused the change'):
            while True:
                try:
                    with self.connect().begin() as db:
                        return work(db, *args, **kwargs)
                except (db_exc.DBDeadlock, db_exc.DBDuplicateEntry):
                    if attempt == _ATTEMPTS:
                        raise
                time.sleep(random.uniform(0, 0.1 * attempt))
                attempt += 1

    def connect(self) -> Any:
        if self._engine is None:
            self._engine = _open(self._conf.database)
        return self._engine


def _open(options: Any) -> Any:
    url = _parse(options.connection)
    place = f'{url.host}:{url.port}' if url.port else url.host or url.database
    try:
        engine = engines.create_engine(
            options.connection,
            connection_parameters=options.connection_parameters,
            mysql_sql_mode='TRADITIONAL',
            sqlite_fk=True,
            max_retries=0,
        )
    except (ImportError, sa.exc.ArgumentError):
        raise exceptions.DatabaseError(
            f'[database] connection: no driver {url.drivername} is installed.'
        ) from None
    # A server that accepts a connection and then says nothing is dead too.
    patience = _CONNECT_SECONDS

    @sa.event.listens_for(engine, 'do_connect')
    def limit(dialect: Any, record: Any, args: Any, kwargs: Any) -> None:
        if dialect.name != 'sqlite':
            kwargs.setdefault('connect_timeout', _CONNECT_SECONDS)
        if dialect.driver == 'pymysql':
            kwargs['read_timeout'] = patience

    @sa.event.listens_for(engine, 'connect')
    def prepare(connection: Any, record: Any) -> None:
        cursor = connection.cursor()
        for statement in _SESSION.get(engine.dialect.name, ()):
            cursor.execute(statement)
        cursor.close()
        connection.commit()

    with _explained(f'Cannot reach the database at {place}'):
        engine.connect().close()
    patience = _STATEMENT_SECONDS
    engine.dispose()
    return engine


def _parse(connection: str | None) -> Any:
    if not connection:
        raise exceptions.UsageError(
            "[database] connection is not set. Name Neutron's configuration "
            'with --config-file or --config-dir.'
        )
    # SQLAlchemy's own errors would quote the password.
    with contextlib.suppress(sa.exc.ArgumentError, ValueError):
        url = sa.engine.url.make_url(connection)
        if '@' not in (url.host or ''):
            return url
    raise exceptions.UsageError(
        '[database] connection is not a valid URL. Percent-encode any '
        'special character in its password.'
    )


@contextlib.contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except (db_exc.DBError, sa.exc.SQLAlchemyError) as error:
        # The driver's own error has the cause, without the statement.
        cause = getattr(error, 'inner_exception', None) or error
        cause = getattr(cause, 'orig', cause)
        raise exceptions.DatabaseError(
            f'{what}: {text.printable(cause)}'
        ) from error
