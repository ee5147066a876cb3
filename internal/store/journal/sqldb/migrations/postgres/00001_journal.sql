-- +goose Up

-- A body is JSON. The other columns repeat what is searched or ordered by.
-- Times are Unix nanoseconds, and a demand column is in lower case.

CREATE TABLE projects (
    uid        TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    name       TEXT COLLATE "C" NOT NULL,
    seq        BIGINT NOT NULL,
    repo_seq   BIGINT NOT NULL,
    epoch      BIGINT NOT NULL,
    deleted_at BIGINT,
    -- Orders the deleted projects of one name, whatever the clocks said.
    deletion   BIGINT,
    body       TEXT COLLATE "C" NOT NULL
);
CREATE UNIQUE INDEX projects_live ON projects (name) WHERE deleted_at IS NULL;
CREATE INDEX projects_by_deleted_at ON projects (deleted_at) WHERE deleted_at IS NOT NULL;
CREATE INDEX projects_by_deletion ON projects (name, deletion) WHERE deletion IS NOT NULL;

CREATE TABLE receipts (
    write_id    TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    project_uid TEXT COLLATE "C" NOT NULL,
    fingerprint BYTEA NOT NULL,
    first_seq   BIGINT NOT NULL,
    last_seq    BIGINT NOT NULL
);

CREATE TABLE events (
    project_uid TEXT COLLATE "C" NOT NULL,
    seq         BIGINT NOT NULL,
    type        TEXT COLLATE "C" NOT NULL,
    demand      TEXT COLLATE "C",
    body        TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (project_uid, seq)
);
CREATE INDEX events_by_type ON events (project_uid, type, seq);
CREATE INDEX events_by_demand ON events (project_uid, demand, seq) WHERE demand IS NOT NULL;
CREATE INDEX events_by_demand_and_type ON events (project_uid, demand, type, seq) WHERE demand IS NOT NULL;

CREATE TABLE entries (
    project_uid TEXT COLLATE "C" NOT NULL,
    seq         BIGINT NOT NULL,
    -- The length of its packs' data, to size a page without reading them.
    pack_bytes  BIGINT NOT NULL,
    refs        TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (project_uid, seq)
);

CREATE TABLE entry_packs (
    project_uid TEXT COLLATE "C" NOT NULL,
    seq         BIGINT NOT NULL,
    ordinal     BIGINT NOT NULL,
    checksum    TEXT COLLATE "C" NOT NULL,
    size        BIGINT NOT NULL,
    blob_key    TEXT COLLATE "C" NOT NULL,
    data        BYTEA,
    PRIMARY KEY (project_uid, seq, ordinal)
);

CREATE TABLE checkpoints (
    project_uid TEXT COLLATE "C" NOT NULL,
    seq         BIGINT NOT NULL,
    body        TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (project_uid, seq)
);

CREATE TABLE ref_owners (
    project_uid TEXT COLLATE "C" NOT NULL,
    ref         BYTEA NOT NULL,
    owner       TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (project_uid, ref)
);

CREATE TABLE tokens (
    id          TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    project_uid TEXT COLLATE "C" NOT NULL,
    demand      TEXT COLLATE "C" NOT NULL,
    -- The expiry, or null once revoked.
    live_until  BIGINT,
    body        TEXT COLLATE "C" NOT NULL
);
CREATE INDEX tokens_by_project ON tokens (project_uid, id);
CREATE INDEX tokens_by_demand ON tokens (project_uid, demand, id);
CREATE INDEX tokens_live ON tokens (project_uid, live_until) WHERE live_until IS NOT NULL;
CREATE INDEX tokens_live_by_demand ON tokens (project_uid, demand, live_until) WHERE live_until IS NOT NULL;

CREATE TABLE demands (
    project_uid TEXT COLLATE "C" NOT NULL,
    demand      TEXT COLLATE "C" NOT NULL,
    body        TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (project_uid, demand)
);

CREATE TABLE attention (
    project_uid TEXT COLLATE "C" NOT NULL,
    id          TEXT COLLATE "C" NOT NULL,
    owner       TEXT COLLATE "C" NOT NULL,
    state       TEXT COLLATE "C" NOT NULL,
    opens_at    BIGINT NOT NULL,
    -- Repeats opens_at while the item is pending and its project is live.
    due_at      BIGINT,
    body        TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (project_uid, id)
);
CREATE INDEX attention_by_state ON attention (project_uid, state, id);
CREATE INDEX attention_by_owner ON attention (project_uid, owner, id);
CREATE INDEX attention_by_owner_and_state ON attention (project_uid, owner, state, id);
CREATE INDEX attention_due ON attention (due_at, project_uid) WHERE due_at IS NOT NULL;

CREATE TABLE signing_keys (
    id         TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    created_at BIGINT NOT NULL,
    sealed     BYTEA NOT NULL
);
CREATE INDEX signing_keys_by_age ON signing_keys (created_at, id);
