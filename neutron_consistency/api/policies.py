"""Neutron loads these policy defaults even when the plugin is off."""

from __future__ import annotations

from oslo_policy import policy

GET_FINDING = 'get_consistency_finding'
UPDATE_FINDING = 'update_consistency_finding'
GET_STATUS = 'get_consistency_status'
GET_BLOCKERS = 'get_consistency_blockers'
GET_OWN_BLOCKERS = 'get_own_consistency_blockers'
GET_DIAGNOSIS = 'get_consistency_diagnosis'
GET_OWN_DIAGNOSIS = 'get_own_consistency_diagnosis'

_ADMIN = 'rule:admin_only'
_TENANT = 'role:member or role:reader'
_RULES = (
    (
        GET_FINDING,
        _ADMIN,
        'List and show consistency findings',
        [
            ('GET', '/consistency-findings'),
            ('GET', '/consistency-findings/{id}'),
        ],
    ),
    (
        UPDATE_FINDING,
        _ADMIN,
        'Approve or dismiss a consistency finding',
        [('PUT', '/consistency-findings/{id}')],
    ),
    (
        GET_STATUS,
        _ADMIN,
        'Show the consistency status',
        [('GET', '/consistency-status')],
    ),
    (
        GET_BLOCKERS,
        _ADMIN,
        'List what blocks the delete of a resource, in every project',
        [('GET', '/consistency-blockers')],
    ),
    (
        GET_OWN_BLOCKERS,
        _TENANT,
        "List what blocks the delete of a resource of the caller's project. "
        "Other projects' blockers are only counted",
        [('GET', '/consistency-blockers')],
    ),
    (
        GET_DIAGNOSIS,
        _ADMIN,
        'Show why a floating IP or a port does not answer, in every project',
        [('GET', '/consistency-diagnosis')],
    ),
    (
        GET_OWN_DIAGNOSIS,
        _TENANT,
        "Show why a floating IP or a port of the caller's project does not "
        'answer, without hosts, agents, segments or findings',
        [('GET', '/consistency-diagnosis')],
    ),
)


def list_rules() -> list[policy.DocumentedRuleDefault]:
    return [
        policy.DocumentedRuleDefault(
            name,
            default,
            description,
            [{'method': method, 'path': path} for method, path in operations],
        )
        for name, default, description, operations in _RULES
    ]
