"""The plugin's REST methods. They only read and mark; they never repair."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from neutron import policy
from neutron_lib import exceptions as n_exc
from neutron_lib.db import api as db_api
from neutron_lib.db import utils as db_utils
import webob.exc

from neutron_consistency.api import definition
from neutron_consistency.api import policies
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.own import finding_list
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import record
from neutron_consistency.db.own import schema
from neutron_consistency.reconciler import decisions
from neutron_consistency.reconciler import runs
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
            after = (
                _get(db, marker).subject.finding_id
                if marker and limit
                else None
            )
            rows = finding_list.page(
                db, filters or {}, sorts or [], limit, after, page_reverse
            )
        return [_view(row, fields) for row in rows]

    @db_api.retry_if_session_inactive()
    def get_consistency_finding(
        self, context: Any, id: str | None, fields: list[str] | None = None
    ) -> dict[str, Any]:
        if id is None:  # Neutron fetches before a PUT, even of the collection
            raise webob.exc.HTTPMethodNotAllowed()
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
            run = runs.start(f'{who} (API)', body.get('reason', ''))
            stored = _get(db, id)
            if body['state'] == constants.APPROVED:
                decisions.approve(db, stored, run, body.get('action'))
            else:
                decisions.dismiss(db, [stored.subject.finding_id], run)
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
def _database(context: Any, rule: str) -> Iterator[sql.Connection]:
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


def _get(db: sql.Connection, id: str) -> record.StoredFinding:
    with contextlib.suppress(exceptions.UsageError):
        for stored in store.by_id(db, [text.parse_finding_id(id)]).values():
            return stored
    raise FindingNotFound(id=text.printable(id))


def _view(
    stored: record.StoredFinding, fields: list[str] | None = None
) -> dict[str, Any]:
    decided = stored.record
    view = {
        **stored.subject.public(decided.state, stored.repair_class),
        'actions': list(stored.verbs),
        'action': decided.verb,
        'braked': stored.braked and not decided.is_dismissed,
        'reason': decided.reason,
        'decided_by': decided.decided_by,
        'first_seen_at': text.timestamp(decided.first_seen_at),
        'last_seen_at': text.timestamp(stored.last_seen_at),
        'decided_at': text.timestamp(decided.decided_at),
        'dismissed_until': text.timestamp(decided.dismissed_until),
    }
    return db_utils.resource_fields(view, fields)
