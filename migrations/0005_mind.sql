CREATE TABLE pace (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    next_wake REAL NOT NULL DEFAULT 0,
    -- Self-directed wakes in a row that achieved nothing.
    barren INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO pace (id) VALUES (1);
