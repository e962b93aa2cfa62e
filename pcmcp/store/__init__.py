"""The database that every gateway and command on a home shares."""

from pcmcp.store.store import Db, Store, set_setting, setting, touch

__all__ = ["Db", "Store", "set_setting", "setting", "touch"]
