"""The plugin's REST methods only read and mark. They never repair."""

from __future__ import annotations

import contextlib
import functools
import re
import shlex
from typing import Any, Iterator, Sequence
from urllib import parse

from neutron import policy
from neutron_lib import exceptions as n_exc
from neutron_lib.db import api as db_api
from neutron_lib.db import utils as db_utils
from oslo_config import cfg
import pecan
import webob.exc

from neutron_consistency.api import definition
from neutron_consistency.api import policies
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import lookup
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import schema
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.diagnose import journey
from neutron_consistency.diagnose import walk
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.stored import Stored
from neutron_consistency.explain import answer
from neutron_consistency.explain import findings
from neutron_consistency.explain import kinds
from neutron_consistency.reconciler import decisions
from neutron_consistency.reconciler import runs
from neutron_consistency.reconciler import status
from neutron_consistency.tenants import blockers
from neutron_consistency.tenants import diagnosis
from neutron_consistency.tenants import subject
from neutron_consistency.tenants import viewer
from neutron_consistency.tenants.resources import TenantResources

_PARAMETERS = ('resource_type', 'resource_id')
_PAGING = ('limit', 'marker')
_PACKET = ('protocol', 'port', 'source', 'destination')


class FindingNotFound(n_exc.NotFound):
    message = 'Consistency finding %(id)s could not be found.'


class FindingChanged(n_exc.Conflict):
    message = '%(reason)s'


class SchemaMissing(n_exc.ServiceUnavailable):
    message = str(exceptions.SchemaMissing())


class ResourceNotFound(n_exc.NotFound):
    message = '%(reason)s'


class NotOwner(n_exc.NotAuthorized):
    message = '%(reason)s'


class CannotExplain(n_exc.ServiceUnavailable):
    message = '%(reason)s'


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
            after = _get(db, marker).id if marker and limit else None
            rows = store.page(
                db, filters or {}, sorts or [], limit, after, page_reverse
            )
        return [_view(row, fields) for row in rows]

    @db_api.retry_if_session_inactive()
    def get_consistency_finding(
        self, context: Any, id: str | None, fields: list[str] | None = None
    ) -> dict[str, Any]:
        if id is None:  # Neutron fetches even the collection before a PUT.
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
                decisions.dismiss(db, [stored.id], run)
            return _view(_get(db, id))

    def create_consistency_finding(self, *args: Any, **kwargs: Any) -> None:
        raise webob.exc.HTTPMethodNotAllowed()

    delete_consistency_finding = create_consistency_finding

    @db_api.retry_if_session_inactive()
    def get_consistency_status(self, context: Any) -> dict[str, Any]:
        with _request(context, policies.GET_STATUS), _reader(context) as db:
            return status.read(db)


@contextlib.contextmanager
def _request(
    context: Any, rule: str, target: dict[str, str] | None = None
) -> Iterator[None]:
    """Enforce the rule, and turn our errors into Neutron's."""
    # Neutron would filter the answer afterwards, which still gives away ids
    # in pagination links, and whether a finding exists.
    policy.enforce(context, rule, target or {})
    try:
        yield
    except exceptions.NotFound as error:
        raise ResourceNotFound(reason=str(error)) from error
    except subject.NotOwner as error:
        raise NotOwner(reason=str(error)) from error
    except exceptions.UsageError as error:
        raise n_exc.InvalidInput(
            error_message=str(error).rstrip('.')
        ) from error
    except exceptions.Changed as error:
        raise FindingChanged(reason=str(error)) from error
    except exceptions.Unknown as error:
        raise CannotExplain(reason=str(error)) from error


@contextlib.contextmanager
def _database(context: Any, rule: str) -> Iterator[sql.Connection]:
    with _request(context, rule), db_api.CONTEXT_WRITER.using(context):
        db = context.session.connection()
        if not schema.is_present(db):
            raise SchemaMissing()
        yield db


def _get(db: sql.Connection, id: str) -> Finding:
    with contextlib.suppress(exceptions.UsageError):
        for stored in store.by_id(db, [text.parse_finding_id(id)]).values():
            return stored
    raise FindingNotFound(id=text.printable(id))


