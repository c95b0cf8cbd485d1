"""These are our errors. Each message is one line, written for an operator."""

from __future__ import annotations

from neutron_consistency.common import skipping


class ConsistencyError(Exception):
    """Something could not be done. The message names the cause.

    :param command: This command to paste ends the message.
    """

    def __init__(self, message: object = '', command: str = '') -> None:
        super().__init__(f'{message} {command}' if command else message)
        self.command = command


class CannotGuard(ConsistencyError):
    """This Neutron lacks something that a guard relies on."""

    def __init__(
        self, cause: str, reason: skipping.Reason, seam: str | None = None
    ) -> None:
        super().__init__(cause)
        self.reason, self.seam = reason, seam


class UsageError(ConsistencyError):
    """The operator asked for something that makes no sense."""


class NotFound(UsageError):
    """Neutron does not have the resource that was asked about."""


class NoSuchFinding(UsageError):
    def __init__(self, finding_id: str, where: str = '') -> None:
        super().__init__(f'There is no finding {finding_id}{where}.')


MIGRATE = 'neutron-db-manage --subproject neutron-consistency upgrade heads'


class SchemaMissing(ConsistencyError):
    def __init__(self) -> None:
        super().__init__(
            'The tables of neutron-consistency are missing. Create them with:',
            MIGRATE,
        )


class SchemaOutdated(ConsistencyError):
    def __init__(self, feature: str) -> None:
        super().__init__(
            f'{feature} needs newer tables of neutron-consistency. '
            'Upgrade them with:',
            MIGRATE,
        )


class NotApplicable(ConsistencyError):
    """A check does not apply to this deployment, which is no error."""


class NotConfigured(NotApplicable):
    """A check may well apply, but lacks an option, such as credentials."""


class Unknown(ConsistencyError):
    """A look-up failed. What is unknown is never treated as gone."""


class MissingRole(NotConfigured, Unknown):
    """A service refuses to answer our user, who lacks a role.

    A check that needs the answer is skipped. To all other code, the answer is
    unknown.
    """


class NoAnswer(Unknown):
    """A request got no answer, so it may yet take effect."""


class DatabaseError(Unknown):
    """The database could not be reached, or rejected a statement."""


class Changed(ConsistencyError):
    """The resource is no longer as it was found, and was left alone."""


class Gone(Changed):
    """The fault is no longer there."""


class NotYet(ConsistencyError):
    """Something else must happen first. Nothing was changed."""


class Pending(ConsistencyError):
    """The change was asked for, and does not show yet."""


class Refused(ConsistencyError):
    """The change was certainly not made."""
