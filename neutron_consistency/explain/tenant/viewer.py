"""Who asks. The API implements this; here Neutron must not be imported."""

from __future__ import annotations

from typing import Any, Iterable, Mapping, Protocol


class Viewer(Protocol):
    project_id: str

    def load(self, resources: Iterable[tuple[str, str]]) -> None: ...

    def sees(self, kind: str, id: str) -> bool: ...

    def owns(self, kind: str, id: str) -> bool: ...

    def field(self, kind: str, id: str, name: str) -> Any: ...

    def may(
        self,
        action: str,
        kind: str,
        id: str,
        changes: Mapping[str, Any] | None = None,
        earlier: Mapping[str, Any] | None = None,
    ) -> bool: ...
