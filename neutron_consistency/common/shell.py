"""This module represents a command as data, and renders it for a shell."""

from __future__ import annotations

import dataclasses
import re
import shlex
from typing import Any, Iterable, Iterator, Mapping, NamedTuple, Union

_PLACEHOLDER = re.compile(r'{([\w-]+)}')
_OPTIONS = '[options]'


class Policy(NamedTuple):
    """Neutron's policy judges the request of an operation by these facts."""

    # This is None if another service judges the request.
    rule: str | None
    # The request sets these attributes.
    changes: Mapping[str, Any] = {}
    # The request goes to the resource of this kind, or else to the last one.
    target: str | None = None
    # The command's other arguments reveal this attribute of that resource.
    reveals: str | None = None


class Operation:
    """An operation is a command line whose arguments are still missing.

    In the template, a placeholder in lower case is a kind of resource. It
    stands for the id of a resource that the operation changes. A placeholder
    in upper case stands for any other value. Only an operation that has a
    policy can be given to a tenant.
    """

    def __init__(
        self,
        template: str,
        policy: Policy | None = None,
        program: str = 'openstack',
        creates: bool = False,
    ) -> None:
        self.words = template.split()
        self.placeholders: list[str] = _PLACEHOLDER.findall(template)
        self.policy, self.program, self.creates = policy, program, creates

    def __call__(self, *values: Value, options: Iterable[str] = ()) -> Command:
        """Return the command that has these values for the placeholders."""
        if len(values) != len(self.placeholders):
            raise TypeError(f'{self.words} takes {self.placeholders}.')
        return Command((Call(self, values, tuple(options)),))


class Variable(NamedTuple):
    """A shell variable holds what an earlier call has printed."""

    name: str


class Call(NamedTuple):
    """A call runs one program once."""

    operation: Operation
    values: tuple[Value, ...]
    options: tuple[str, ...]
    # This variable receives what the call prints.
    variable: Variable | None = None

    @property
    def resources(self) -> dict[str, str]:
        """Return the ids of the resources that the call changes, by kind."""
        return {
            name: value
            for name, value in zip(self.operation.placeholders, self.values)
            if name.islower() and isinstance(value, str)
        }


@dataclasses.dataclass(frozen=True)
class Command:
    """A command runs its calls until one fails. str() gives its shell line."""

    calls: tuple[Call, ...]
    # The calls create their new resources in this project.
    project_id: str | None = None

    def then(self, other: Command) -> Command:
        return Command(self.calls + other.calls, self.project_id)

    def saved_in(self, variable: Variable) -> Command:
        """Return a command that saves the last call's output in a variable."""
        last = self.calls[-1]._replace(variable=variable)
        return Command((*self.calls[:-1], last), self.project_id)

    def in_project(self, project_id: str | None) -> Command:
        """Return a command that creates its resources in this project.

        With None, they belong to the project of whoever runs the command.
        """
        return Command(self.calls, project_id)

    def all_calls(self) -> Iterator[Call]:
        """Yield the calls in the order they run, with the nested ones."""
        for call in self.calls:
            for value in call.values:
                if isinstance(value, Command):
                    yield from value.all_calls()
            yield call

    def __str__(self) -> str:
        return ' && '.join(_line(call, self.project_id) for call in self.calls)


# A Command as a value stands for what that command prints.
Value = Union[str, Variable, Command]


def _line(call: Call, project_id: str | None) -> str:
    operation, options = call.operation, call.options
    if project_id and operation.creates:
        options = (f'--project={project_id}', *options)
    values = iter(call.values)
    words = [operation.program]
    for word in operation.words:
        if word == _OPTIONS:
            words += map(shlex.quote, options)
        elif '{' in word:
            words.append(_PLACEHOLDER.sub(lambda _: _word(next(values)), word))
        else:
            words.append(word)
    line = ' '.join(words)
    return f'{call.variable.name}=$({line})' if call.variable else line


def _word(value: Value) -> str:
    if isinstance(value, Variable):
        return f'"${value.name}"'
    if isinstance(value, Command):
        # There are no quotes, so that an empty output gives no argument at all
        # and the outer call fails.
        return f'$({value})'
    return shlex.quote(value)
