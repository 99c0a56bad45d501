-- The ledger stores what happened to each card. A row of `cards` holds the card's words, and caches
-- what its events add up to. src/store/legacy.rs fills `events` and `tombstones` from `history` and
-- `forgotten`, and then drops those.
--
-- `id` is a hash of the event. `delay` is how long after `at` it stands in the card's order, `other`
-- is the card that replaced this one or that an edit replaces, and `what` is JSON.
CREATE TABLE events (
    card INTEGER NOT NULL,
    id INTEGER NOT NULL,
    at INTEGER NOT NULL,
    delay INTEGER NOT NULL,
    vouched INTEGER NOT NULL,
    author TEXT NOT NULL,
    conversation INTEGER,
    position INTEGER NOT NULL,
    exchange INTEGER NOT NULL,
    message TEXT,
    other INTEGER,
    what TEXT NOT NULL,
    PRIMARY KEY (card, id)
) WITHOUT ROWID;
CREATE INDEX events_in_order ON events (conversation, position);

-- The rest of the fold's state, so that a new event costs one step and not the card's whole history.
-- A request's scope is now 's:' and the host's id of its conversation.
ALTER TABLE cards ADD COLUMN stated_by TEXT NOT NULL DEFAULT 'import';
ALTER TABLE cards ADD COLUMN is_rewound INTEGER NOT NULL DEFAULT 0;
ALTER TABLE cards ADD COLUMN is_piped INTEGER NOT NULL DEFAULT 0;
ALTER TABLE cards ADD COLUMN last_order INTEGER NOT NULL DEFAULT 0;
ALTER TABLE cards ADD COLUMN vouched INTEGER NOT NULL DEFAULT 0;
DROP INDEX cards_marked_refs;
ALTER TABLE cards RENAME COLUMN is_marked_ref TO is_marked;
UPDATE cards SET is_marked = 1 WHERE kind NOT IN ('file_ref', 'task_state');
-- Each prompt looks for new marked cards, which may be few among very many requests.
CREATE INDEX cards_marked ON cards (id) WHERE is_marked;
CREATE INDEX cards_marked_refs ON cards (scope, rank)
    WHERE kind = 'file_ref' AND is_marked AND state = 'live' AND NOT pinned;

-- The index of forgotten.jsonl. `item` is JSON. `is_swept` is 0 until what it names has been erased.
CREATE TABLE tombstones (
    is_scanned INTEGER NOT NULL,
    item TEXT NOT NULL,
    key INTEGER,
    at INTEGER NOT NULL,
    is_swept INTEGER NOT NULL,
    PRIMARY KEY (is_scanned, item)
) WITHOUT ROWID;

-- One index serves cards and messages. A card's row id is its own, negated, less 2^40. The cards lag
-- as the messages do. Both are indexed after this, since the index now holds pairs of joined words too.
DROP TABLE search;
DROP TABLE message_index;
DELETE FROM meta WHERE name IN ('bare_refs', 'indexed_message');
CREATE VIRTUAL TABLE word_index USING fts5 (
    stems, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii'
);

-- A rewind is a range of positions, for cards as for messages. A message is taken back while its
-- count is odd, so that of two ledgers the higher count is the later word.
ALTER TABLE seen DROP COLUMN card_mark;
ALTER TABLE seen DROP COLUMN history_mark;
ALTER TABLE messages RENAME COLUMN is_rewound TO rewinds;

-- The archive has the last reply. A transcript in the backlog is read again from its start.
ALTER TABLE conversations DROP COLUMN last_reply;
ALTER TABLE backlog DROP COLUMN until;
ALTER TABLE backlog DROP COLUMN progress;

-- The project's files that each turn read or changed, relative to the worktree.
CREATE TABLE files (
    conversation INTEGER, exchange INTEGER, path TEXT, is_changed INTEGER NOT NULL,
    PRIMARY KEY (conversation, exchange, path)
) WITHOUT ROWID;
-- `breadth` is how many files the card was tied to at once, or 0 if it names the file. A tie is
-- borrowed if an earlier turn changed the file.
CREATE TABLE ties (
    path TEXT, card INTEGER, breadth INTEGER NOT NULL, is_borrowed INTEGER NOT NULL,
    PRIMARY KEY (path, card)
) WITHOUT ROWID;
CREATE INDEX ties_of_card ON ties (card);
-- Cards that are much alike. It is a cache, and may name a card that is gone.
CREATE TABLE likes (older INTEGER, newer INTEGER, PRIMARY KEY (older, newer)) WITHOUT ROWID;
CREATE INDEX likes_of_newer ON likes (newer);

-- Each conversation is read again for its files, which leaves the archive alone.
ALTER TABLE backlog ADD COLUMN is_for_archive INTEGER NOT NULL DEFAULT 1;
INSERT OR IGNORE INTO backlog
    SELECT id, 0 FROM conversations WHERE cursor_offset > 0;

-- A conversation's label. One that a model made is withheld once it could tell of words that the
-- ledger keeps out.
CREATE TABLE titles (
    conversation INTEGER PRIMARY KEY, text TEXT, is_chosen INTEGER NOT NULL, is_withheld INTEGER NOT NULL
);

-- For `blame` and the timeline: who changed a file, and each branch on which a conversation spoke.
CREATE INDEX files_changed ON files (path) WHERE is_changed;
CREATE TABLE branches (conversation INTEGER, name TEXT, PRIMARY KEY (conversation, name)) WITHOUT ROWID;
INSERT INTO branches SELECT DISTINCT conversation, branch FROM messages WHERE branch IS NOT NULL;
