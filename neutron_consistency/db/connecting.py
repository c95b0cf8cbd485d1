"""This module opens Neutron's database, or says why it cannot."""

from __future__ import annotations

import contextlib
import logging
import re
from typing import Any, Iterator

from oslo_config import cfg
from oslo_db import exception as db_exc
from oslo_db.sqlalchemy import engines
import sqlalchemy as sa

from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import conflicts

# A pool logs a traceback when it closes a connection that was cut. We report
# that error ourselves, in one line.
_POOL_LOG = logging.getLogger(f'{__name__}.pool')
_POOL_LOG.setLevel(logging.CRITICAL)

_CONNECT_SECONDS = 5
_STATEMENT_SECONDS = 300
# A locked row is in use, so a repair does not wait long for it.
_LOCK_SECONDS = 2

# A repair's conditions must hold against what a concurrent request commits,
# which weaker isolation than REPEATABLE READ does not ensure.
_MYSQL_SESSION = (
    'SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ',
    f'SET SESSION innodb_lock_wait_timeout = {_LOCK_SECONDS}',
    # oslo.db does not set it under a mariadb:// URL.
    "SET SESSION sql_mode = 'TRADITIONAL'",
    # Otherwise each page of a scan may read the whole of a subquery's table.
    "SET SESSION optimizer_switch = 'materialization=off'",
)
_POSTGRESQL_SESSION = (
    'SET SESSION CHARACTERISTICS AS TRANSACTION '
    'ISOLATION LEVEL REPEATABLE READ',
    f"SET lock_timeout = '{_LOCK_SECONDS}s'",
    f"SET statement_timeout = '{_STATEMENT_SECONDS}s'",
)
_SYNC_WAIT = cfg.IntOpt('mysql_wsrep_sync_wait')


def open_engine(conf: cfg.ConfigOpts) -> sa.engine.Engine:
    url = _parse(conf.database.connection)
    place = f'{url.host}:{url.port}' if url.port else url.host or url.database
    engine = _create(conf, url.drivername)
    session = _session_settings(conf, engine.dialect.name)
    # A server that accepts a connection and then says nothing is dead too. So
    # the first connection, which only tests it, has a short limit for reads.
    read_timeout = _CONNECT_SECONDS

    @sa.event.listens_for(engine, 'do_connect')
    def set_timeouts(
        dialect: Any, record: Any, args: Any, kwargs: Any
    ) -> None:
        if dialect.name != 'sqlite':
            kwargs.setdefault('connect_timeout', _CONNECT_SECONDS)
        if dialect.driver == 'pymysql':
            kwargs['read_timeout'] = read_timeout

    @sa.event.listens_for(engine, 'connect')
    def set_up_session(connection: Any, record: Any) -> None:
        cursor = connection.cursor()
        for statement in session:
            cursor.execute(statement)
        cursor.close()
        connection.commit()

    _require_tls_files(engine.url)
    try:
        with explained(f'Cannot reach the database at {place}'):
            _connect_once(engine)
    except OSError as error:  # The drivers wrap every network error.
        raise _unusable(f'its TLS files cannot be used: {error}') from None
    except (TypeError, ValueError) as error:
        raise _unusable(f'the driver refuses a parameter: {error}') from None
    read_timeout = _STATEMENT_SECONDS  # All later connections get this.
    engine.dispose()
    engine.pool.logger = _POOL_LOG  # dispose() has made a new pool.
    return engine


def _connect_once(engine: sa.engine.Engine) -> None:
    engine.pool.logger = _POOL_LOG
    try:
        engine.connect().close()
    except NotImplementedError as error:
        # oslo.db's error handler fails like this if the connection is cut
        # while SQLAlchemy 2 reads the server's settings.
        raise db_exc.DBConnectionError(error.__context__ or error) from error


@contextlib.contextmanager
def explained(what: str) -> Iterator[None]:
    """Turn any error of the database into a DatabaseError of one line."""
    try:
        yield
    except (db_exc.DBError, sa.exc.SQLAlchemyError) as error:
        # PostgreSQL's messages have several lines.
        cause = ' '.join(str(conflicts.cause(error)).split())
        raise exceptions.DatabaseError(
            f'{what}: {text.printable(cause)}'
        ) from error


def _parse(connection: str | None) -> sa.engine.url.URL:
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


def _create(conf: cfg.ConfigOpts, driver: str) -> sa.engine.Engine:
    try:
        return engines.create_engine(
            conf.database.connection,
            connection_parameters=conf.database.connection_parameters,
            mysql_sql_mode='TRADITIONAL',
            sqlite_fk=True,
            max_retries=0,
        )
    except (ImportError, sa.exc.ArgumentError) as error:
        plugin = re.search(r'sqlalchemy\.plugins:(\S+)', str(error))
        what = (
            f'SQLAlchemy plugin {plugin[1]}' if plugin else f'driver {driver}'
        )
        raise _unusable(f'no {what} is installed.') from None
    except (TypeError, ValueError) as error:
        raise _unusable(f'the driver refuses a parameter: {error}') from None


def _session_settings(conf: cfg.ConfigOpts, dialect: str) -> tuple[str, ...]:
    if dialect == 'postgresql':
        return _POSTGRESQL_SESSION
    if dialect not in ('mysql', 'mariadb'):
        return ()
    # Inside Neutron, a recent oslo.db has registered it already.
    with contextlib.suppress(cfg.DuplicateOptError):
        conf.register_opt(_SYNC_WAIT, 'database')
    try:
        sync_wait = conf.database.mysql_wsrep_sync_wait
    except ValueError:
        raise exceptions.UsageError(
            f'[database] {_SYNC_WAIT.name} must be a whole number.'
        ) from None
    if sync_wait is None:
        return _MYSQL_SESSION
    return (*_MYSQL_SESSION, f'SET SESSION wsrep_sync_wait = {sync_wait:d}')


def _require_tls_files(url: sa.engine.url.URL) -> None:
    """Name a file that cannot be read, as Python's ssl module does not."""
    for name in ('ssl_ca', 'ssl_cert', 'ssl_key'):
        path = url.query.get(name)
        if path and isinstance(path, str):
            try:
                open(path, 'rb').close()
            except OSError as error:
                raise _unusable(
                    f'cannot read {name} {path}: {error.strerror}.'
                ) from None


def _unusable(why: str) -> exceptions.DatabaseError:
    return exceptions.DatabaseError(
        f'[database] connection: {text.printable(why)}'
    )


def describe(db: sql.Connection) -> str:
    """Return the database's name and host, without user or password."""
    url = db.engine.url
    return f'database {url.database}' + (f' on {url.host}' if url.host else '')
