-- +goose Up

CREATE TABLE lesson_uses (
    project_uid TEXT    NOT NULL,
    blob_id     TEXT    NOT NULL,
    uses        INTEGER NOT NULL,
    last_at     INTEGER NOT NULL,
    PRIMARY KEY (project_uid, blob_id)
) STRICT;

CREATE TABLE source_checks (
    project_uid TEXT    NOT NULL,
    id          TEXT    NOT NULL,
    state       TEXT    NOT NULL,
    as_of       INTEGER NOT NULL,
    PRIMARY KEY (project_uid, id)
) STRICT;
