-- +goose Up

CREATE TABLE saves (
    project_uid TEXT COLLATE "C" NOT NULL,
    id          TEXT COLLATE "C" NOT NULL,
    demand      TEXT COLLATE "C" NOT NULL,
    sandbox_uid TEXT COLLATE "C" NOT NULL,
    revision    BIGINT NOT NULL,
    bytes       BIGINT NOT NULL,
    started_at  BIGINT NOT NULL,
    expires_at  BIGINT NOT NULL,
    body        TEXT NOT NULL,
    PRIMARY KEY (project_uid, id)
);
CREATE INDEX saves_by_expiry ON saves (expires_at);
