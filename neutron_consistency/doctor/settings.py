"""These questions test the configuration and its credentials."""

from __future__ import annotations

from neutron_consistency.checks.engine import registry
from neutron_consistency.clients.cloud import AUTHORITIES
from neutron_consistency.common import exceptions
from neutron_consistency.config import deployment
from neutron_consistency.config import files
from neutron_consistency.doctor import answers
from neutron_consistency.doctor.answers import Answer

GIVE_FILES = (
    'Give every --config-file and --config-dir that Neutron is started with, '
    'as a user who can read them.'
)
# Without an authority, these features are lost too, beside its checks.
_OTHER_LOSSES = {
    'keystone': ['projects have no names'],
    'neutron': ["no repair can use Neutron's API"],
}


def config(installation: answers.Installation) -> Answer:
    conf = installation.cloud.conf
    paths = files.loaded(conf)
    if not paths:
        return Answer(answers.NO, 'No file was found.', GIVE_FILES)
    read = f'Read {", ".join(paths)}'
    if mistakes := list(registry.misspelt(conf.consistency)):
        detail = f'{read}. {" ".join(mistakes)}'
        return Answer(answers.NO, detail, 'Correct the name. It is ignored.')
    return Answer(answers.YES, read)


def plugin(installation: answers.Installation) -> Answer:
    if deployment.has_plugin(installation.cloud.conf, 'consistency'):
        return Answer(answers.YES, 'It is in service_plugins.')
    return Answer(
        answers.NO,
        'It is not in service_plugins, so no guard runs.',
        'Add consistency to [DEFAULT] service_plugins, and restart Neutron.',
    )


def credentials_remedy(installation: answers.Installation, name: str) -> str:
    authority = installation.cloud.authority(name)
    return (
        f'Check that {authority.service} is up, and that [{authority.group}] '
        "has the right URL and an admin's credentials."
    )


def credentials(name: str, installation: answers.Installation) -> Answer:
    authority = installation.cloud.authority(name)
    group = f'[{authority.group}]'
    checks = [n for n, c in registry.all_checks().items() if name in c.asks]
    try:
        if not authority.is_deployed():
            return Answer(answers.ABSENT, '')
    except exceptions.Unknown:
        return Answer(answers.ABSENT, '')  # The line of Keystone says why.
    if authority.is_configured:
        try:
            authority.prove_privilege()
        except exceptions.MissingRole as error:
            options = installation.cloud.conf.consistency
            automatic, _ = registry.parse(options.auto_repair)
            if not checks or set(checks) & set(automatic):
                raise
            return Answer(
                answers.NOTE,
                f'{len(checks)} check(s) are skipped. {error}',
                'To run them, give that user the admin role.',
            )
        return Answer(answers.YES, f'The credentials of {group} work.')
    losses = [f'{len(checks)} check(s) are skipped'] if checks else []
    losses += _OTHER_LOSSES.get(name, [])
    return Answer(
        answers.NOTE,
        f'There are none, so {" and ".join(losses) or "it is not asked"}.',
        f"Set auth_type, auth_url and an admin's credentials in {group}.",
    )


def auto_repair(installation: answers.Installation) -> Answer:
    cloud = installation.cloud
    options = cloud.conf.consistency
    names, _ = registry.parse(options.auto_repair)
    if not names:
        return Answer(
            answers.NOTE, 'It is off. A scan makes only approved repairs.'
        )
    disabled, _ = registry.parse(options.disabled_checks)
    for name in names:
        if name in disabled:
            return Answer(
                answers.NO,
                f'It names {name}, which is in disabled_checks.',
                'Remove the check from one of the two options.',
            )
        asks = AUTHORITIES.keys() & registry.all_checks()[name].asks
        for authority in map(cloud.authority, sorted(asks)):
            if not authority.is_configured:
                return Answer(
                    answers.NO,
                    f'It names {name}, which is skipped.',
                    f"Set an admin's credentials in [{authority.group}].",
                )
    if not options.repair_limit:
        return Answer(
            answers.NO,
            'repair_limit is 0, so the brake refuses every repair.',
            'Raise [consistency] repair_limit.',
        )
    return Answer(
        answers.YES,
        f'A scan makes the safe repairs of {", ".join(names)}, once a finding '
        f'has lasted {options.grace_period} s. If more than '
        f'{options.repair_limit} are due, it makes none.',
    )
