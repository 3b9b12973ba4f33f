CREATE TABLE namespaces (
    name     TEXT PRIMARY KEY,
    revision INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE rows (
    namespace  TEXT NOT NULL,
    name       TEXT NOT NULL,
    version    INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,  -- Microseconds since the epoch, or 0 for never.
    meta       TEXT NOT NULL,
    value      TEXT NOT NULL,
    PRIMARY KEY (namespace, name)
);

CREATE INDEX rows_by_expiry ON rows (expires_at) WHERE expires_at > 0;
