"""This client calls Keystone's API as the user of [consistency_neutron]."""

from __future__ import annotations

import contextlib
import functools
import re
from typing import Any, Iterable, NamedTuple
import uuid

from neutron_consistency.clients import rest
from neutron_consistency.common import exceptions
from neutron_consistency.common import resources
from neutron_consistency.common import text
from neutron_consistency.config import options

# Only a word of this form may go into a URL's path.
_ID = re.compile(r'[A-Za-z0-9_-]{1,64}')
# Releases that have pages prefer this to their list_limit, and without it cut
# the list in silence. Older ones ignore it.
_PAGE = 1000


class Listing(NamedTuple):
    names: dict[str, str]  # The keys are ids, as Keystone spells them.
    is_truncated: bool


class TokenUser(rest.Authority):
    """This authority is of no use without a token of Keystone."""

    group = options.NEUTRON_GROUP

    @property
    def is_configured(self) -> bool:
        """Return False too for auth_type none and http_basic."""
        from keystoneauth1 import identity

        if not super().is_configured:
            return False
        with contextlib.suppress(exceptions.Unknown):
            auth = self._connected().session.auth
            return isinstance(auth, identity.BaseIdentityPlugin)
        return True  # The first request will say which option is wrong.


class Keystone(TokenUser):
    """Each method raises Unknown unless Keystone gives a clear answer.

    Ids are compared in every spelling that text.parse_project() accepts.
    """

    service = 'Keystone'
    service_type = 'identity'

    def prove_privilege(self) -> None:
        """Prove that we see the projects of every domain."""
        # No project has this id, so no rule about one project or domain can
        # allow the request. Only a user who sees all gets 404, not 403.
        self.exact_name(uuid.uuid4().hex)
        session: Any = self._connected().session
        with self._explained():
            access = session.auth.get_access(session)
        if access.domain_scoped:  # Keystone would filter its lists.
            raise exceptions.Unknown(
                f'The token of [{self.group}] is scoped to one domain, so '
                'Keystone hides the others. Scope it to a project.'
            )

    def project_names(self, ids: Iterable[str]) -> dict[str, str]:
        """Return the names that Keystone has, by the ids as given."""
        wanted = set(filter(None, ids))
        if len(wanted) <= resources.FEW_PROJECTS:
            found = {id: self.project_name(id) for id in wanted}
        else:
            listed = self._listed_names
            found = {id: listed.get(text.parse_project(id)) for id in wanted}
        return {id: name for id, name in found.items() if name is not None}

    @functools.cached_property
    def _listed_names(self) -> dict[str, str]:
        """List the projects once, however many batches a command prints."""
        names = self.projects().names.items()
        return {text.parse_project(id): name for id, name in names}

    def project_name(self, id: str) -> str | None:
        """Return None for a 404. Call prove_privilege() to rely on that."""
        for spelling in filter(can_be_id, text.project_spellings(id)):
            if (name := self.exact_name(spelling)) is not None:
                return name
        return None

    def projects(self, name: str | None = None) -> Listing:
        """List the projects of every domain. The list may lack some."""
        names: dict[str, str] = {}
        query: dict[str, Any] = {'limit': _PAGE, 'name': name}
        response = self._get('/projects', **query)
        while True:
            page = self._body(response, 'projects')
            known = len(names)
            names.update((each['id'], each['name']) for each in page)
            body = response.json()
            # Older releases cut at list_limit and offer no next page.
            if not (body.get('links') or {}).get('next'):
                return Listing(names, bool(body.get('truncated')))
            if len(names) == known:
                return Listing(names, True)
            query['marker'] = page[-1]['id']
            response = self._get('/projects', also=404, **query)
            if response.status_code == 404:  # The marker was just deleted.
                return Listing(names, True)

    def exact_name(self, id: str) -> str | None:
        """Look up this one spelling, which must pass can_be_id()."""
        response = self._get(f'/projects/{id}', also=404)
        if response.status_code == 200:
            return self._body(response, 'project')['name']
        # A proxy's 404, or one for a wrong path, does not name the project.
        if id not in str(self._body(response, 'error')):
            raise self._not_the_service('404 without naming the project')
        return None

    def _endpoint_options(self) -> dict[str, Any]:
        """Use auth_url, since the section's other options locate Neutron."""
        from keystoneauth1 import plugin

        return {'interface': plugin.AUTH_INTERFACE, 'version': '3'}


def can_be_id(word: str) -> bool:
    return bool(_ID.fullmatch(word))
