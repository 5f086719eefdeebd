CREATE TABLE ledger (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('reserved', 'unknown', 'settled', 'released')),
    micro_usd INTEGER NOT NULL CHECK (micro_usd >= 0),
    counterparty TEXT NOT NULL,
    tx_hash TEXT,
    wake_id INTEGER REFERENCES wakes,
    self_directed INTEGER NOT NULL,
    -- What the entry weighs against the caps.
    counted INTEGER GENERATED ALWAYS AS (iif(state = 'released', 0, micro_usd)),
    hour INTEGER GENERATED ALWAYS AS (CAST(time / 3600 AS INTEGER))
) STRICT;
CREATE INDEX ledger_by_time ON ledger (kind, time);
CREATE INDEX ledger_by_wake ON ledger (wake_id);
CREATE INDEX ledger_reserved ON ledger (kind) WHERE state = 'reserved';

-- Totals by hour, so that checking a cap costs the same however many entries its window holds.
CREATE TABLE ledger_hours (
    kind TEXT NOT NULL,
    hour INTEGER NOT NULL,
    self_directed INTEGER NOT NULL,
    counted INTEGER NOT NULL,
    PRIMARY KEY (kind, hour, self_directed)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER ledger_entry_added AFTER INSERT ON ledger
BEGIN
    INSERT INTO ledger_hours VALUES (new.kind, new.hour, new.self_directed, new.counted)
    ON CONFLICT DO UPDATE SET counted = counted + excluded.counted;
END;

CREATE TRIGGER ledger_entry_changed AFTER UPDATE ON ledger
BEGIN
    INSERT INTO ledger_hours VALUES
        (old.kind, old.hour, old.self_directed, -old.counted),
        (new.kind, new.hour, new.self_directed, new.counted)
    ON CONFLICT DO UPDATE SET counted = counted + excluded.counted;
END;
