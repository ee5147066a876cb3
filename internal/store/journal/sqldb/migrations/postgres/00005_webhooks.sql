-- +goose Up

CREATE TABLE webhooks (
    id          TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    -- One of these two is empty.
    org         TEXT COLLATE "C" NOT NULL,
    project_uid TEXT COLLATE "C" NOT NULL,
    name        TEXT COLLATE "C" NOT NULL,
    -- The number of its latest delivery.
    deliveries  BIGINT NOT NULL,
    body        TEXT COLLATE "C" NOT NULL
);
CREATE UNIQUE INDEX webhooks_by_scope ON webhooks (org, project_uid, name);

CREATE TABLE webhook_cursors (
    webhook_id  TEXT COLLATE "C" NOT NULL,
    project_uid TEXT COLLATE "C" NOT NULL,
    seq         BIGINT NOT NULL,
    version     BIGINT NOT NULL DEFAULT 0,
    failures    BIGINT NOT NULL DEFAULT 0,
    retry_at    BIGINT,
    -- JSON, or null unless the last attempt failed.
    outage      TEXT COLLATE "C",
    PRIMARY KEY (webhook_id, project_uid)
);

CREATE TABLE webhook_deliveries (
    webhook_id TEXT COLLATE "C" NOT NULL,
    number     BIGINT NOT NULL,
    body       TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (webhook_id, number)
);
