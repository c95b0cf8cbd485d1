"""This module asks every question, and waits no longer than one deadline."""

from __future__ import annotations

from concurrent import futures
import contextlib
import functools
from typing import Callable, NamedTuple

from neutron_consistency.clients import cloud
from neutron_consistency.common import deadline
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.config import deployment
from neutron_consistency.doctor import answers
from neutron_consistency.doctor import ovn
from neutron_consistency.doctor import settings
from neutron_consistency.doctor import stored
from neutron_consistency.doctor.answers import Answer

_DATABASE = 'database'


class Line(NamedTuple):
    topic: str
    answer: str
    detail: str
    remedy: str | None
    # The remedy ends with this command to paste.
    command: str


class _Question(NamedTuple):
    topic: str
    ask: Callable[[answers.Installation], Answer]
    # Questions that wait for the same server are asked in turn.
    waits_for: str | None = None
    # If it raises, or gets no answer. Without one, it is only advice.
    remedy: str | None = settings.GIVE_FILES


def examine(installation: answers.Installation, seconds: float) -> list[Line]:
    questions = _questions(installation)
    found: dict[str, Answer] = {}

    def ask_all(server: str | None) -> None:
        for question in questions:
            if question.waits_for == server:
                found[question.topic] = answer = _ask(question, installation)
                if question.topic == _DATABASE and answer.word == answers.NO:
                    return

    ask_all(None)
    for name in cloud.AUTHORITIES:
        # This imports and registers options, which threads must not share.
        # The question about this will report the error.
        with contextlib.suppress(Exception):
            _ = installation.cloud.authority(name).is_configured
    servers = {each.waits_for for each in questions if each.waits_for}
    started = [deadline.start(functools.partial(ask_all, s)) for s in servers]
    futures.wait(started, seconds)

    in_time, lines, broken = dict(found), [], set()
    for topic, _, server, remedy in questions:
        answer = in_time.get(topic)
        if answer and answer.word == answers.ABSENT:
            continue
        # Octavia is found through Keystone, whose own line says enough.
        if not answer and server == 'octavia' and 'keystone' in broken:
            continue
        if not answer and server in broken:
            answer = Answer(answers.UNKNOWN, 'This needs the database.')
        elif not answer:
            word = answers.NO if remedy else answers.UNKNOWN
            answer = Answer(word, f'No answer in {seconds:g} s.', remedy)
        is_down = topic == _DATABASE and answer.word == answers.NO
        if is_down or topic not in in_time:
            broken.add(server)
        lines.append(line(topic, answer))
    return lines


def line(topic: str, answer: Answer) -> Line:
    detail = text.shareable(answer.detail)
    remedy = text.sentences(answer.remedy, answer.command) or None
    return Line(topic, answer.word, detail, remedy, answer.command)


def _questions(installation: answers.Installation) -> list[_Question]:
    in_database = functools.partial(
        _Question, waits_for=_DATABASE, remedy=stored.DATABASE_REMEDY
    )
    return [
        _Question('config', settings.config),
        _Question('plugin', settings.plugin),
        in_database(_DATABASE, stored.database),
        in_database('tables', stored.tables),
        in_database('plugin-config', stored.plugin_config),
        *(
            _Question(
                f'{name}-credentials',
                functools.partial(settings.credentials, name),
                name,
                settings.credentials_remedy(installation, name),
            )
            for name in cloud.AUTHORITIES
        ),
        *(
            _Question(f'ovn-{ask.__name__}', ask, ask.__name__, ovn.REMEDY)
            for ask in (ovn.northbound, ovn.southbound)
            if deployment.has_ovn(installation.cloud.conf)
        ),
        *[_Question('ovn-northd', ovn.northd, 'northd', None)]
        * deployment.has_ovn(installation.cloud.conf),
        _Question('auto-repair', settings.auto_repair),
        in_database('scanning', stored.scanning),
        in_database('guards', stored.guards),
        in_database('nova-ports', stored.nova_ports),
        in_database('ipam-driver', stored.ipam_driver, remedy=None),
    ]


def _ask(question: _Question, installation: answers.Installation) -> Answer:
    try:
        return question.ask(installation)
    except exceptions.SchemaMissing:
        return Answer(answers.UNKNOWN, 'This needs the tables.')
    except exceptions.ConsistencyError as error:
        why = str(error)
    except Exception as error:  # Its text could hold a secret.
        why = f'Unexpected {type(error).__name__}. "check --debug" shows more.'
    word = answers.NO if question.remedy else answers.UNKNOWN
    return Answer(word, why, question.remedy)
