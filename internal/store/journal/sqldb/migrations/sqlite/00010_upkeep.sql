-- +goose Up

CREATE TABLE lfs_objects (
    project_uid TEXT    NOT NULL,
    oid         TEXT    NOT NULL,
    state       TEXT    NOT NULL,
    size        INTEGER NOT NULL,
    used_at     INTEGER NOT NULL,
    named_epoch INTEGER NOT NULL,
    PRIMARY KEY (project_uid, oid)
) STRICT, WITHOUT ROWID;
CREATE INDEX lfs_objects_unsettled ON lfs_objects (project_uid) WHERE state <> 'stored';

CREATE TABLE lfs_usage (
    project_uid TEXT    NOT NULL PRIMARY KEY,
    -- The sum of its lfs_objects' sizes.
    bytes       INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE unused_blobs (
    project_uid TEXT    NOT NULL,
    blob_key    TEXT    NOT NULL,
    since       INTEGER NOT NULL,
    PRIMARY KEY (project_uid, blob_key)
) STRICT, WITHOUT ROWID;

CREATE TABLE sweeps (
    number   INTEGER NOT NULL PRIMARY KEY,
    mark     TEXT    NOT NULL,
    began_at INTEGER NOT NULL
) STRICT;

CREATE TABLE removed_projects (
    uid  TEXT    NOT NULL PRIMARY KEY,
    seq  INTEGER NOT NULL,
    body TEXT    NOT NULL
) STRICT;

CREATE INDEX receipts_by_project ON receipts (project_uid, last_seq);
