"""An empty contract branch: "upgrade --contract" fails without one."""

revision = '9e4b62f0c7a3'
down_revision = '5c0a1d7e3b10'
branch_labels = ('contract',)


def upgrade() -> None:
    pass
