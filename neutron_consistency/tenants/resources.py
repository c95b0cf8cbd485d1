"""A tenant's diagnosis reads only what Neutron's API shows to the token."""

from __future__ import annotations

from oslo_config import cfg

from neutron_consistency.common import kinds
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron.ports import Port
from neutron_consistency.db.neutron.subnets import Subnet
from neutron_consistency.diagnose import binding as bindings
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import Ref
from neutron_consistency.explain import findings
from neutron_consistency.tenants.viewer import Viewer


class TenantResources(Resources):
    is_complete = False

    def __init__(
        self, read: findings.Read, conf: cfg.ConfigOpts, viewer: Viewer
    ) -> None:
        super().__init__(read, conf)
        self._viewer = viewer

    def sees(self, kind: str, id: str) -> bool:
        return self._viewer.sees(kind, id)

    def owns(self, kind: str, id: str) -> bool:
        return self._viewer.owns(kind, id)

    def is_own(self, table: sql.Table) -> sql.Condition:
        return table.c.project_id == self._viewer.project_id

    def router(self, id: str) -> routers.Router | None:
        router = super().router(id)
        if not router:
            return None
        self._viewer.load(
            (kind, each)
            for link in router.ports
            for kind, ids in (
                (kinds.PORT, [link.port.id]),
                (kinds.SUBNET, link.subnets),
            )
            for each in ids
        )
        ports = [
            self._router_port(each)
            for each in router.ports
            if each.is_gateway or self.sees(kinds.PORT, each.port.id)
        ]
        return router._replace(
            ports=ports, distributed=None, ha=None, provider=None
        )

    def _router_port(self, link: routers.RouterPort) -> routers.RouterPort:
        port = link.port
        # A router shows its gateway's network and addresses, but not its port.
        if not self.sees(kinds.PORT, port.id):
            port = port._replace(admin_state_up=True)
        subnets = {
            id: subnet
            for id, subnet in link.subnets.items()
            if self.sees(kinds.SUBNET, id)
        }
        return link._replace(port=port, subnets=subnets)

    def binding(self, port: Port, address: str | None) -> bindings.Binding:
        """Guess from the port's own fields, since its host is hidden."""
        has_server = (
            port.status == terms.ACTIVE
            or port.device_owner.startswith(terms.OF_NOVA)
        )
        users = []
        if address and not has_server:
            users = self.address_users(port.network_id, address)
        others = [id for id in users if id != port.id]
        is_virtual = others or (
            bindings.is_never_bound(port) and not has_server
        )
        has_host = bool(has_server or port.device_id or port.device_owner)
        return bindings.Binding(
            port.id, has_host and not is_virtual, self._vnic_type(port), others
        )

    def bypasses_groups(self, port: Port) -> bool | None:
        return False if self._vnic_type(port) == 'normal' else None

    def _vnic_type(self, port: Port) -> str:
        shown = self._viewer.field(kinds.PORT, port.id, 'binding:vnic_type')
        return shown or 'normal'

    def may_answer(self, subnet: Subnet, address: str) -> bool:
        """Leave physical devices out. `diagnosis` makes up for that."""
        return bool(
            not self.owns(kinds.SUBNET, subnet.id)
            or self.holder(subnet.id, address)
            or self.address_users(subnet.network_id, address)
        )

    def has_hidden_addresses(self, group: Ref) -> bool:
        if group.kind == kinds.ADDRESS_GROUP:
            return not self.sees(*group)
        return not self.owns(*group) or self.is_shared(group.id)
