"""An action is one change: a check builds it, and a repair may run it.

Callers know only execute() and revert(). Each of the two kinds of action
knows how it goes into the journal, and neither runs without a re-check.
"""

from __future__ import annotations

import abc
import contextlib
import datetime
import time
from typing import (
    Callable,
    ClassVar,
    ContextManager,
    NamedTuple,
    Protocol,
    Union,
    final,
)

from oslo_config import cfg

from neutron_consistency.actions import port_gate
from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.clients import neutron
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import segment_ids
from neutron_consistency.db.own import journal

Changes = journal.Changes

UNCERTAIN = (
    'Neutron did not confirm the request. The change is there, but someone '
    'else may have made it.'
)
# Our database node may learn of a change a moment after Neutron's.
_PAUSES_FOR_EFFECT = (0.2, 0.8, 2)

BY_NAME: dict[str, type[Action]] = {}


class Address(NamedTuple):
    network_id: str
    ip_address: str
    # This port is deleted together with the address.
    port_id: str | None = None

    def __str__(self) -> str:
        return self.ip_address


Claim = Union[Address, segment_ids.SegmentId]


class Repair(Protocol):
    """Through this, an action asks the reconciler to recheck and journal."""

    def recheck(self) -> None:
        """Run the check again.

        :raises Changed: unless it finds the same.
        """

    def commit(self, work: Callable[[sql.Connection], Changes]) -> None:
        """Do the work and journal it, in one transaction."""

    def write_ahead(self, changes: Changes) -> bool:
        """Journal the attempt as pending.

        Return whether an earlier one like it is still without an answer.
        """

    def finish(self, note: str | None) -> None:
        """Journal that what was written ahead has happened."""


class Undo(Protocol):
    """Through this, an undo writes its entries to the journal."""

    repaired_at: datetime.datetime

    def write_ahead(self) -> None:
        """Journal the undo before a change that may go unanswered."""

    def commit(self, work: Callable[[sql.Connection], str]) -> str:
        """Do the work and journal the undo. Return the work's report."""


class Action(abc.ABC):
    # The journal stores the name, and what the action changed. Neither may
    # change its form, or old entries could not be undone.
    name: ClassVar[str]
    # The verb begins the advice, as in "Release it with".
    verb: ClassVar[str]
    # If this is true, a pending entry is done once its check no longer finds
    # the fault.
    is_proven_by_its_check: ClassVar[bool] = False
    # Only the grace period tells its fault from a request that still runs.
    needs_grace_period: ClassVar[bool] = True

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        if 'name' not in vars(cls):
            return
        # Longer ones would not fit their columns.
        if len(cls.name) > 32 or len(cls.verb) > 16:
            raise TypeError(f'the name or verb of {cls.name} is too long')
        if BY_NAME.setdefault(cls.name, cls) is not cls:
            raise TypeError(f'another action is called {cls.name}')

    @property
    def changed_port(self) -> str | None:
        """Return the id of the port that the action would take from a user.

        Its finding then has to pass the port gate.
        """
        return None

    def caveat(self, facts: port_gate.Facts) -> str | None:
        """Return what an undo could not bring back to that port."""
        return None

    def frees(self, db: sql.Connection) -> list[Claim]:
        """Return the addresses and VLANs that could get a new owner.

        The action waits while OVN uses one of them.
        """
        return []

    def require_means(self, cloud: cloud_module.Cloud, ask: bool) -> None:  # noqa: B027
        """Raise the error that is known before any repair is tried.

        :param ask: If this is true, try the credentials too.
        """

    @classmethod
    @abc.abstractmethod
    def revert(
        cls, cloud: cloud_module.Cloud, changes: Changes, undo: Undo
    ) -> str:
        """Return what was done.

        :raises Refused: if that would harm something alive.
        """

    @classmethod
    def took_effect(cls, db: sql.Connection, changes: Changes) -> bool:
        """Return whether the database shows a change that was journalled."""
        return False

    @classmethod
    def successor(cls, db: sql.Connection, changes: Changes) -> str | None:
        """Return the new id of a resource that an undo has created again."""
        return None


class SingleAction(Action):
    """It runs by itself. Only the actions of OVN run in batches."""

    __slots__ = ()

    @abc.abstractmethod
    def execute(self, cloud: cloud_module.Cloud, repair: Repair) -> None:
        """Make the repair, and journal it.

        :raises Changed: if the fault is no longer as it was found.
        """


