"""A check of another package may import only this. See docs/extending.md.

These names keep working in every later release; nothing else here does.
"""

from neutron_consistency.actions.base import Changes
from neutron_consistency.actions.base import RestAction
from neutron_consistency.actions.base import SqlAction
from neutron_consistency.actions.ports import DeletePort
from neutron_consistency.actions.ports import UnbindPort
from neutron_consistency.checks.engine.base import Check
from neutron_consistency.checks.engine.base import PortCheck
from neutron_consistency.checks.engine.base import Scan
from neutron_consistency.common.constants import APPROVAL
from neutron_consistency.common.constants import SAFE
from neutron_consistency.common.exceptions import Changed
from neutron_consistency.common.exceptions import Gone
from neutron_consistency.common.exceptions import NotApplicable
from neutron_consistency.common.exceptions import Refused
from neutron_consistency.common.exceptions import Unknown
from neutron_consistency.compat.sql import exists
from neutron_consistency.compat.sql import select
from neutron_consistency.db.own.finding import Finding

__all__ = [
    'APPROVAL',
    'SAFE',
    'Changed',
    'Changes',
    'Check',
    'DeletePort',
    'Finding',
    'Gone',
    'NotApplicable',
    'PortCheck',
    'Refused',
    'RestAction',
    'Scan',
    'SqlAction',
    'UnbindPort',
    'Unknown',
    'exists',
    'select',
]
