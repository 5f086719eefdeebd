CREATE TABLE decisions (
    -- Never reused, so that an old answer cannot apply to a new question.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    created REAL NOT NULL,
    expires REAL NOT NULL,
    status TEXT NOT NULL DEFAULT 'pending'
        CHECK (status IN ('pending', 'approved', 'running', 'done', 'denied', 'expired')),
    -- The question, in the runtime's words.
    type TEXT NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    summary TEXT NOT NULL,
    grant_seconds REAL,
    -- The call that an approval runs.
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL,
    wake_id INTEGER NOT NULL REFERENCES wakes,
    wakes INTEGER NOT NULL DEFAULT 1,
    asked_again_in INTEGER REFERENCES wakes,
    -- The model's words.
    reasoning TEXT NOT NULL DEFAULT '',
    counterarguments TEXT NOT NULL DEFAULT '',
    confidence INTEGER,
    -- The owner's words, how long they said that a yes lasts, and
    -- why their last answer was not understood.
    notes TEXT NOT NULL DEFAULT '',
    chosen_seconds REAL,
    problem TEXT
) STRICT;
CREATE UNIQUE INDEX decisions_open ON decisions (kind, subject)
    WHERE status IN ('pending', 'approved', 'running');
CREATE INDEX decisions_by_time ON decisions (created);

-- The owner's standing answers, both yes and no.
CREATE TABLE grants (
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    allowed INTEGER NOT NULL,
    source TEXT NOT NULL,
    time REAL NOT NULL,
    expires REAL NOT NULL,
    PRIMARY KEY (kind, subject)
) STRICT, WITHOUT ROWID;

-- What human_responses.md last said about each decision. Only a change to that is an answer.
CREATE TABLE responses_read (
    decision INTEGER PRIMARY KEY,
    digest TEXT NOT NULL,
    -- How many of its answers were written before it existed. Those never count.
    early_blocks INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE conversation_log (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    written_up_to INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO conversation_log (id) VALUES (1);
CREATE INDEX journal_dialogue ON journal (id) WHERE kind IN ('Heard', 'Told');

-- What the runtime shows the model with a request. It is not in the sender's voice.
ALTER TABLE wake_queue ADD COLUMN enclosure TEXT NOT NULL DEFAULT '';
