"""A real Keystone, and a Neutron that authenticates with it."""

import os

from neutron_consistency.tests.servers import http
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import service

PASSWORD = 'password'
REGION = 'RegionOne'

# name: (project, roles)
USERS = {
    'admin': ('admin', ['admin']),
    'nova': ('service', ['admin', 'service']),
    'neutron': ('service', ['admin', 'service']),
    'unprivileged': ('service', ['service']),
    'member': ('demo', ['member']),
    'reader': ('demo', ['reader']),
    'stranger': ('other', ['member']),
}


class Keystone(service.Service):
    """`projects` and `users` map the names in USERS to ids."""

    name = 'keystone'
    config_name = 'keystone.conf'
    module = 'keystone.wsgi.api'
    path = '/v3'

    def start(self):
        self._tokens = {}
        self.configure()
        self.manage(
            'db_sync',
            f'fernet_setup --keystone-user={os.getuid()} '
            f'--keystone-group={os.getgid()}',
            f'bootstrap --bootstrap-password={PASSWORD} '
            f'--bootstrap-region-id={REGION} '
            f'--bootstrap-public-url={self.endpoint} '
            f'--bootstrap-internal-url={self.endpoint}',
        )
        self.launch()
        self._create_users()

    def configure(self, *configs):
        keys = {'key_repository': self.dir / 'keys'}
        ours = {
            'identity': {'password_hash_rounds': 4},
            'token': {'expiration': 86400},
            'cache': {'enabled': True, 'backend': 'oslo_cache.dict'},
            'credential': keys,
            'fernet_receipts': keys,
            'fernet_tokens': keys,
        }
        super().configure(ours, *configs)

    def restart(self, *configs):
        self.process.stop()
        process.wait_until(lambda: process.is_free(self.port), 'the port')
        self.configure(*configs)
        self.launch()

    def _create_users(self):
        roles = self.ids('roles')
        self.projects, self.users = self.ids('projects'), self.ids('users')
        for name, (project, granted) in USERS.items():
            if project not in self.projects:
                self.projects[project] = self.create('project', name=project)
            if name in self.users:
                continue
            self.users[name] = self.create(
                'user', name=name, password=PASSWORD
            )
            grant = f'projects/{self.projects[project]}/users/'
            for role in granted:
                path = f'{grant}{self.users[name]}/roles/{roles[role]}'
                self.admin('PUT', path)

    def admin(self, method, path, body=None):
        url = f'{self.endpoint}/{path}'
        return http.request(method, url, body, self.headers('admin')).body

    def ids(self, kinds):
        items = self.admin('GET', kinds)[kinds]
        return {item['name']: item['id'] for item in items}

    def create(self, kind, **attributes):
        return self.admin('POST', f'{kind}s', {kind: attributes})[kind]['id']

    def register(self, service_type, url):
        """Add to the catalog. Tokens issued earlier will not show it."""
        service_id = self.create('service', type=service_type)
        for interface in ('public', 'internal'):
            self.create(
                'endpoint',
                service_id=service_id,
                interface=interface,
                region_id=REGION,
                url=url,
            )

    def token(self, user):
        if user not in self._tokens:
            domain = {'id': 'default'}
            who = {'name': user, 'domain': domain, 'password': PASSWORD}
            auth = {
                'identity': {
                    'methods': ['password'],
                    'password': {'user': who},
                },
                'scope': {
                    'project': {'name': USERS[user][0], 'domain': domain}
                },
            }
            url = f'{self.endpoint}/auth/tokens'
            response = http.request('POST', url, {'auth': auth})
            self._tokens[user] = response.headers['X-Subject-Token']
        return self._tokens[user]

    def headers(self, user):
        return {'X-Auth-Token': self.token(user)}

    def credentials(self, user):
        """The options of a keystoneauth section, such as [nova]."""
        return {
            'auth_type': 'password',
            'auth_url': self.endpoint,
            'username': user,
            'password': PASSWORD,
            'project_name': USERS[user][0],
            'user_domain_id': 'default',
            'project_domain_id': 'default',
            'region_name': REGION,
        }

    def authtoken(self, user):
        """The options of [keystone_authtoken]."""
        return {
            **self.credentials(user),
            'www_authenticate_uri': self.endpoint,
            'interface': 'public',
            'service_token_roles_required': True,
        }

    def login(self, user):
        options = self.credentials(user).items()
        return {f'OS_{name.upper()}': value for name, value in options}

    def client_environment(self, user):
        """The environment of the openstack command."""
        return process.environment(**self.login(user))


class Neutron(neutron.Neutron):
    """Behind a started Keystone. Requests are the admin's by default."""

    def __init__(self, keystone, database, in_catalog=True, **kwargs):
        super().__init__(database, **kwargs)
        self.keystone, self._in_catalog = keystone, in_catalog

    def _defaults(self):
        config = super()._defaults()
        config['DEFAULT']['auth_strategy'] = 'keystone'
        config['keystone_authtoken'] = self.keystone.authtoken('neutron')
        config['consistency_neutron'] = self.keystone.credentials('neutron')
        return config

    def start(self):
        if self._in_catalog:
            self.keystone.register('network', self.endpoint)
        self.headers = self.keystone.headers('admin')
        super().start()
