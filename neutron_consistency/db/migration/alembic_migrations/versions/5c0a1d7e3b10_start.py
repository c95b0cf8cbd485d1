"""The root of both branches."""

revision = '5c0a1d7e3b10'
down_revision = None


def upgrade() -> None:
    pass
