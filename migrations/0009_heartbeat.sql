-- Everything that happens at a time: the runtime's tasks, schedules and watches.
CREATE TABLE routines (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL CHECK (kind IN ('task', 'schedule', 'watch')),
    name TEXT NOT NULL COLLATE NOCASE,
    -- A cron expression; or an interval from `start`; or `start` alone, for once.
    cron TEXT,
    every REAL,
    start REAL NOT NULL,
    zone TEXT NOT NULL,
    prompt TEXT NOT NULL,
    -- What a watch looks at, as JSON.
    target TEXT,
    by_agent INTEGER NOT NULL,
    -- The owner's words, if the agent set it up in answer to them.
    asked TEXT NOT NULL,
    is_outside INTEGER NOT NULL,
    -- Null if it is switched off or will never run again.
    due REAL,
    -- When `due` was worked out, and when a run last began.
    planned REAL NOT NULL,
    claimed REAL,
    leased_until REAL,
    failures INTEGER NOT NULL DEFAULT 0,
    -- Whether the owner has heard of this run of failures.
    is_reported INTEGER NOT NULL DEFAULT 0,
    slowdown INTEGER NOT NULL DEFAULT 0,
    UNIQUE (kind, name)
) STRICT;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    routine_id INTEGER NOT NULL REFERENCES routines ON DELETE CASCADE,
    slot REAL NOT NULL,
    time REAL NOT NULL,
    outcome TEXT NOT NULL,
    detail TEXT NOT NULL,
    -- Runs in a row that went the same way share a row.
    times INTEGER NOT NULL DEFAULT 1,
    -- The slots before this one that it stands for.
    missed INTEGER NOT NULL DEFAULT 0,
    request_id INTEGER,
    file TEXT
) STRICT;
CREATE INDEX runs_by_routine ON runs (routine_id, id);
CREATE INDEX runs_by_request ON runs (request_id) WHERE request_id IS NOT NULL;

-- What a watch last saw.
CREATE TABLE sightings (
    routine_id INTEGER PRIMARY KEY REFERENCES routines ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    validators TEXT NOT NULL,
    changes_in_a_row INTEGER NOT NULL,
    content TEXT NOT NULL
) STRICT;

-- Digests of the feed items that a watch has yielded, and of the links that a routine has reported.
CREATE TABLE seen (
    routine_id INTEGER NOT NULL REFERENCES routines ON DELETE CASCADE,
    digest TEXT NOT NULL,
    time REAL NOT NULL,
    PRIMARY KEY (routine_id, digest)
) STRICT, WITHOUT ROWID;

-- Such as 'schedule digest'. It is empty for a message, and for the agent's own pace.
ALTER TABLE wake_queue ADD COLUMN routine TEXT NOT NULL DEFAULT '';
ALTER TABLE wake_queue ADD COLUMN not_before REAL NOT NULL DEFAULT 0;
ALTER TABLE wakes ADD COLUMN routine TEXT NOT NULL DEFAULT '';
DROP INDEX wake_queue_by_origin;
CREATE INDEX wake_queue_by_origin ON wake_queue (origin, id) WHERE routine = '';
CREATE INDEX outbox_by_kind ON outbox (kind, id);

CREATE TABLE cooldowns (
    topic TEXT PRIMARY KEY,
    until REAL NOT NULL
) STRICT, WITHOUT ROWID;

-- What the agent has chosen for itself, within the owner's settings.
CREATE TABLE thrift (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    low_compute_until REAL NOT NULL DEFAULT 0
) STRICT;
INSERT INTO thrift (id) VALUES (1);

CREATE TABLE model_choice (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    model TEXT NOT NULL,
    -- The owner's models at the time. The choice lapses when they change.
    among TEXT NOT NULL
) STRICT;
