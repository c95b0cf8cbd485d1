"""This module derives a finding's id, and limits a scan to a scope."""

from __future__ import annotations

import hashlib
from typing import NamedTuple, Protocol

from neutron_consistency.common import text


def derive_id(*identity: object) -> str:
    """Return an id that is the same for the same fault, on any node."""
    digest = hashlib.sha256('\0'.join(map(str, identity)).encode())
    return digest.hexdigest()[: text.FINDING_ID_LENGTH]


class Placed(Protocol):
    """This is anything that lies in a project, network, subnet or port."""

    @property
    def project_id(self) -> str | None: ...
    @property
    def network_id(self) -> str | None: ...
    @property
    def subnet_id(self) -> str | None: ...
    @property
    def port_id(self) -> str | None: ...


class Scope(NamedTuple):
    project_id: str | None = None  # It is spelled by text.parse_project().
    network_id: str | None = None
    subnet_id: str | None = None
    port_id: str | None = None
    # This is only a hint, for a check that can read one resource more quickly.
    resource_id: str | None = None

    @property
    def is_everything(self) -> bool:
        return not any(self)

    def covers(self, item: Placed) -> bool:
        return (
            self.network_id in (None, item.network_id)
            and self.subnet_id in (None, item.subnet_id)
            and self.port_id in (None, item.port_id)
            and (
                not self.project_id
                or self.project_id == text.parse_project(item.project_id or '')
            )
        )
