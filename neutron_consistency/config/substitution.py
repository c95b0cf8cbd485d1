"""oslo.config reads "$name" in a value as the value of another option.

When there is no such option, its error quotes the name, which may be the
rest of a password.
"""

from __future__ import annotations

import re

from oslo_config import cfg

from neutron_consistency.config import files

ERRORS = (
    cfg.NoSuchOptError,
    cfg.NoSuchGroupError,
    cfg.TemplateSubstitutionError,
)

_REFERENCE = re.compile(r'\$\{?(?:(\w+)\.(?=\w+\}))?(\w+)')
# Libraries register these later, and would clash with our copy of one.
_LATER_OPTIONS = ('transport_url', 'control_exchange')
_LATER_GROUPS = ('nova', 'consistency_neutron')


def complaint(conf: cfg.ConfigOpts, *groups: str) -> str:
    """Return an error that names the unreadable option, but not its value."""
    broken = (
        f'[{group}] {name}'
        for group in groups
        for name in conf[group]
        if not _is_readable(conf, group, name)
    )
    option = next(broken, f'An option of [{groups[0]}]')
    return (
        f'{option} has a "$" that names no other option. For a dollar sign, '
        'write "$$".'
    )


def _is_readable(conf: cfg.ConfigOpts, group: str, name: str) -> bool:
    try:
        conf[group][name]
    except ERRORS:
        return False
    return True


def register_referenced(conf: cfg.ConfigOpts) -> None:
    """Register each option that the files both set and refer to.

    The server knows all of Neutron's options; the command line knows few.
    """
    are_set = {
        (group.lower(), name): values
        for group, options in files.sections(files.loaded(conf)).items()
        for name, values in options.items()
    }
    values = '\n'.join(value for each in are_set.values() for value in each)
    for group, name in set(_REFERENCE.findall(values)):
        if group in _LATER_GROUPS or name in _LATER_OPTIONS:
            continue
        known = (conf[group] if group in set(conf) else ()) if group else conf
        if (group or 'default', name) in are_set and name not in known:
            conf.register_opt(cfg.StrOpt(name, secret=True), group or None)
