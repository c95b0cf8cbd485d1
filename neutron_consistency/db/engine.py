"""The reconciler's own connection to Neutron's database."""

from __future__ import annotations

import contextlib
import datetime
import random
import time
from typing import Any, Callable, Iterator, TypeVar

from oslo_config import cfg
from oslo_db import exception as db_exc
import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import conflicts
from neutron_consistency.db import connecting

T = TypeVar('T')

_ATTEMPTS = 5


class Database:
    """Every failure comes out as a DatabaseError that holds no secret."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._conf = conf
        self._engine: Any = None

    @contextlib.contextmanager
    def read(self) -> Iterator[Any]:
        """One transaction, and so one snapshot. Keep it short."""
        with connecting.explained(
            'The database failed'
        ), self.connect().begin() as db:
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
        with connecting.explained('The database refused the change'):
            while True:
                try:
                    with self.connect().begin() as db:
                        return work(db, *args, **kwargs)
                except (db_exc.DBError, sa.exc.DBAPIError) as error:
                    if attempt == _ATTEMPTS or not conflicts.is_lost_race(
                        error
                    ):
                        raise
                time.sleep(random.uniform(0, 0.1 * attempt))
                attempt += 1

    def connect(self) -> Any:
        if self._engine is None:
            self._engine = connecting.open_engine(self._conf)
        return self._engine