class SqlAction(SingleAction):
    """Runs in one transaction with its journal entry."""

    # If this is true, apply() tests all that the check did, so the check need
    # not run again.
    tests_everything: ClassVar[bool] = False

    __slots__ = ()

    @abc.abstractmethod
    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> Changes:
        """Test and act in the same statement; return what changed.

        :raises Changed: if the fault is no longer as it was found.
        """

    @classmethod
    @abc.abstractmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: Changes
    ) -> str:
        """Take the change back in this transaction, and say what was done."""

    @final
    def execute(self, cloud: cloud_module.Cloud, repair: Repair) -> None:
        if not self.tests_everything:
            repair.recheck()
        repair.commit(lambda db: self.apply(db, cloud.conf))

    @final
    @classmethod
    def revert(
        cls, cloud: cloud_module.Cloud, changes: Changes, undo: Undo
    ) -> str:
        return undo.commit(lambda db: cls.undo(db, cloud.conf, changes))


class RestAction(SingleAction):
    """It is journalled first, since a request cannot share a transaction."""

    __slots__ = ()

    @abc.abstractmethod
    def describe(self, cloud: cloud_module.Cloud) -> Changes:
        """Return what is about to change."""

    @abc.abstractmethod
    def send(self, api: neutron.Neutron, changes: Changes) -> str | None:
        """Make the change, and return a note if part of it failed.

        Sending it twice must do no more.
        """

    @classmethod
    @abc.abstractmethod
    def took_effect(cls, db: sql.Connection, changes: Changes) -> bool: ...

    @classmethod
    @abc.abstractmethod
    def undo(cls, api: neutron.Neutron, changes: Changes) -> str:
        """Take the change back through the API, and say what was done."""

    @classmethod
    def around_undo(
        cls, cloud: cloud_module.Cloud, changes: Changes
    ) -> ContextManager[None]:
        """Return a context that changes what Neutron leaves in a backend."""
        return contextlib.nullcontext()

    @classmethod
    def undo_in_sql(cls, db: sql.Connection, changes: Changes) -> str | None:
        """Undo what no request can undo. Return a note if that failed."""
        return None

    def require_means(self, cloud: cloud_module.Cloud, ask: bool) -> None:
        api = cloud.authority('neutron')
        api.require_configuration()
        if ask:
            api.prove_privilege()

    @final
    def execute(self, cloud: cloud_module.Cloud, repair: Repair) -> None:
        api = cloud.authority('neutron')
        repair.recheck()
        try:
            changes = self.describe(cloud)
        except exceptions.Refused:
            # A 404 is a weak token's, unless the resource has just gone.
            repair.recheck()
            raise
        sent_before = repair.write_ahead(changes)
        try:
            note = self.send(api, changes)
        except exceptions.ConsistencyError as error:
            may_be_ours = isinstance(error, exceptions.Unknown)
            if not self._shows(cloud, changes, patiently=may_be_ours):
                raise
            if not (may_be_ours or sent_before):
                # If we journalled it as ours, an undo would reverse their
                # work.
                raise exceptions.Gone('Someone else was quicker.') from error
            repair.finish(UNCERTAIN)
            return
        if not self._shows(cloud, changes, patiently=True):
            raise exceptions.Unknown(
                'The request was accepted, but the database does not show '
                f'its effect: is the endpoint of [{api.group}] right?'
            )
        repair.finish(note)

    def _shows(
        self, cloud: cloud_module.Cloud, changes: Changes, patiently: bool
    ) -> bool:
        for pause in (0, *(_PAUSES_FOR_EFFECT if patiently else ())):
            time.sleep(pause)
            if cloud.db.ask(self.took_effect, changes):
                return True
        return False

    @final
    @classmethod
    def revert(
        cls, cloud: cloud_module.Cloud, changes: Changes, undo: Undo
    ) -> str:
        api = cloud.authority('neutron')
        api.require_configuration()
        undo.write_ahead()
        with cls.around_undo(cloud, changes):
            done = cls.undo(api, changes)
        return undo.commit(
            lambda db: text.sentences(done, cls.undo_in_sql(db, changes))
        )
