-- +goose Up

CREATE TABLE purges (
    project_uid TEXT    NOT NULL,
    seq         INTEGER NOT NULL,
    -- 1 once its blobs are deleted.
    finished    INTEGER NOT NULL,
    body        TEXT    NOT NULL,
    PRIMARY KEY (project_uid, seq)
) STRICT;
