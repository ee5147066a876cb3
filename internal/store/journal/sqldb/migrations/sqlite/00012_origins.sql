-- +goose Up

CREATE TABLE commit_origins (
    project_uid TEXT NOT NULL,
    commit_id   TEXT NOT NULL,
    body        TEXT NOT NULL,
    PRIMARY KEY (project_uid, commit_id)
) STRICT;
