"""The store in PostgreSQL, for gateways on many machines."""

from pcmcp.store.postgres.store import PostgresStore

__all__ = ["PostgresStore"]
