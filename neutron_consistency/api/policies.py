"""Policy defaults. Neutron loads them even when the plugin is off."""

from __future__ import annotations

from oslo_policy import policy

GET_FINDING = 'get_consistency_finding'
UPDATE_FINDING = 'update_consistency_finding'
GET_STATUS = 'get_consistency_status'
GET_BLOCKERS = 'get_consistency_blockers'

_RULES = (
    (
        GET_FINDING,
        'List and show consistency findings',
        [
            ('GET', '/consistency-findings'),
            ('GET', '/consistency-findings/{id}'),
        ],
    ),
    (
        UPDATE_FINDING,
        'Approve or dismiss a consistency finding',
        [('PUT', '/consistency-findings/{id}')],
    ),
    (
        GET_STATUS,
        'Show the consistency status',
        [('GET', '/consistency-status')],
    ),
    (
        GET_BLOCKERS,
        'List what blocks the delete of a resource, in every project',
        [('GET', '/consistency-blockers')],
    ),
)


def list_rules() -> list[policy.DocumentedRuleDefault]:
    return [
        policy.DocumentedRuleDefault(
            name,
            'rule:admin_only',
            description,
            [{'method': method, 'path': path} for method, path in operations],
        )
        for name, description, operations in _RULES
    ]
