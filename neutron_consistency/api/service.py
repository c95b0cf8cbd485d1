"""The plugin's REST methods. They only read and mark; they never repair."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from neutron import policy
from neutron_lib import exceptions as n_exc
from neutron_lib.db import api as db_api
from neutron_lib.db import utils as db_utils
import webob.exc

from neutron_consistency import constants
from neutron_consistency import exceptions
from neutron_consistency import text
from neutron_consistency.api import definition
from neutron_consistency.api import policies
from neutron_consistency.compat import sql
from neutron_consistency.db.own import finding_list
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import schema
from neutron_consistency.reconciler import decisions
from neutron_consistency.reconciler import status


class FindingNotFound(n_exc.NotFound):
    message = 'Consistency finding %(id)s could not be found.'


class FindingChanged(n_exc.Conflict):
    message = '%(reason)s'


class SchemaMissing(n_exc.ServiceUnavailable):
    message = str(exceptions.SchemaMissing())


class FindingsApi:
    @db_api.retry_if_session_inactive()
    def get_consistency_findings(
        self,
        context: Any,
        filters: dict[str, list[str]] | None = None,
        fields: list[str] | None = None,
        sorts: list[tuple[str, bool]] | None = None,
        limit: int | None = None,
        marker: str | None = None,
        page_reverse: bool = False,
    ) -> list[dict[str, Any]]:
        with _database(context, policies.GET_FINDING) as db:
            after = _get(db, marker) if marker and limit else None
            rows = finding_list.page(
                db, filters or {}, sorts or [], limit, after, page_reverse
            )
        return [_view(row, fields) for row in rows]

    @db_api.retry_if_session_inactive()
    def get_consistency_finding(
        self, context: Any, id: str, fields: list[str] | None = None
    ) -> dict[str, Any]:
        with _database(context, policies.GET_FINDING) as db:
            return _view(_get(db, id), fields)

    @db_api.retry_if_session_inactive()
    def update_consistency_finding(
        self, context: Any, id: str, consistency_finding: dict[str, Any]
    ) -> dict[str, Any]:
        body = consistency_finding[definition.FINDING]
        who = context.user_name or context.user_id or 'anonymous'
        with _database(context, policies.UPDATE_FINDING) as db:
            if 'state' not in body:
                raise exceptions.UsageError(
                    'A state is required: approved or dismissed.'
                )
            decisions.decide(
                db,
                _get(db, id).id,
                body['state'],
                body.get('reason', ''),
                text.printable(f'{who} (API)')[:255],
                body.get('action'),
            )
            return _view(_get(db, id))

    def create_consistency_finding(self, *args: Any, **kwargs: Any) -> None:
        raise webob.exc.HTTPMethodNotAllowed()

    delete_consistency_finding = create_consistency_finding

    @db_api.retry_if_session_inactive()
    def get_consistency_status(self, context: Any) -> dict[str, Any]:
        policy.enforce(context, policies.GET_STATUS, {})
        with db_api.CONTEXT_READER.using(context):
            return status.read(context.session.connection())


@contextlib.contextmanager
def _database(context: Any, rule: str) -> Iterator[Any]:
    # Neutron would filter the answer afterwards, which still gives away ids
    # in pagination links, and whether a finding exists.
    policy.enforce(context, rule, {})
    try:
        with db_api.CONTEXT_WRITER.using(context):
            db = context.session.connection()
            if not schema.is_present(db):
                raise SchemaMissing()
            yield db
    except exceptions.UsageError as error:
        raise n_exc.InvalidInput(
            error_message=str(error).rstrip('.')
        ) from error
    except exceptions.Changed as error:
        raise FindingChanged(reason=str(error)) from error


def _get(db: sql.Connection, id: str) -> Any:
    try:
        row = store.get(db, text.parse_finding_id(id))
    except exceptions.UsageError:
        row = None
    if not row:
        raise FindingNotFound(id=text.printable(id))
    return row


def _view(row: Any, fields: list[str] | None = None) -> dict[str, Any]:
    plain = ('state', 'repair', *constants.PLACE, 'detail')
    decision = ('action', 'reason', 'decided_by')
    times = ('first_seen_at', 'last_seen_at', 'decided_at')
    view = {
        'id': row.id,
        'check': row.check_name,
        **{key: getattr(row, key) for key in (*plain, *decision)},
        **{key: text.timestamp(getattr(row, key)) for key in times},
        'actions': row.actions.split(',') if row.actions else [],
    }
    return db_utils.resource_fields(view, fields)
