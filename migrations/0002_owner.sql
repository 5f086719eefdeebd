CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    time REAL NOT NULL,
    kind TEXT NOT NULL,
    delivered REAL,
    micro_usd INTEGER,
    files TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX outbox_waiting ON outbox (id) WHERE delivered IS NULL;
