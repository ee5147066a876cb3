-- +goose Up

CREATE TABLE mirrors (
    id          TEXT    NOT NULL PRIMARY KEY,
    project_uid TEXT    NOT NULL,
    name        TEXT    NOT NULL,
    -- org/name, when it uses a shared credential.
    credential  TEXT,
    wanted_seq  INTEGER NOT NULL,
    cursor_seq  INTEGER NOT NULL,
    -- Set exactly while cursor_seq is before wanted_seq.
    due_since   INTEGER,
    version     INTEGER NOT NULL,
    body        TEXT    NOT NULL,
    progress    TEXT    NOT NULL
) STRICT;
CREATE UNIQUE INDEX mirrors_by_project ON mirrors (project_uid, name);
CREATE INDEX mirrors_by_credential ON mirrors (credential) WHERE credential IS NOT NULL;
CREATE INDEX mirrors_due ON mirrors (due_since) WHERE due_since IS NOT NULL;

CREATE TABLE mirror_refs (
    mirror_id TEXT NOT NULL,
    ref       BLOB NOT NULL,
    ours      TEXT NOT NULL,
    PRIMARY KEY (mirror_id, ref)
) STRICT, WITHOUT ROWID;

CREATE TABLE shared_credentials (
    org  TEXT NOT NULL,
    name TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (org, name)
) STRICT;
