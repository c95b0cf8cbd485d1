"""OVN's databases as three-member Raft clusters, which speak only TLS."""

from neutron_consistency.tests.servers import process

_NAMES = {'nb': 'OVN_Northbound', 'sb': 'OVN_Southbound'}


class OvnCluster(process.Server):
    def start(self):
        self._make_certificates()
        self._ports, self._servers = {}, {}
        for database, name in _NAMES.items():
            raft = [f'ssl:127.0.0.1:{process.free_port()}' for _ in range(3)]
            for member, address in enumerate(raft):
                file = self.dir / f'{database}{member}.db'
                schema = f'/usr/share/ovn/ovn-{database}.ovsschema'
                process.run(
                    process.program('ovsdb-tool'),
                    *(
                        ('join-cluster', file, name, address, raft[0])
                        if member
                        else ('create-cluster', file, schema, address)
                    ),
                )
                self._ports[database, member] = process.free_port()
                self.launch(database, member)
        self.wait_until_whole()

    def _make_certificates(self):
        """Like those of ovs-pki, they name no host."""
        for name, signer in ('ca', None), ('node', 'ca'), ('stranger', None):
            process.run(
                process.program('openssl'),
                *('req', '-x509', '-newkey', 'rsa:2048', '-nodes'),
                *('-subj', f'/CN={name}', '-keyout', self.dir / f'{name}.key'),
                *('-out', self.dir / f'{name}.pem'),
                *(
                    ('-CA', self.dir / 'ca.pem', '-CAkey', self.dir / 'ca.key')
                    if signer
                    else ()
                ),
            )
        self.tls = {
            'private_key': self.dir / 'node.key',
            'certificate': self.dir / 'node.pem',
            'ca_cert': self.dir / 'ca.pem',
        }
        self.tls_arguments = [
            f'--{key.replace("_", "-")}={path}'
            for key, path in self.tls.items()
        ]

    def remote(self, database):
        ports = (self._ports[database, member] for member in range(3))
        return ','.join(f'ssl:127.0.0.1:{port}' for port in ports)

    def launch(self, database, member):
        name = f'{database}{member}'
        self._servers[database, member] = self.spawn(
            name,
            process.program('ovsdb-server'),
            self.dir / f'{name}.db',
            f'--remote=pssl:{self._ports[database, member]}:127.0.0.1',
            f'--unixctl={self.dir}/{name}.ctl',
            *self.tls_arguments,
        )

    def _status(self, database, member):
        try:
            return process.run(
                process.program('ovs-appctl'),
                f'--target={self.dir}/{database}{member}.ctl',
                *('cluster/status', _NAMES[database]),
            )
        except RuntimeError:
            return ''

    def wait_until_whole(self):
        for key, server in self._servers.items():
            if not server.running:
                self.launch(*key)

        def has_joined():
            states = [self._status(*key) for key in self._servers]
            return all(
                'cluster member' in s and 'Leader: unknown' not in s
                for s in states
            )

        process.wait_until(has_joined, 'the cluster', pause=0.3)

    def _members(self, database, role):
        def members():
            return [
                member
                for member in range(3)
                if f'Role: {role}' in self._status(database, member)
            ]

        return process.wait_until(members, f'a {role}')

    def ports(self, database, role):
        """:param role: This is leader or follower."""
        return [
            self._ports[database, each]
            for each in self._members(database, role)
        ]

    def kill_leader(self, database):
        self._servers[database, self._members(database, 'leader')[0]].stop()
