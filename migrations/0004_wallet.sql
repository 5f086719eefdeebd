-- The address that this agent's history belongs to. The key itself is only in wallet.json.
CREATE TABLE wallet (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    address TEXT NOT NULL,
    file_sha256 TEXT NOT NULL
) STRICT;
