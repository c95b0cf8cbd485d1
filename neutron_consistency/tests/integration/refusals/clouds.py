"""The servers of this suite. They believe a request's identity headers."""

from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import ovn
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared

_PIPELINE = 'request_id catch_errors keystonecontext extensions'
_AGENTS = 'segments,router,trunk,port_forwarding'
# OVN has port forwardings from Neutron 17 on.
_OVN = f'{ovn.STOCK},trunk' + ',port_forwarding' * (schema.RELEASE >= (17,))


def identity(project, role):
    return {'X-User-Id': role, 'X-Project-Id': project, 'X-Roles': role}


class _KnowsMembers:
    """Without this, every caller is an admin."""

    def configure(self):
        self.headers = identity(neutron.PROJECT, 'admin,member,reader')
        with open(super()._defaults()['DEFAULT']['api_paste_config']) as paste:
            lines = [
                f'noauth = {_PIPELINE} neutronapiapp_v2_0\n'
                if line.startswith('noauth') and 'neutronapiapp' in line
                else line
                for line in paste
            ]
        (self.dir / 'api-paste.ini').write_text(''.join(lines))
        super().configure()

    def _defaults(self):
        defaults = super()._defaults()
        defaults['DEFAULT']['api_paste_config'] = self.dir / 'api-paste.ini'
        defaults['ml2_type_vxlan']['vni_ranges'] = '1:50'
        return defaults


class Agents(_KnowsMembers, neutron.Neutron):
    pass


class Ovn(_KnowsMembers, ovn.OvnCloud):
    pass


def _start(kind, plugins):
    return kind(shared.neutron_database(), plugins, workers=2)


@shared.once
def stock():
    return _start(Agents, _AGENTS)


@shared.once
def guarded():
    # Before the L3 plugin; the other suites load ours after it.
    return _start(Agents, f'consistency,{_AGENTS}')


@shared.once
def stock_ovn():
    return _start(Ovn, _OVN)


@shared.once
def guarded_ovn():
    return _start(Ovn, f'consistency,{_OVN}')


def of(mode, *, guarded):
    """The server for a kind of router."""
    return _CLOUDS[mode == 'ovn', guarded]()


_CLOUDS = {
    (False, False): stock,
    (False, True): guarded,
    (True, False): stock_ovn,
    (True, True): guarded_ovn,
}
