-- Times are milliseconds since the Unix epoch. Keys and hashes are blake3, cut short.

-- One row for each conversation. Its cursor is committed with the cards that it produced.
CREATE TABLE conversations (
    id INTEGER PRIMARY KEY,
    host TEXT NOT NULL,
    session TEXT NOT NULL,
    worktree TEXT NOT NULL,
    branch TEXT,
    folder TEXT NOT NULL,
    transcript TEXT,
    active_at INTEGER NOT NULL,
    -- The conversation whose history this one copied, and the time of the last copied message.
    parent INTEGER,
    copied_until INTEGER NOT NULL DEFAULT 0,
    cursor_offset INTEGER NOT NULL DEFAULT 0,
    cursor_hash INTEGER NOT NULL DEFAULT 0,
    last_reply TEXT NOT NULL DEFAULT '',
    -- JSON: the host reader's state, and the state of the meter, the reports and the handoff.
    reader TEXT NOT NULL DEFAULT '',
    state TEXT NOT NULL DEFAULT '{}',
    UNIQUE (session, host)
);
CREATE INDEX conversations_by_activity ON conversations (active_at);

-- Messages already taken, which makes a second reading harmless, and the points that a rewind
-- can return to. The marks are the newest card and history ids at that point.
CREATE TABLE seen (
    key INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL,
    card_mark INTEGER NOT NULL,
    history_mark INTEGER NOT NULL
);

-- The clock of human turns, by which cards are scored.
CREATE TABLE turns (at INTEGER PRIMARY KEY, turn INTEGER NOT NULL);

CREATE TABLE cards (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key BLOB NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    -- '' for the project, 'w:NAME' for a worktree, 'c:ID' for a conversation.
    scope TEXT NOT NULL,
    state TEXT NOT NULL,
    pinned INTEGER NOT NULL,
    trusted INTEGER NOT NULL,
    author TEXT NOT NULL,
    rank REAL NOT NULL,
    turn INTEGER NOT NULL,
    repeats INTEGER NOT NULL,
    first_said INTEGER NOT NULL,
    last_said INTEGER NOT NULL,
    conversation INTEGER,
    exchange INTEGER NOT NULL,
    message TEXT,
    branch TEXT,
    -- JSON, for a file ref: the citing sentence, the resolved path and the hash of the line.
    anchor TEXT,
    text TEXT NOT NULL
);
-- A digest reads the top of these three, so its cost follows the budget.
CREATE INDEX cards_pinned ON cards (rank) WHERE state = 'live' AND pinned;
CREATE INDEX cards_ranked ON cards (scope, kind, rank) WHERE state = 'live' AND NOT pinned AND kind <> 'task_state';
CREATE INDEX cards_requests ON cards (scope, last_said) WHERE state = 'live' AND kind = 'task_state';

-- Live cards by kind, so that nothing has to count them.
CREATE TABLE tallies (kind TEXT PRIMARY KEY, live INTEGER NOT NULL, pinned INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO tallies VALUES ('constraint', 0, 0), ('decision', 0, 0), ('task', 0, 0), ('open_question', 0, 0),
    ('note', 0, 0), ('file_ref', 0, 0), ('task_state', 0, 0);
CREATE TRIGGER tally_insert AFTER INSERT ON cards WHEN new.state = 'live' BEGIN
    UPDATE tallies SET live = live + 1, pinned = pinned + new.pinned WHERE kind = new.kind;
END;
CREATE TRIGGER tally_update AFTER UPDATE OF state, pinned ON cards BEGIN
    UPDATE tallies SET live = live + (new.state = 'live') - (old.state = 'live'),
        pinned = pinned + (new.state = 'live' AND new.pinned) - (old.state = 'live' AND old.pinned)
    WHERE kind = new.kind;
END;
CREATE TRIGGER tally_delete AFTER DELETE ON cards WHEN old.state = 'live' BEGIN
    UPDATE tallies SET live = live - 1, pinned = pinned - old.pinned WHERE kind = old.kind;
END;

-- What happened to a card after it was first said. `other` is the card that replaced it.
CREATE TABLE history (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    card INTEGER NOT NULL,
    at INTEGER NOT NULL,
    change TEXT NOT NULL,
    author TEXT NOT NULL,
    conversation INTEGER,
    other INTEGER
);
CREATE INDEX history_by_card ON history (card);

-- The keys of erased cards, so that an echo does not bring one back.
CREATE TABLE forgotten (key BLOB PRIMARY KEY) WITHOUT ROWID;

-- The search index holds no text. A row's id is its card's, negated, less 2^40 for a decision,
-- constraint or note.
CREATE VIRTUAL TABLE search USING fts5 (
    terms, content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);
-- A look-up scans one leaf of every segment, so small leaves and few segments keep recall quick.
INSERT INTO search (search, rank) VALUES ('pgsz', 900), ('automerge', 2);

-- The fill at each exchange, and the compactions, denials and handoffs between.
CREATE TABLE timeline (
    conversation INTEGER NOT NULL,
    exchange INTEGER NOT NULL,
    kind TEXT NOT NULL,
    at INTEGER NOT NULL,
    tokens INTEGER,
    PRIMARY KEY (conversation, exchange, kind)
) WITHOUT ROWID;

-- `waiting` is 1 while a kickoff waits for the next conversation in its worktree.
CREATE TABLE handoffs (
    id INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL,
    worktree TEXT NOT NULL,
    at INTEGER NOT NULL,
    waiting INTEGER NOT NULL,
    path TEXT NOT NULL,
    instructions TEXT NOT NULL,
    kickoff TEXT NOT NULL,
    text TEXT NOT NULL
);

CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
