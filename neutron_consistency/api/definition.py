"""This defines the findings' extension, in neutron-lib's form."""

from __future__ import annotations

from typing import Any

from neutron_consistency.common import constants

ALIAS = 'consistency'
NAME = 'Consistency findings'
DESCRIPTION = 'Lets an admin see, approve and dismiss consistency findings.'
UPDATED_TIMESTAMP = '2026-12-25T00:00:00-00:00'
IS_SHIM_EXTENSION = False
IS_STANDARD_ATTR_EXTENSION = False

FINDING = 'consistency_finding'
FINDINGS = 'consistency_findings'
STATUS = 'consistency_status'

_SHOWN = {'allow_post': False, 'allow_put': False, 'is_visible': True}
_INDEXED = {**_SHOWN, 'is_filter': True, 'is_sort_key': True}
_TIME = {**_SHOWN, 'is_sort_key': True}

RESOURCE_ATTRIBUTE_MAP = {
    FINDINGS: {
        'id': {**_INDEXED, 'primary_key': True},
        'check': dict(_INDEXED),
        'repair': dict(_INDEXED),
        **{key: dict(_INDEXED) for key in constants.PLACE},
        **{key: dict(_INDEXED) for key in constants.RESOURCE},
        'detail': dict(_SHOWN),
        'braked': dict(_SHOWN),
        'dismissed_until': dict(_SHOWN),
        'commands': dict(_SHOWN),
        'actions': dict(_SHOWN),
        'first_seen_at': dict(_TIME),
        'last_seen_at': dict(_TIME),
        'decided_at': dict(_SHOWN),
        'decided_by': dict(_SHOWN),
        'state': {
            **_INDEXED,
            'allow_put': True,
            'validate': {
                'type:values': [constants.APPROVED, constants.DISMISSED]
            },
        },
        'reason': {
            **_SHOWN,
            'allow_put': True,
            'validate': {'type:string': None},
        },
        'action': {
            **_SHOWN,
            'allow_put': True,
            'validate': {'type:string_or_none': 16},
        },
    }
}
SUB_RESOURCE_ATTRIBUTE_MAP: dict[str, Any] = {}
ACTION_MAP: dict[str, Any] = {}
ACTION_STATUS: dict[str, Any] = {}
REQUIRED_EXTENSIONS: list[str] = []
OPTIONAL_EXTENSIONS: list[str] = []
