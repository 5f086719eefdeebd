-- The text that the owner last accepted.
CREATE TABLE constitution (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    sha256 TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;

-- Calls that count against a rate limit, until they leave its window.
CREATE TABLE rate_uses (
    name TEXT NOT NULL,
    expires REAL NOT NULL
) STRICT;
CREATE INDEX rate_uses_by_name ON rate_uses (name, expires);

CREATE INDEX journal_refusals ON journal (id) WHERE kind = 'Refused';
