"""What blocks a delete, for admins who cannot reach the database."""

from __future__ import annotations

import contextlib
import functools
import shlex
from typing import Any, Iterator

from neutron import policy
from neutron_lib import exceptions as n_exc
from neutron_lib.db import api as db_api
from oslo_config import cfg

from neutron_consistency.api import policies
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db.own import schema
from neutron_consistency.explain import answer
from neutron_consistency.explain import findings
from neutron_consistency.explain import kinds

_PARAMETERS = ('resource_type', 'resource_id')


class ResourceNotFound(n_exc.NotFound):
    message = '%(reason)s'


class CannotExplain(n_exc.ServiceUnavailable):
    message = '%(reason)s'


@db_api.retry_if_session_inactive()
def get(context: Any, query: dict[str, Any]) -> list[dict[str, Any]]:
    """It never calls another service, so its findings are the stored ones."""
    policy.enforce(context, policies.GET_BLOCKERS, {})
    read = functools.partial(_database, context)
    try:
        kind, name_or_id = _parse(query)
        with read() as db:
            has_tables = schema.is_present(db)
        found = kinds.explain(
            read,
            answer.Context(cfg.CONF, _command_line, has_tables),
            kind,
            name_or_id,
            functools.partial(findings.stored, read),
        )
    except kinds.NoSuchResource as error:
        raise ResourceNotFound(reason=str(error)) from error
    except exceptions.UsageError as error:
        raise n_exc.InvalidInput(
            error_message=str(error).rstrip('.')
        ) from error
    except exceptions.Unknown as error:
        raise CannotExplain(reason=str(error)) from error
    return [item.public() for item in found.items]


def _parse(query: dict[str, Any]) -> tuple[str, str]:
    # A repeated parameter arrives as a list.
    if set(query) != set(_PARAMETERS) or not all(
        isinstance(value, str) for value in query.values()
    ):
        raise exceptions.UsageError(
            f'Give {" and ".join(_PARAMETERS)}, once each, and nothing else.'
        )
    return kinds.parse(query['resource_type']), query['resource_id']


@contextlib.contextmanager
def _database(context: Any) -> Iterator[sql.Connection]:
    with db_api.CONTEXT_READER.using(context):
        yield context.session.connection()


def _command_line(*arguments: str) -> str:
    return shlex.join(['neutron-consistency', *arguments])
