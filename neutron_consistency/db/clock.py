"""This module reads the database's clock, in UTC and in fine steps."""

from __future__ import annotations

import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext import compiler

from neutron_consistency.compat import sql

_EXPRESSIONS = {
    'postgresql': "TIMEZONE('utc', CLOCK_TIMESTAMP())",
    'sqlite': "(STRFTIME('%Y-%m-%d %H:%M:%f', 'now') || '000')",
}


class Now(sa.sql.expression.FunctionElement):
    type = sa.DateTime()
    inherit_cache = True


@compiler.compiles(Now)
def _compile(element: Now, sql_compiler: Any, **kwargs: Any) -> str:
    return _EXPRESSIONS.get(sql_compiler.dialect.name, 'UTC_TIMESTAMP(6)')


def now(db: sql.Connection) -> datetime.datetime:
    return db.execute(sql.select(Now())).fetchall()[0][0]
