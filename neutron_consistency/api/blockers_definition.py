"""This defines the blockers' extension, in neutron-lib's form."""

from __future__ import annotations

from typing import Any

from neutron_consistency.api import definition

ALIAS = 'consistency-blockers'
NAME = 'Consistency blockers'
DESCRIPTION = 'Shows what blocks the delete of a resource.'
UPDATED_TIMESTAMP = '2026-12-25T00:00:00-00:00'
IS_SHIM_EXTENSION = False
IS_STANDARD_ATTR_EXTENSION = False

RESOURCE_ATTRIBUTE_MAP: dict[str, Any] = {}
SUB_RESOURCE_ATTRIBUTE_MAP: dict[str, Any] = {}
ACTION_MAP: dict[str, Any] = {}
ACTION_STATUS: dict[str, Any] = {}
REQUIRED_EXTENSIONS = [definition.ALIAS]
OPTIONAL_EXTENSIONS: list[str] = []
