"""Both command lines print a finding in this way.

A finding is a mapping here, because the openstack client has only its JSON.
"""

from __future__ import annotations

from typing import Any, Iterable, Iterator, Mapping

from neutron_consistency.common import kinds
from neutron_consistency.common import resources
from neutron_consistency.common import terminal

Fields = Mapping[str, Any]

# A finding's detail says all that there is to say about these kinds.
_NAMELESS = (
    kinds.HOST,
    kinds.SEGMENTATION_ID,
    kinds.TABLE,
    'check',
    'chassis',
)


def keys(findings: Iterable[Fields]) -> Iterator[resources.Key]:
    """Yield the resources that a directory must load for these findings."""
    for finding in findings:
        yield from _resource_ids(finding).items()
        yield kinds.PROJECT, finding.get('project_id')


def heading(finding: Fields) -> str:
    return '{id}  {check}  {state}  repair: {repair}'.format_map(finding)


def body(
    finding: Fields,
    directory: resources.Directory,
    note: str | None = None,
    more: Mapping[str, object] = {},
) -> list[terminal.Line]:
    """Return the detail, the note, and a line for each resource.

    :param more: This has the labels and values of further lines.
    """
    detail = terminal.split_at(
        finding['detail'], finding.get('commands') or ()
    )
    labelled = terminal.facts({**facts(finding, directory), **more})
    return [*detail, *filter(None, [note]), *labelled]


def _resource_ids(finding: Fields) -> dict[str, str]:
    """Return the finding's own resource first, and then where it is."""
    ids: dict[str, str] = {}
    kind, id = finding.get('resource_type'), finding.get('resource_id')
    if kind and id and kind not in _NAMELESS:
        ids[kinds.of_finding(kind)] = id
    for kind in (kinds.PORT, kinds.SUBNET, kinds.NETWORK):
        if id := finding.get(f'{kind}_id'):
            ids.setdefault(kind, id)
    return ids


def facts(finding: Fields, directory: resources.Directory) -> dict[str, Any]:
    """Return the resources of the finding, by the label of each."""
    found = {k: directory.get(k, i) for k, i in _resource_ids(finding).items()}
    port = found.get(kinds.PORT)
    if port and not port.address:
        # The finding still knows the address of a port that is gone.
        found[kinds.PORT] = port._replace(address=finding.get('ip_address'))
    owner = finding.get('project_id') or (port and port.project_id)
    if owner:
        found.setdefault(kinds.PROJECT, directory.get(kinds.PROJECT, owner))
    return {_label(kind): resource for kind, resource in found.items()}


def _label(kind: str) -> str:
    noun = kinds.noun(kind)
    return noun[0].upper() + noun[1:]
