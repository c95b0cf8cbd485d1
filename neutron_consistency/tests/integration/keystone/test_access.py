"""Only an admin learns or changes anything through the REST API."""

import functools

import testscenarios

from neutron_consistency.tests.integration.keystone import base

load_tests = testscenarios.load_tests_apply_scenarios


@functools.lru_cache(maxsize=None)
def findings():
    return base.plant(3)


def decision(state):
    return {'consistency_finding': {'state': state, 'reason': 'I say so'}}


class OutsiderTest(base.TestCase):
    # The findings belong to the project of the member and the reader.
    scenarios = [
        (user, {'user': user})
        for user in ('member', 'reader', 'stranger', 'unprivileged')
    ]

    def setUp(self):
        super().setUp()
        self.finding = findings()[0]
        self.headers = base.identity().headers(self.user)

    def refusal(self, method, path, body=None, status=403):
        response = self.cloud.api(method, path, body, self.headers)
        self.assertEqual(status, response.status, (path, response.body))
        return response.body

    def test_the_token_is_good(self):
        response = self.cloud.api('GET', 'networks', headers=self.headers)
        self.assertEqual(200, response.status)

    def test_every_list_is_refused_alike(self):
        plain = self.refusal('GET', base.FINDINGS)
        self.assertNotIn(self.finding['id'], str(plain))
        project = self.finding['project_id']
        for query in (
            f'project_id={project}',
            f'tenant_id={project}',
            f'check={base.CHECK}',
            f'id={self.finding["id"]}',
            f'id={base.NO_SUCH_ID}',
            'fields=id',
            'limit=1',
            'limit=1&page_reverse=true',
            'limit=1&sort_key=port_id&sort_dir=desc',
            f'limit=1&marker={self.finding["id"]}',
            f'limit=1&marker={base.NO_SUCH_ID}',
        ):
            answer = self.refusal('GET', f'{base.FINDINGS}?{query}')
            self.assertEqual(plain, answer, query)

    def test_show_does_not_tell_whether_a_finding_exists(self):
        # Neutron turns a refused show into a 404.
        missing, existing = (
            self.refusal('GET', f'{base.FINDINGS}/{id}', status=404)
            for id in (base.NO_SUCH_ID, self.finding['id'])
        )
        self.assertEqual(missing, existing)

    def test_a_decision_tells_nothing_and_changes_nothing(self):
        before = self.stored(self.finding)
        for body in map(decision, ('approved', 'dismissed')):
            self.assertEqual(
                self.refusal(
                    'PUT', f'{base.FINDINGS}/{base.NO_SUCH_ID}', body
                ),
                self.refusal('PUT', f'{base.FINDINGS}/{before["id"]}', body),
            )
        self.assertEqual(before, self.stored(self.finding))

    def test_a_delete_tells_nothing_and_changes_nothing(self):
        before = self.stored(self.finding)
        self.assertEqual(
            self.refusal('DELETE', f'{base.FINDINGS}/{base.NO_SUCH_ID}'),
            self.refusal('DELETE', f'{base.FINDINGS}/{before["id"]}'),
        )
        self.assertEqual(before, self.stored(self.finding))

    def test_the_status_is_refused(self):
        self.assertNotIn('hosts', str(self.refusal('GET', base.STATUS)))


class AnonymousTest(base.TestCase):
    def test_a_token_is_required(self):
        for path in (base.FINDINGS, base.STATUS):
            response = self.cloud.api('GET', path, None, {'X-Auth-Token': ''})
            self.assertEqual(401, response.status, path)


class AdminTest(base.TestCase):
    def page(self, query):
        return self.cloud.expect(200, 'GET', f'{base.FINDINGS}?{query}')

    def test_it_sees_the_findings_of_another_project(self):
        project = base.identity().projects['demo']
        self.assertEqual(project, self.stored(findings()[0])['project_id'])
        page = self.page(f'project_id={project}&fields=id')
        self.assertIn(
            {'id': findings()[0]['id']}, page['consistency_findings']
        )

    def test_it_follows_the_links_through_every_page(self):
        query = f'network_id={findings()[0]["network_id"]}&limit=2'
        first = self.page(query)
        links = {
            link['rel']: link['href']
            for link in first['consistency_findings_links']
        }
        second = self.page(links['next'].split('?')[1])
        seen = first['consistency_findings'] + second['consistency_findings']
        self.assertEqual(
            [each['id'] for each in findings()],
            sorted(each['id'] for each in seen),
        )

    def test_its_decision_is_stored_with_its_name(self):
        finding = findings()[-1]
        path = f'{base.FINDINGS}/{finding["id"]}'
        self.cloud.expect(200, 'PUT', path, decision('dismissed'))
        stored = self.stored(finding)
        self.assertEqual(
            ('dismissed', 'I say so', 'admin (API)'),
            (stored['state'], stored['reason'], stored['decided_by']),
        )

    def test_it_sees_the_status(self):
        body = self.cloud.expect(200, 'GET', base.STATUS)
        [host] = body['consistency_status']['hosts']
        self.assertIn('bulk-ports', host['guards'])
