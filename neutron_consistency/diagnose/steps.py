"""A diagnosis is a list of steps, and each step is a list of notes."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from neutron_consistency.common import shell
from neutron_consistency.common import text

# These states are public words.
OK, UNKNOWN, BROKEN = 'ok', 'unknown', 'broken'
_BEST_FIRST = (OK, UNKNOWN, BROKEN)

KEYS = ('step', 'state', 'resource_id', 'detail', 'command')


class Ref(NamedTuple):
    kind: str
    id: str


class Note(NamedTuple):
    """A note is one fact about a step. Only people read its text."""

    state: str
    text: str
    # This command cures the fault. A str is a line of our own command.
    fix: shell.Command | str | None = None
    # This command is shown after the text, even if it is not a fix.
    suggestion: shell.Command | str | None = None
    # The text quotes these command lines.
    quoted: Sequence[str] = ()
    # The state holds only if the backend follows the security group rules.
    rests_on_rules: bool = False
    # The verdict repeats this, even though the packet passes.
    warning: str | None = None

    @property
    def detail(self) -> str:
        advice = f'Repair it with: {self.suggestion}'
        return text.sentences(self.text, advice if self.suggestion else None)


class Step(NamedTuple):
    name: str
    resource: Ref | None
    notes: list[Note]

    @property
    def state(self) -> str:
        return max((note.state for note in self.notes), key=severity)

    @property
    def detail(self) -> str:
        """Return the text of all notes, with the worst first."""
        notes = sorted(self.notes, key=lambda note: -severity(note.state))
        return text.printable(text.sentences(*(n.detail for n in notes)))

    @property
    def quoted(self) -> list[str]:
        """Return the command lines that the detail quotes."""
        return [
            text.printable(command)
            for note in self.notes
            for command in (*note.quoted, note.suggestion)
            if command
        ]

    @property
    def cause(self) -> Note:
        """Return the worst note, and prefer one that has a fix."""
        worst = [note for note in self.notes if note.state == self.state]
        return next((note for note in worst if note.fix), worst[0])

    @property
    def command(self) -> str | None:
        fix = self.cause.fix
        return text.printable(fix) if fix else None

    def public(self) -> dict[str, str | None]:
        id = self.resource.id if self.resource else None
        values = self.name, self.state, id, self.detail, self.command
        return dict(zip(KEYS, values))


def verdict(steps: Sequence[Step]) -> dict[str, Any]:
    """Return the conclusion of a diagnosis, under its public keys."""
    detail, command = 'No step is broken.', None
    if broken := next((s for s in steps if s.state == BROKEN), None):
        detail = f'The first broken step is {broken.name}. {broken.cause.text}'
        command = broken.command
    elif unknown := [step.name for step in steps if step.state == UNKNOWN]:
        detail += f' Unknown: {", ".join(unknown)}.'
    warnings = (note.warning for step in steps for note in step.notes)
    detail = text.sentences(detail, *dict.fromkeys(warnings))
    return {'detail': text.printable(detail), 'command': command}


def severity(state: str) -> int:
    return _BEST_FIRST.index(state)
