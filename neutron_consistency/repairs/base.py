"""A repair is an object: a check builds it, the reconciler may run it."""

from __future__ import annotations

import abc
from typing import Any, ClassVar

from oslo_config import cfg

from neutron_consistency.clients import neutron
from neutron_consistency.compat import sql


class Action(abc.ABC):
    # Stored in the journal with what the repair changed. Neither may change
    # its form: old entries must stay undoable.
    name: ClassVar[str]
    # As in "Release it with: ...".
    verb: ClassVar[str]

    __slots__ = ()


class SqlAction(Action):
    """Runs in one transaction with its journal entry."""

    __slots__ = ()

    @abc.abstractmethod
    def apply(
        self, db: sql.Connection, conf: cfg.ConfigOpts
    ) -> dict[str, Any]:
        """Test and act in the same statement; return what changed.

        :raises Changed: if the fault is no longer as it was found.
        """

    @classmethod
    @abc.abstractmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: Any
    ) -> str:
        """Return what was done.

        :raises Refused: if that would harm something alive.
        """


class RestAction(Action):
    """Is journalled first, since a request cannot share a transaction."""

    __slots__ = ()

    @abc.abstractmethod
    def describe(self, api: neutron.Neutron) -> dict[str, Any]:
        """Return what is about to change."""

    @abc.abstractmethod
    def send(self, api: neutron.Neutron, changes: Any) -> None:
        """Make the change. Sending it twice must do no more."""

    @classmethod
    @abc.abstractmethod
    def took_effect(cls, db: sql.Connection, changes: Any) -> bool:
        """Settles a request whose answer never came."""

    @classmethod
    @abc.abstractmethod
    def undo(cls, api: neutron.Neutron, changes: Any) -> str:
        """As SqlAction.undo()."""
