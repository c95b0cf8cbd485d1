"""Whose request it was, and what a port's events prove."""

import types

from oslo_config import cfg
from oslo_context import context
import testtools

from neutron_consistency.checks.nova import evidence
from neutron_consistency.common import constants
from neutron_consistency.config import options
from neutron_consistency.guards.engine import guard
from neutron_consistency.guards.ports import port_history

SERVER = 'server'


def event(kind, by_nova=True, request_id='boot', host='', device_id=SERVER):
    return types.SimpleNamespace(**locals())


def interpret(*events):
    for moment, each in enumerate(events, 1):
        each.created_at = moment
    return evidence.interpret(list(events), SERVER)


class InterpretTest(testtools.TestCase):
    def assert_origin(self, expected, *events):
        history = interpret(*events)
        origins = {'nova': history.nova_born, 'user': history.supplied}
        self.assertEqual(expected, [k for k, v in origins.items() if v])

    def test_no_events_prove_nothing(self):
        self.assertEqual(evidence.History(), interpret())

    def test_born_with_novas_service_token(self):
        self.assert_origin(['nova'], event('born'))

    def test_claimed_by_nova_in_the_request_of_its_birth(self):
        self.assert_origin(['nova'], event('born', False), event('claimed'))

    def test_claimed_by_nova_in_another_request(self):
        self.assert_origin(
            [], event('born', False), event('claimed', request_id='migrate')
        )

    def test_missing_request_ids_are_not_the_same_request(self):
        self.assert_origin(
            [], event('born', False, None), event('claimed', True, None)
        )

    def test_member_who_imitates_nova(self):
        self.assert_origin([], event('born', False), event('claimed', False))
        self.assert_origin([], event('supplied', False))

    def test_claim_of_a_port_from_before_the_plugin(self):
        self.assert_origin([], event('claimed'))

    def test_only_the_last_hand_over_counts(self):
        self.assert_origin(['user'], event('born'), event('supplied'))

    def test_events_of_another_device_prove_nothing(self):
        self.assert_origin([], event('born', device_id='other'))

    def test_first_binding_is_kept(self):
        history = interpret(
            event('born'),
            event('claimed'),
            event('bound', host='first'),
            event('bound', host='second'),
        )
        self.assertEqual(
            (1, 'first', 3),
            (history.born_at, history.first_host, history.bound_at),
        )


def recorder(*nova_users):
    conf = cfg.ConfigOpts()
    options.register(conf)
    conf.set_override('nova_users', list(nova_users), 'consistency')
    return port_history.Recorder(guard.Server(conf=conf))


class CallerTest(testtools.TestCase):
    def is_nova(self, **headers):
        """:param headers: as keystonemiddleware sets them."""
        environ = {f'HTTP_X_{k.upper()}': v for k, v in headers.items()}
        caller = context.RequestContext.from_environ(environ)
        return recorder('nova', 'abc123', '').is_nova(caller)

    def test_novas_own_token_by_name_or_id(self):
        self.assertTrue(self.is_nova(user_name='Nova', roles='admin'))
        self.assertTrue(self.is_nova(user_id='abc123', roles='service'))

    def test_novas_service_token_beside_a_members(self):
        self.assertTrue(
            self.is_nova(
                user_name='alice',
                roles='member',
                service_user_name='nova',
                service_roles='service',
            )
        )

    def test_our_own_request_with_novas_user(self):
        ours = context.RequestContext(
            user_name='nova',
            roles=['admin'],
            global_request_id=f'{constants.OUR_REQUEST}-and-so-on',
        )
        self.assertFalse(recorder('nova').is_nova(ours))

    def test_member_who_is_called_nova(self):
        self.assertFalse(self.is_nova(user_name='nova', roles='member'))

    def test_another_service_or_admin(self):
        self.assertFalse(self.is_nova(user_name='zun', roles='admin,service'))
