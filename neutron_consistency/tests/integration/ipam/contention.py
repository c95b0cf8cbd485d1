"""Clients that race for every address of small pools."""

from concurrent import futures

from neutron_consistency.tests.integration.ipam import clouds

CLIENTS, BULK = 4, 3
POOL = [f'10.0.0.{10 + n}' for n in range(CLIENTS * BULK)]


def fill_pools(servers, pools):
    """Return how often Neutron had to retry.

    Each pool has just enough addresses for the clients, so a wrong "pool is
    full" or an address given twice fails this.
    """
    before = _retries(servers)
    bounds = [{'start': POOL[0], 'end': POOL[-1]}]
    with futures.ThreadPoolExecutor(CLIENTS) as clients:
        for _ in range(pools):
            network, _ = servers[0].network(allocation_pools=bounds)
            jobs = [
                clients.submit(server.bulk, network, *[{}] * BULK)
                for server in servers * (CLIENTS // len(servers))
            ]
            answers = [job.result() for job in jobs]
            given = [
                port['fixed_ips'][0]['ip_address']
                for answer in answers
                for port in answer.body.get('ports', [])
            ]
            if sorted(given) != POOL:
                raise AssertionError([answer[:2] for answer in answers])
    return _retries(servers) - before


def _retries(servers):
    return sum(len(clouds.retries(server)) for server in servers)
