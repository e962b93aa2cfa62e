"""The store's format, as the steps that build it. A released step is never edited; a change is a new step.

The same steps build both databases: `postgres.dialect` renames the types.
"""

from pcmcp.errors import PcmcpError

MIGRATIONS = (
    """
    CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE revisions (topic TEXT PRIMARY KEY, number INTEGER NOT NULL) WITHOUT ROWID;

    CREATE TABLE audit (
        id INTEGER PRIMARY KEY, at INTEGER NOT NULL, kind TEXT NOT NULL, caller TEXT NOT NULL, tool TEXT,
        detail TEXT NOT NULL, mac BLOB NOT NULL,
        status TEXT, outcome INTEGER  -- copied from sealed records, for queries
    );
    -- A call waits for its intent, so that enters one small index. The other three come with its outcome.
    CREATE INDEX open_calls ON audit (at) WHERE kind = 'call' AND status = 'unknown';
    CREATE INDEX calls_by_time ON audit (at, caller) WHERE kind = 'call' AND status <> 'unknown';
    CREATE INDEX calls_by_tool ON audit (tool, at, status, caller) WHERE kind = 'call' AND status <> 'unknown';
    CREATE INDEX calls_by_status ON audit (status, at, caller) WHERE kind = 'call' AND status <> 'unknown';
    CREATE INDEX events_by_time ON audit (at) WHERE kind <> 'call' AND kind <> 'outcome';
    CREATE TABLE audit_subjects (subject TEXT, record INTEGER, PRIMARY KEY (subject, record)) WITHOUT ROWID;

    CREATE TABLE secrets (
        name TEXT, version INTEGER, sealed BLOB NOT NULL, preview TEXT NOT NULL, created REAL NOT NULL,
        PRIMARY KEY (name, version)
    );
    CREATE TABLE bindings (secret TEXT, terms TEXT, PRIMARY KEY (secret, terms));
    CREATE TABLE tokens (name TEXT PRIMARY KEY, digest BLOB NOT NULL UNIQUE, created REAL NOT NULL);

    CREATE TABLE grants (
        id TEXT PRIMARY KEY, capability TEXT NOT NULL, terms TEXT NOT NULL, parent TEXT, created REAL NOT NULL,
        used INTEGER NOT NULL DEFAULT 0, revoked REAL, approval TEXT
    );
    CREATE INDEX grants_by_capability ON grants (capability) WHERE revoked IS NULL;
    CREATE TABLE grant_uses (grant_id TEXT, number INTEGER, at REAL NOT NULL, PRIMARY KEY (grant_id, number))
        WITHOUT ROWID;

    CREATE TABLE approvals (
        id TEXT PRIMARY KEY, digest TEXT NOT NULL, caller TEXT NOT NULL, state TEXT NOT NULL,
        created REAL NOT NULL, expires REAL NOT NULL, sealed BLOB NOT NULL
    );
    CREATE INDEX approvals_by_digest ON approvals (digest, created);
    CREATE INDEX approvals_by_expiry ON approvals (expires);
    CREATE TABLE toggles (name TEXT PRIMARY KEY, loosened REAL NOT NULL, until REAL, cap TEXT);
    CREATE TABLE taints (caller TEXT PRIMARY KEY, until REAL NOT NULL, cause TEXT NOT NULL);
    CREATE TABLE daily_calls (caller TEXT PRIMARY KEY, day INTEGER NOT NULL, calls INTEGER NOT NULL) WITHOUT ROWID;

    CREATE TABLE listings (
        origin TEXT, launch TEXT, updated REAL NOT NULL, problem TEXT, listing BLOB, PRIMARY KEY (origin, launch)
    );
    CREATE TABLE pins (origin TEXT PRIMARY KEY, pins BLOB NOT NULL);
    CREATE TABLE collisions (name TEXT, winner TEXT, loser TEXT, PRIMARY KEY (name, winner, loser)) WITHOUT ROWID;
    CREATE TABLE builtin_data (origin TEXT, key TEXT, value BLOB NOT NULL, PRIMARY KEY (origin, key));
    CREATE TABLE gateways (id TEXT PRIMARY KEY, seen REAL NOT NULL, report TEXT NOT NULL);
    CREATE TABLE trusted_edits (gateway TEXT, digest TEXT, PRIMARY KEY (gateway, digest));
    """,
    """
    ALTER TABLE tokens ADD COLUMN terms TEXT;
    CREATE TABLE caller_rates (caller TEXT PRIMARY KEY, paid_until REAL NOT NULL) WITHOUT ROWID;
    """,
    """
    CREATE TABLE rounds (digest TEXT PRIMARY KEY, until REAL NOT NULL) WITHOUT ROWID;
    CREATE TABLE relays (
        id TEXT PRIMARY KEY, owner TEXT NOT NULL, created REAL NOT NULL, request BLOB NOT NULL, response BLOB
    );
    """,
)


def check_format(version: int, store: object) -> None:
    if version > len(MIGRATIONS):
        raise PcmcpError(
            f"The store {store} is from a newer PCMCP (format {version}; this one reads up to {len(MIGRATIONS)}). "
            "Upgrade PCMCP."
        )
