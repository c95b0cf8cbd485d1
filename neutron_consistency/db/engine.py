"""The reconciler has its own connection to Neutron's database."""

from __future__ import annotations

import contextlib
import datetime
import random
import time
from typing import TYPE_CHECKING, Callable, Iterator, TypeVar

from oslo_config import cfg
from oslo_db import exception as db_exc
import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import conflicts
from neutron_consistency.db import connecting

if TYPE_CHECKING:
    from typing_extensions import Concatenate
    from typing_extensions import ParamSpec

    P = ParamSpec('P')

T = TypeVar('T')

_ATTEMPTS = 5


class Database:
    """Every failure comes out as a DatabaseError that holds no secret."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._conf = conf
        self._engine: sa.Engine | None = None

    @contextlib.contextmanager
    def read(self) -> Iterator[sql.Connection]:
        """Open a transaction, which sees one snapshot. Keep it short."""
        with connecting.explained(
            'The database failed'
        ), self.connect().begin() as db:
            yield db

    def ask(
        self,
        question: Callable[Concatenate[sql.Connection, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Call question(connection, ...) in a transaction of its own."""
        with self.read() as db:
            return question(db, *args, **kwargs)

    def fetch(self, query: sql.Query) -> list[sql.Row]:
        with self.read() as db:
            return list(db.execute(query))

    def now(self) -> datetime.datetime:
        """Return UTC by the database's clock, which every node shares."""
        return self.ask(clock.now)

    def write(
        self,
        work: Callable[Concatenate[sql.Connection, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Call work(connection, ...) in a transaction. Retry a lost race."""
        attempt = 1
        with connecting.explained('The database refused the change'):
            while True:
                try:
                    with self.connect().begin() as db:
                        return work(db, *args, **kwargs)
                except (db_exc.DBError, sa.exc.DBAPIError) as error:
                    is_last = attempt == _ATTEMPTS
                    if is_last or not conflicts.is_lost_race(error):
                        raise
                time.sleep(random.uniform(0, 0.1 * attempt))
                attempt += 1

    def connect(self) -> sa.Engine:
        if self._engine is None:
            self._engine = connecting.open_engine(self._conf)
        return self._engine
