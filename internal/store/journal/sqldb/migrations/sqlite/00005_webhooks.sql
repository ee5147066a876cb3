-- +goose Up

CREATE TABLE webhooks (
    id          TEXT    NOT NULL PRIMARY KEY,
    -- One of these two is empty.
    org         TEXT    NOT NULL,
    project_uid TEXT    NOT NULL,
    name        TEXT    NOT NULL,
    -- The number of its latest delivery.
    deliveries  INTEGER NOT NULL,
    body        TEXT    NOT NULL
) STRICT;
CREATE UNIQUE INDEX webhooks_by_scope ON webhooks (org, project_uid, name);

CREATE TABLE webhook_cursors (
    webhook_id  TEXT    NOT NULL,
    project_uid TEXT    NOT NULL,
    seq         INTEGER NOT NULL,
    version     INTEGER NOT NULL DEFAULT 0,
    failures    INTEGER NOT NULL DEFAULT 0,
    retry_at    INTEGER,
    -- JSON, or null unless the last attempt failed.
    outage      TEXT,
    PRIMARY KEY (webhook_id, project_uid)
) STRICT, WITHOUT ROWID;

CREATE TABLE webhook_deliveries (
    webhook_id TEXT    NOT NULL,
    number     INTEGER NOT NULL,
    body       TEXT    NOT NULL,
    PRIMARY KEY (webhook_id, number)
) STRICT, WITHOUT ROWID;
