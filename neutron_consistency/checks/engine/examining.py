"""This module runs one check, and sends each finding through the port gate."""

from __future__ import annotations

from neutron_consistency.actions import port_gate
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine.finding import Scope
from neutron_consistency.checks.engine.finding import derive_id
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.db import paging
from neutron_consistency.db.own.finding import Finding

Sign = port_gate.Sign

_ONLY_A_LABEL = (
    'Only its device_owner and device_id say what it is, and a member can '
    'write those.'
)


def examine(check: base.Check, scan: base.Scan, found: list[Finding]) -> None:
    """Add the check's findings; if it raises, those that came before."""
    for name in check.asks:
        scan.require(name)
    unjudged: list[Finding] = []
    try:
        unjudged.extend(filter(scan.scope.covers, check.find(scan)))
    finally:
        for batch in paging.batches(unjudged):
            found.extend(_judged(check, scan, batch))


def recheck(check: base.Check, cloud: Cloud, found: Finding) -> Finding:
    """Return the finding as it is now. Raise Changed unless it is the same."""
    return same(found, find_again(check, cloud, found))


def same(found: Finding, again: Finding | None) -> Finding:
    """Return the later sighting. Raise Changed unless it shows the same."""
    if not again:
        raise exceptions.Gone('It is no longer found.')
    if again.version != found.version:
        raise exceptions.Changed(
            f'The {found.resource_type} or its evidence has changed.'
        )
    return again


def find_again(
    check: base.Check, cloud: Cloud, earlier: Finding
) -> Finding | None:
    scope = Scope(
        network_id=earlier.network_id,
        port_id=earlier.port_id,
        resource_id=earlier.resource_id,
    )
    found: list[Finding] = []
    scan = base.Scan(cloud, scope, is_recheck=True)
    examine(check, scan, found)
    if earlier.id in scan.undecided:
        raise exceptions.NotYet(scan.warning)
    return next((f for f in found if f.id == earlier.id), None)


def _changed_port(finding: Finding) -> str | None:
    return next(filter(None, (a.changed_port for a in finding.actions)), None)


def _judged(
    check: base.Check, scan: base.Scan, batch: list[Finding]
) -> list[Finding]:
    port_ids = set(filter(None, map(_changed_port, batch)))
    if not port_ids:
        return batch
    with scan.db.read() as db:
        facts = port_gate.facts(db, port_ids)
    judged = []
    for finding in batch:
        port_id = _changed_port(finding)
        if not port_id:
            judged.append(finding)
        elif port_id in facts:  # Otherwise the port has just gone.
            judged.append(_gated(check, scan, finding, facts[port_id]))
    return judged


def _gated(
    check: base.Check,
    scan: base.Scan,
    finding: Finding,
    facts: port_gate.Facts,
) -> Finding:
    trouble = None
    if Sign.SERVER not in check.explains:
        try:
            if _nova_knows(scan, facts.device_id):
                facts = facts._replace(signs=facts.signs | {Sign.SERVER})
        except exceptions.Unknown as error:
            facts = facts._replace(signs=facts.signs | {Sign.UNANSWERED})
            trouble = str(error)
    is_safe = finding.repair_class == constants.SAFE
    lacks_evidence = is_safe and not (facts.fits_its_label or finding.vouched)
    if not facts.passes(check.explains, finding.vouched):
        finding = finding._replace(repair_class=constants.APPROVAL)

    if alive := [s for s in Sign if s in facts.signs - check.explains]:
        # A new sign ends an approval, though the port itself is unchanged.
        signs_id = derive_id(*(sign.name for sign in alive))
        finding = finding._replace(revision=f'{finding.revision}+{signs_id}')
        finding = finding.doubted([sign.value for sign in alive])
    detail = text.sentences(
        finding.detail,
        trouble,
        _ONLY_A_LABEL if lacks_evidence else None,
        *(action.caveat(facts) for action in finding.actions),
    )
    return finding._replace(detail=detail)


def _nova_knows(scan: base.Scan, device_id: str) -> bool:
    nova = scan.authority('nova')
    if not (text.is_uuid(device_id) and nova.is_configured):
        return False
    scan.prove('nova')
    return scan.once(
        ('server', device_id), lambda: nova.server(device_id) is not None
    )
