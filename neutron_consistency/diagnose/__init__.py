"""Why a packet does not reach a port. It only reads."""
