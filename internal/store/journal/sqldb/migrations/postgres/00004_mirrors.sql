-- +goose Up

CREATE TABLE mirrors (
    id          TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    project_uid TEXT COLLATE "C" NOT NULL,
    name        TEXT COLLATE "C" NOT NULL,
    -- org/name, when it uses a shared credential.
    credential  TEXT COLLATE "C",
    wanted_seq  BIGINT NOT NULL,
    cursor_seq  BIGINT NOT NULL,
    -- Set exactly while cursor_seq is before wanted_seq.
    due_since   BIGINT,
    version     BIGINT NOT NULL,
    body        TEXT COLLATE "C" NOT NULL,
    progress    TEXT COLLATE "C" NOT NULL
);
CREATE UNIQUE INDEX mirrors_by_project ON mirrors (project_uid, name);
CREATE INDEX mirrors_by_credential ON mirrors (credential) WHERE credential IS NOT NULL;
CREATE INDEX mirrors_due ON mirrors (due_since) WHERE due_since IS NOT NULL;

CREATE TABLE mirror_refs (
    mirror_id TEXT COLLATE "C" NOT NULL,
    ref       BYTEA NOT NULL,
    ours      TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (mirror_id, ref)
);

CREATE TABLE shared_credentials (
    org  TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    body TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (org, name)
);
