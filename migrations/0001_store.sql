-- Times are seconds since the Unix epoch. Amounts are millionths of a dollar.

CREATE TABLE control (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    state TEXT NOT NULL DEFAULT 'setup',
    paused INTEGER NOT NULL DEFAULT 0,
    -- A runtime ends when this count differs from the one that it started with.
    stops INTEGER NOT NULL DEFAULT 0,
    cancelled_wake INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO control (id) VALUES (1);

CREATE TABLE wakes (
    id INTEGER PRIMARY KEY,
    origin TEXT NOT NULL,
    -- A job too long for one wake goes on in the next: these wakes are its parts 1, 2, …
    part INTEGER NOT NULL,
    job_began REAL NOT NULL,
    began REAL NOT NULL,
    ended REAL,
    outcome TEXT,
    summary TEXT
) STRICT;
CREATE UNIQUE INDEX wakes_one_open ON wakes (ended IS NULL) WHERE ended IS NULL;
CREATE INDEX wakes_by_origin ON wakes (origin, id);

CREATE TABLE journal (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    wake_id INTEGER REFERENCES wakes,
    kind TEXT NOT NULL,
    data TEXT NOT NULL
) STRICT;
CREATE INDEX journal_by_wake ON journal (wake_id);
CREATE TRIGGER journal_is_append_only BEFORE UPDATE ON journal
BEGIN
    SELECT RAISE(ABORT, 'the journal is append-only');
END;

CREATE TABLE wake_queue (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    time REAL NOT NULL,
    origin TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued'
        CHECK (state IN ('queued', 'claimed', 'acknowledged', 'done', 'failed')),
    wake_id INTEGER REFERENCES wakes,
    attempts INTEGER NOT NULL DEFAULT 0,
    -- Why it cannot be answered just now.
    setback TEXT,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX wake_queue_open ON wake_queue (id) WHERE state NOT IN ('done', 'failed');
CREATE INDEX wake_queue_by_wake ON wake_queue (wake_id) WHERE wake_id IS NOT NULL;
CREATE INDEX wake_queue_by_origin ON wake_queue (origin, id);
