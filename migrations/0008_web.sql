-- Digests of the links that came in responses and search results.
CREATE TABLE links (
    digest TEXT PRIMARY KEY,
    seen REAL NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX links_by_time ON links (seen);
