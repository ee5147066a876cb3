-- +goose Up

-- A body is JSON. The other columns repeat what is searched or ordered by.
-- Times are Unix nanoseconds, and a demand column is in lower case.

CREATE TABLE projects (
    uid        TEXT    NOT NULL PRIMARY KEY,
    name       TEXT    NOT NULL,
    seq        INTEGER NOT NULL,
    repo_seq   INTEGER NOT NULL,
    epoch      INTEGER NOT NULL,
    deleted_at INTEGER,
    -- Orders the deleted projects of one name, whatever the clocks said.
    deletion   INTEGER,
    body       TEXT    NOT NULL
) STRICT;
CREATE UNIQUE INDEX projects_live ON projects (name) WHERE deleted_at IS NULL;
CREATE INDEX projects_by_deleted_at ON projects (deleted_at) WHERE deleted_at IS NOT NULL;
CREATE INDEX projects_by_deletion ON projects (name, deletion) WHERE deletion IS NOT NULL;

CREATE TABLE receipts (
    write_id    TEXT    NOT NULL PRIMARY KEY,
    project_uid TEXT    NOT NULL,
    fingerprint BLOB    NOT NULL,
    first_seq   INTEGER NOT NULL,
    last_seq    INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE events (
    project_uid TEXT    NOT NULL,
    seq         INTEGER NOT NULL,
    type        TEXT    NOT NULL,
    demand      TEXT,
    body        TEXT    NOT NULL,
    PRIMARY KEY (project_uid, seq)
) STRICT;
CREATE INDEX events_by_type ON events (project_uid, type, seq);
CREATE INDEX events_by_demand ON events (project_uid, demand, seq) WHERE demand IS NOT NULL;
CREATE INDEX events_by_demand_and_type ON events (project_uid, demand, type, seq) WHERE demand IS NOT NULL;

CREATE TABLE entries (
    project_uid TEXT    NOT NULL,
    seq         INTEGER NOT NULL,
    -- The length of its packs' data, to size a page without reading them.
    pack_bytes  INTEGER NOT NULL,
    refs        TEXT    NOT NULL,
    PRIMARY KEY (project_uid, seq)
) STRICT;

CREATE TABLE entry_packs (
    project_uid TEXT    NOT NULL,
    seq         INTEGER NOT NULL,
    ordinal     INTEGER NOT NULL,
    checksum    TEXT    NOT NULL,
    size        INTEGER NOT NULL,
    blob_key    TEXT    NOT NULL,
    data        BLOB,
    PRIMARY KEY (project_uid, seq, ordinal)
) STRICT;

CREATE TABLE checkpoints (
    project_uid TEXT    NOT NULL,
    seq         INTEGER NOT NULL,
    body        TEXT    NOT NULL,
    PRIMARY KEY (project_uid, seq)
) STRICT;

CREATE TABLE ref_owners (
    project_uid TEXT NOT NULL,
    ref         BLOB NOT NULL,
    owner       TEXT NOT NULL,
    PRIMARY KEY (project_uid, ref)
) STRICT, WITHOUT ROWID;

CREATE TABLE tokens (
    id          TEXT NOT NULL PRIMARY KEY,
    project_uid TEXT NOT NULL,
    demand      TEXT NOT NULL,
    -- The expiry, or null once revoked.
    live_until  INTEGER,
    body        TEXT NOT NULL
) STRICT;
CREATE INDEX tokens_by_project ON tokens (project_uid, id);
CREATE INDEX tokens_by_demand ON tokens (project_uid, demand, id);
CREATE INDEX tokens_live ON tokens (project_uid, live_until) WHERE live_until IS NOT NULL;
CREATE INDEX tokens_live_by_demand ON tokens (project_uid, demand, live_until) WHERE live_until IS NOT NULL;

CREATE TABLE demands (
    project_uid TEXT NOT NULL,
    demand      TEXT NOT NULL,
    body        TEXT NOT NULL,
    PRIMARY KEY (project_uid, demand)
) STRICT;

CREATE TABLE attention (
    project_uid TEXT    NOT NULL,
    id          TEXT    NOT NULL,
    owner       TEXT    NOT NULL,
    state       TEXT    NOT NULL,
    opens_at    INTEGER NOT NULL,
    -- Repeats opens_at while the item is pending and its project is live.
    due_at      INTEGER,
    body        TEXT    NOT NULL,
    PRIMARY KEY (project_uid, id)
) STRICT;
CREATE INDEX attention_by_state ON attention (project_uid, state, id);
CREATE INDEX attention_by_owner ON attention (project_uid, owner, id);
CREATE INDEX attention_by_owner_and_state ON attention (project_uid, owner, state, id);
CREATE INDEX attention_due ON attention (due_at, project_uid) WHERE due_at IS NOT NULL;

CREATE TABLE signing_keys (
    id         TEXT    NOT NULL PRIMARY KEY,
    created_at INTEGER NOT NULL,
    sealed     BLOB    NOT NULL
) STRICT;
CREATE INDEX signing_keys_by_age ON signing_keys (created_at, id);
