"""This module turns a filter's name or id into an id.

A filter that selects nothing must not look like a clean cloud.
"""

from __future__ import annotations

import contextlib
from typing import Any, Callable

from neutron_consistency.common import exceptions
from neutron_consistency.common import text


def resolve(
    connection: Any,
    kind: str,
    word: str,
    tell: Callable[[str], None],
    project_id: str | None = None,
) -> str:
    """Return the id. A deleted resource is allowed: it may have findings.

    :param connection: This is a connection of openstacksdk.
    :param project_id: This project's resource of that name is preferred.
    """
    word, id = word.strip(), _as_id(kind, word)
    if not word:
        raise exceptions.UsageError(f'--{kind} needs a name or an ID.')
    try:
        service = (
            connection.identity if kind == 'project' else connection.network
        )
        find = getattr(service, f'find_{kind}')
        own = project_id and not id and find(word, True, project_id=project_id)
        found = own or find(id or word, ignore_missing=True)
    except Exception as error:  # Several have the name, or we may not ask.
        if id:
            return id
        raise exceptions.UsageError(
            f'Cannot tell which {kind} {word!r} is: {error} Give its ID.'
        ) from error
    if found:
        return found.id
    if not id:
        raise exceptions.UsageError(f'No {kind} has the name or ID {word!r}.')
    tell(f'Note: there is no {kind} {id}.')
    return id


def _as_id(kind: str, word: str) -> str | None:
    if kind == 'project':
        return text.parse_project(word) if text.is_project_id(word) else None
    with contextlib.suppress(exceptions.UsageError):
        return text.parse_uuid(word, kind)
    return None
