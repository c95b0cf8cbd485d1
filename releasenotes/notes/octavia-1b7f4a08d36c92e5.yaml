---
features:
  - |
    ``octavia-amphora-port``, ``octavia-ovn-port`` and
    ``octavia-health-manager-port`` find the ports that Octavia leaves behind.
    Octavia is found in the catalog, with the credentials of
    ``[consistency_neutron]``. Each repair needs approval.
fixes:
  - |
    The command ``explain`` no longer calls a user's own port unused while it
    is the VIP of a load balancer.
