"""A saved plan is a file of readable JSON, with a version."""

from __future__ import annotations

import datetime
import json
from typing import Any

from neutron_consistency.checks.engine import registry
from neutron_consistency.cmd import files
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.reconciler import saved_plans

FORMAT = 'neutron-consistency-plan'
VERSION = 1
MAX_BYTES = 64 * 2**20

_TIME = '%Y-%m-%dT%H:%M:%S.%fZ'
_MAY_BE_NULL = ('resource_type', 'resource_id')


def write(path: str, plan: saved_plans.Plan) -> None:
    document = {
        'format': FORMAT,
        'version': VERSION,
        'created_at': plan.created_at.strftime(_TIME),
        'cloud': plan.cloud._asdict(),
        'repairs': [item._asdict() for item in plan.items.values()],
    }
    content = json.dumps(document, indent=2, ensure_ascii=False) + '\n'
    if len(content.encode()) > MAX_BYTES:
        raise exceptions.UsageError(
            f'The plan would be larger than {MAX_BYTES // 2**20} MiB. Narrow '
            'it with filters.'
        )
    files.replace(path, content)


def read(path: str) -> saved_plans.Plan:
    try:
        with open(path, 'rb') as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f'it is larger than {MAX_BYTES // 2**20} MiB')
        return _plan(json.loads(content))
    except OSError as error:
        why = error.strerror
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        why = f'it is cut short, or is not JSON ({error})'
    except (ValueError, exceptions.UsageError) as error:
        why = str(error).rstrip('.')
    raise exceptions.UsageError(f'Cannot use the plan {path}: {why}.')


def _plan(document: object) -> saved_plans.Plan:
    if not isinstance(document, dict) or document.get('format') != FORMAT:
        raise ValueError('it was not written by --save-plan')
    version = _get(document, 'version', int)
    if version != VERSION:
        raise ValueError(
            f'it has version {version}, and this neutron-consistency reads '
            f'only {VERSION}. A newer one may have written it'
        )
    cloud = _get(document, 'cloud', dict)
    landmarks = _get(cloud, 'landmarks', list)
    if len(landmarks) > saved_plans.MOST_LANDMARKS or not all(
        isinstance(each, str) and each.isascii() and each.isprintable()
        for each in landmarks
    ):
        raise ValueError('its "landmarks" are not ids')
    items: dict[str, saved_plans.Item] = {}
    for item in map(_item, _get(document, 'repairs', list)):
        if items.setdefault(item.id, item) is not item:
            raise ValueError(f'it has finding {item.id} twice')
    try:
        moment = _get(document, 'created_at', str)
        created_at = datetime.datetime.strptime(moment, _TIME)
    except ValueError:
        raise ValueError('its "created_at" is not a time') from None
    where = saved_plans.Identity(_get(cloud, 'database', str), landmarks)
    return saved_plans.Plan(created_at, where, items)


def _item(entry: object) -> saved_plans.Item:
    if not isinstance(entry, dict):
        raise ValueError('one of its "repairs" is not an object')
    item = saved_plans.Item._make(
        None
        if key in _MAY_BE_NULL and entry.get(key) is None
        else text.printable(_get(entry, key, str))
        for key in saved_plans.Item._fields
    )
    if item.check not in registry.all_checks():
        raise ValueError(f'there is no check {item.check[:40]!r}')
    if item.action not in registry.verbs():
        raise ValueError(f'there is no action {item.action[:40]!r}')
    return item._replace(id=text.parse_finding_id(item.id))


def _get(document: dict[str, Any], key: str, kind: type) -> Any:
    if type(document.get(key)) is not kind:
        raise ValueError(f'a "{key}" is missing, or has the wrong type')
    return document[key]
