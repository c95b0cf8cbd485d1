---
features:
  - |
    ``repair --apply --approve-all --check 'ovn-*'`` repairs all of OVN in one
    run. It needs no running Neutron and no maintenance task. Neutron's own OVN
    client works out the rows. See ``docs/checks/ovn.md``.
  - |
    The checks of OVN also compare QoS, DNS names, BFD, router advertisements, a
    port's own DHCP options, a floating IP's MAC, an external port's chassis and
    a switch's type. ``ovn-mac-binding-stale`` is new, and
    ``ovn-gateway-unhosted`` can have a repair.
upgrade:
  - |
    An approved repair of OVN no longer waits for the grace period. To review
    such repairs first, run ``repair`` without ``--apply``, or save a plan.
  - |
    A repair that writes OVN's rows now loads Neutron in a second process. Run
    it with the Python and all the configuration files of Neutron's server.
  - |
    A saved plan or an approval lapses if its finding of OVN now has another
    action. Review that finding again. Earlier repairs can still be undone.
fixes:
  - |
    Rows that version 1.2 wrote could lack router advertisements, BFD or
    ``tag_request``. Run ``check --check 'ovn-*'``, and again after an upgrade
    to OVN 26.03, which clears a VLAN that has no ``tag_request``.
  - |
    ``ovn-port-down`` is now repaired on OVN 23.09 and later too.
