-- The archive: every message of the person and the main assistant, so that what was said can be
-- found after the host has deleted its transcript.
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The same in every copy of a history.
    key INTEGER NOT NULL UNIQUE,
    conversation INTEGER NOT NULL,
    -- Its place in the conversation. Ids do not give that, because old messages can be added late.
    position INTEGER NOT NULL,
    exchange INTEGER NOT NULL,
    author TEXT NOT NULL,
    is_plan INTEGER NOT NULL,
    is_rewound INTEGER NOT NULL DEFAULT 0,
    at INTEGER NOT NULL,
    -- The host's id.
    message TEXT,
    branch TEXT,
    text TEXT NOT NULL
);
CREATE INDEX messages_in_order ON messages (conversation, position);
CREATE INDEX messages_by_time ON messages (at);

-- The size of the archive, so that nothing has to count it.
CREATE TABLE archive_size (
    author TEXT PRIMARY KEY, messages INTEGER NOT NULL, bytes INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO archive_size (author, messages, bytes) VALUES ('user', 0, 0), ('assistant', 0, 0);

-- Which messages hold a stem, and no more: the ranker counts for itself. A row's id is its
-- message's, negated, so that the newest come first. It lags behind; `meta` says how far it is.
CREATE VIRTUAL TABLE message_index USING fts5 (
    stems, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii'
);

-- For a point that a rewind can return to: the position of the first message after it.
ALTER TABLE seen ADD COLUMN position INTEGER;

-- Transcripts whose first `until` bytes were harvested before there was an archive, and how far a
-- second reading has come. `progress` is JSON.
CREATE TABLE backlog (
    conversation INTEGER PRIMARY KEY,
    until INTEGER NOT NULL,
    progress TEXT NOT NULL DEFAULT '{}'
);
INSERT INTO backlog (conversation, until)
    SELECT id, cursor_offset FROM conversations WHERE cursor_offset > 0;

-- A ref is found by its sentence too. Those of schema 1 are indexed again, from this id down.
INSERT INTO meta (name, value) SELECT 'bare_refs', id FROM cards ORDER BY id DESC LIMIT 1;

-- A digest reads the top of these too: the last conversation of a branch, the person's own cards,
-- and the refs that somebody marked. In schema 1 only its text or its author shows a marked ref.
CREATE INDEX conversations_by_branch ON conversations (branch, active_at);
CREATE INDEX cards_of_the_person ON cards (rank)
    WHERE author = 'user' AND state = 'live' AND NOT pinned AND kind <> 'task_state';
ALTER TABLE cards ADD COLUMN is_marked_ref INTEGER NOT NULL DEFAULT 0;
UPDATE cards SET is_marked_ref = 1
    WHERE kind = 'file_ref' AND (author = 'user' OR instr(text, ' ') OR text NOT GLOB '*[:#]*[0-9]');
CREATE INDEX cards_marked_refs ON cards (scope, rank) WHERE is_marked_ref AND state = 'live' AND NOT pinned;

-- One long turn can hold several compactions or denials, which differ in their `serial`. It is 0 for
-- the points of which an exchange keeps only the last.
CREATE TABLE new_timeline (
    conversation INTEGER NOT NULL,
    exchange INTEGER NOT NULL,
    kind TEXT NOT NULL,
    serial INTEGER NOT NULL,
    at INTEGER NOT NULL,
    tokens INTEGER,
    PRIMARY KEY (conversation, exchange, kind, serial)
) WITHOUT ROWID;
INSERT INTO new_timeline
SELECT conversation, exchange, kind, iif(kind IN ('fill', 'digest'), 0, at), at, tokens FROM timeline;
DROP TABLE timeline;
ALTER TABLE new_timeline RENAME TO timeline;
