"""Fills one network of a running Neutron with ports, through SQL."""

from neutron_consistency.tests.benchmarks import big_database


def add(db, network_id, subnet_id, group_id, project_id, count):
    """The subnet must be 10.0.0.0/8. Each port is in the security group."""
    ((first,),) = db.sql('SELECT MAX(id) + 1 FROM standardattributes')
    each = f'FROM seq_{first}_to_{first + count - 1}'
    port = big_database.random_id(network_id, 'seq')
    address = 'INET_NTOA(0x0A100000 + seq)'
    tables = {
        'standardattributes (id, resource_type)': f"seq, 'ports' {each}",
        'ports (id, project_id, network_id, name, mac_address, '
        'admin_state_up, status, device_owner, device_id, standard_attr_id)': (
            f"{port}, '{project_id}', '{network_id}', '', "
            "INSERT(INSERT(CONCAT('fa:16:3e:', LPAD(HEX(seq), 6, 0)), "
            f"14, 0, ':'), 12, 0, ':'), 1, 'DOWN', '', '', seq {each}"
        ),
        'ml2_port_bindings (port_id, vif_type)': f"{port}, 'unbound' {each}",
        'securitygroupportbindings (port_id, security_group_id)': (
            f"{port}, '{group_id}' {each}"
        ),
        'ipallocations (ip_address, subnet_id, network_id, port_id)': (
            f"{address}, '{subnet_id}', '{network_id}', {port} {each}"
        ),
        'ipamallocations (ip_address, ipam_subnet_id, status)': (
            f"{address}, id, 'ALLOCATED' {each}, ipamsubnets "
            f"WHERE neutron_subnet_id = '{subnet_id}'"
        ),
    }
    for table, rows in tables.items():
        db.sql(f'INSERT INTO {table} SELECT {rows}')
        db.sql(f'ANALYZE TABLE {table.split()[0]}')


def build(cloud, project_id):
    """A shared network with a router. Return the ids of each kind."""
    own = {'project_id': project_id}
    network_id = cloud.create('network', shared=True, **own)['id']
    subnet_id = cloud.subnet(network_id, '10.0.0.0/8', **own)
    router_id = cloud.create('router', **own)['id']
    path = f'routers/{router_id}/add_router_interface'
    cloud.expect(200, 'PUT', path, {'subnet_id': subnet_id})
    body = {'security_group': own}
    group = cloud.expect(201, 'POST', 'security-groups', body)
    return {
        'network': network_id,
        'subnet': subnet_id,
        'security-group': group['security_group']['id'],
        'router': router_id,
    }


def work(db):
    """The statements that the server has run, and the rows that it sent."""
    status = dict(db.sql('SHOW GLOBAL STATUS'))
    return int(status['Com_select']), int(status['Rows_sent'])
