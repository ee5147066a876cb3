-- +goose Up

CREATE TABLE lfs_objects (
    project_uid TEXT COLLATE "C" NOT NULL,
    oid         TEXT COLLATE "C" NOT NULL,
    state       TEXT COLLATE "C" NOT NULL,
    size        BIGINT NOT NULL,
    used_at     BIGINT NOT NULL,
    named_epoch BIGINT NOT NULL,
    PRIMARY KEY (project_uid, oid)
);
CREATE INDEX lfs_objects_unsettled ON lfs_objects (project_uid) WHERE state <> 'stored';

CREATE TABLE lfs_usage (
    project_uid TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    -- The sum of its lfs_objects' sizes.
    bytes       BIGINT NOT NULL
);

CREATE TABLE unused_blobs (
    project_uid TEXT COLLATE "C" NOT NULL,
    blob_key    TEXT COLLATE "C" NOT NULL,
    since       BIGINT NOT NULL,
    PRIMARY KEY (project_uid, blob_key)
);

CREATE TABLE sweeps (
    number   BIGINT NOT NULL PRIMARY KEY,
    mark     TEXT COLLATE "C" NOT NULL,
    began_at BIGINT NOT NULL
);

CREATE TABLE removed_projects (
    uid  TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    seq  BIGINT NOT NULL,
    body TEXT COLLATE "C" NOT NULL
);

CREATE INDEX receipts_by_project ON receipts (project_uid, last_seq);
