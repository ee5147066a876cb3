-- +goose Up

CREATE TABLE saves (
    project_uid TEXT    NOT NULL,
    id          TEXT    NOT NULL,
    demand      TEXT    NOT NULL,
    sandbox_uid TEXT    NOT NULL,
    revision    INTEGER NOT NULL,
    bytes       INTEGER NOT NULL,
    started_at  INTEGER NOT NULL,
    expires_at  INTEGER NOT NULL,
    body        TEXT    NOT NULL,
    PRIMARY KEY (project_uid, id)
) STRICT;
CREATE INDEX saves_by_expiry ON saves (expires_at);