def _view(stored: Finding, fields: list[str] | None = None) -> dict[str, Any]:
    decided = stored.record
    view = {
        **stored.public(),
        'commands': list(stored.commands),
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


@db_api.retry_if_session_inactive()
def get_blockers(context: Any, query: dict[str, Any]) -> dict[str, Any]:
    read = functools.partial(_reader, context)
    rules = (policies.GET_BLOCKERS, policies.GET_OWN_BLOCKERS)
    with _question(context, *rules) as tenant:
        word, name_or_id = _parse(query, _PAGING)
        limit, start = (_number(query, name) for name in _PAGING)
        page = slice(start, start + limit if limit else None)
        kind, site = kinds.parse(word), _site(read)
        if tenant:
            rows = blockers.explain(read, site, tenant, kind, name_or_id)
            total, rows = len(rows), rows[page]
        else:
            stored = functools.partial(findings.stored, read)
            found = kinds.explain(read, site, kind, name_or_id, stored)
            total = len(found.items)
            rows = [item.public() for item in found.items[page]]
    body: dict[str, Any] = {'consistency_blockers': rows}
    if limit and page.stop < total:
        following = parse.urlencode({**query, 'marker': page.stop})
        link = {'rel': 'next', 'href': f'{pecan.request.path_url}?{following}'}
        body['consistency_blockers_links'] = [link]
    return body


def _number(query: dict[str, str], name: str) -> int:
    word = query.get(name, '0')
    if not re.fullmatch('[0-9]{1,9}', word):
        raise exceptions.UsageError(f'{name} must be a whole number.')
    return int(word)


@db_api.retry_if_session_inactive()
def get_diagnosis(context: Any, query: dict[str, Any]) -> dict[str, Any]:
    read = functools.partial(_reader, context)
    rules = (policies.GET_DIAGNOSIS, policies.GET_OWN_DIAGNOSIS)
    with _question(context, *rules) as tenant:
        question = journey.Question(
            *_parse(query, _PACKET), *map(query.get, _PACKET)
        )
        stored = Stored(read, *_site(read))
        if tenant:
            own = TenantResources(read, cfg.CONF, tenant)
            resolve = functools.partial(subject.resolve, read, tenant)
            _, paths = journey.find(own, question, resolve)
            judge = functools.partial(diagnosis.diagnose, tenant, stored)
            return walk.public(walk.along(paths, judge), paths, None)
        whole = Resources(read, cfg.CONF)
        resolve = functools.partial(stored.ask, _resolve)
        _, paths = journey.find(whole, question, resolve)
        found = walk.along(paths, lambda path: walk.walk(path, whole, stored))
        return walk.public(found, paths, stored)


def _resolve(db: sql.Connection, kind: str, word: str) -> str:
    if kind == 'port':
        return lookup.only(kind, word, lookup.owners(db, kind, word))
    with contextlib.suppress(exceptions.UsageError):
        return text.parse_uuid(word, kind)
    return lookup.floating_ip(db, text.parse_address(word))


def _site(read: findings.Read) -> answer.Context:
    with read() as db:
        return answer.Context(cfg.CONF, _command_line, schema.is_present(db))


@contextlib.contextmanager
def _question(
    context: Any, rule: str, own_rule: str
) -> Iterator[viewer.Viewer | None]:
    """Yield the tenant who asks, or None if they may see every project."""
    if not context.project_id or policy.check(context, rule, {}):
        with _request(context, rule):
            yield None
    else:
        own = dict.fromkeys(('project_id', 'tenant_id'), context.project_id)
        with _request(context, own_rule, own):
            yield viewer.Viewer(context)


def _parse(
    query: dict[str, Any], optional: Sequence[str] = ()
) -> tuple[str, str]:
    # A repeated parameter arrives as a list.
    if set(query).difference(optional) != set(_PARAMETERS) or not all(
        isinstance(value, str) for value in query.values()
    ):
        others = f' but {", ".join(optional)}' if optional else ''
        raise exceptions.UsageError(
            f'Give {" and ".join(_PARAMETERS)}, once each, and nothing '
            f'else{others}.'
        )
    return query['resource_type'], query['resource_id']


@contextlib.contextmanager
def _reader(context: Any) -> Iterator[sql.Connection]:
    with db_api.CONTEXT_READER.using(context):
        yield context.session.connection()


def _command_line(*arguments: str) -> str:
    return shlex.join(['neutron-consistency', *arguments])
