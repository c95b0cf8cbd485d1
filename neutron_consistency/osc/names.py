"""A filter's name or id. One that fits nothing must not look like health."""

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
    """Return the id. That of a deleted resource may still have findings.

    :param connection: openstacksdk's.
    :param project_id: whose resource is meant, if it has one of that name.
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
    except Exception as error:  # several have the name, or we may not ask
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
